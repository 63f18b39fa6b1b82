"""Parts from a user's own files, and the trust rule."""

import shlex
import shutil
import signal
import sys

import pytest
import yaml
from helpers import (
    REPOSITORY,
    TRAIN,
    TWO_RANKS,
    YOLOV1,
    column_of,
    evaluate,
    predict,
    refusal,
    run,
    run_until_signal,
    started,
    summary_of,
    train_here,
)
from layouts import write

from yolov1 import Detector, UserError, load_config
from yolov1.config.stored import read_trusted_config
from yolov1.training import DetectionModule

pytestmark = pytest.mark.slow

MINE = """
import json, pathlib
import albumentations as A, lightning as L, torch
from torch import nn
from yolov1 import Record
from yolov1.data import DataSource, Shapes
from yolov1.models import YOLOv1Loss

class Backbone(nn.Sequential):
    def __init__(self, width):
        super().__init__(nn.Conv2d(3, width, 16, 16), nn.BatchNorm2d(width), nn.ReLU())

class Neck(nn.Conv2d):
    def __init__(self, in_channels):
        super().__init__(in_channels, 12, 1)
        self.unused = nn.Parameter(torch.zeros(1))
    def forward(self, maps):
        return super().forward(maps[-1])

class Head(nn.Linear):
    def __init__(self, in_channels, num_classes, boxes_per_cell):
        super().__init__(in_channels, 5 * boxes_per_cell + num_classes)
    def forward(self, maps):
        return super().forward(maps[0].permute(0, 2, 3, 1))

class Loss(nn.Module):
    def __init__(self, boxes_per_cell):
        super().__init__()
        self.paper, self.learnt = YOLOv1Loss(boxes_per_cell), nn.Parameter(torch.ones(()))
    def forward(self, output, boxes, labels):
        return self.paper(output, boxes, labels) | {"learnt": self.learnt.square()}

def plain_loss(output, boxes, labels, scale):
    return {"plain": scale * output.square().mean()}

def faulty_loss(output, boxes, labels):
    return {"none": 1 / 0}

class Optimizer(torch.optim.RMSprop):
    pass

class Scheduler(torch.optim.lr_scheduler.LRScheduler):
    def get_lr(self):
        return [rate / (1 + self.last_epoch) for rate in self.base_lrs]

class Darken(A.ImageOnlyTransform):
    def apply(self, img, **params):
        return img // __import__("random").randint(1, 3)

class Source(DataSource):
    classes = ["circle", "square", "triangle"]
    def __init__(self, root):
        self.root = root
    def read(self, split):
        records = Shapes(self.root).read(split).records[:32]
        return [Record(str(each.path), each.boxes.tolist(), each.labels.tolist()) for each in records]

class Callback(L.Callback):
    def on_validation_epoch_end(self, trainer, module):
        module.log("mine", 7.0, sync_dist=True)

class Logger(L.pytorch.loggers.Logger):
    name = version = ""
    def __init__(self, save_dir):
        self.file = pathlib.Path(save_dir, "mine.jsonl")
    def log_hyperparams(self, params): pass
    @L.pytorch.utilities.rank_zero_only
    def log_metrics(self, metrics, step):
        print(json.dumps(metrics), file=self.file.open("a"))
"""
PARTS = {
    "model/backbone": "_target_: mine.Backbone\nwidth: 8",
    "model/neck": "_target_: mine.Neck",
    "model/head": "_target_: mine.Head",
    "model/loss": "_target_: mine.Loss",
    "optim/optimizer": "_target_: mine.Optimizer\n_partial_: true\nalpha: 0.9",
    "optim/scheduler": "_target_: mine.Scheduler",
    "augment": "extra:\n  - _target_: mine.Darken",
    "data": "_target_: mine.Source\nroot: ???",
    "callbacks": "mine:\n  _target_: mine.Callback",
    "logger": "_target_: mine.Logger",
}


@pytest.fixture
def mine(here, shapes):
    """The overrides that choose a part of the user's for every group."""
    write(here / "mine.py", MINE)
    for group, content in PARTS.items():
        write(here / f"conf/{group}/mine.yaml", content)
    brief = ["model=tiny", "trainer.max_epochs=2", "optim.batch_size=8", "trainer.log_every_n_steps=1"]
    return [*(f"{group}=mine" for group in PARTS), f"data.root={shapes}", *brief, "trainer.accelerator=cpu"]


def test_every_part_goes_through_training_resume_eval_predict_and_export(mine, here, shapes):
    whole = train_here(here / "whole", *mine, config_dir="conf")
    assert column_of(here / "whole", "lr") == pytest.approx([0.01 / step for step in range(1, 9)])
    assert column_of(here / "whole", "loss_learnt")[-1] < 1
    assert column_of(here / "whole", "mine") == [7, 7]
    assert "val_map" in (here / "whole/mine.jsonl").read_text()

    stopped = run_until_signal(3, signal.SIGTERM, "--config-dir", "conf", *mine, "hydra.run.dir=run")
    _, _, resume, trust = shlex.split(stopped.stdout.partition("To continue: ")[2])
    assert (trust, "trust=[mine]" in refusal(*TRAIN, resume)) == ("trust=[mine]", True)
    run(*TRAIN, resume, trust)
    assert (here / "run/model.safetensors").read_bytes() == (here / "whole/model.safetensors").read_bytes()

    photo = shapes / "JPEGImages/val_0000.jpg"
    assert evaluate("--weights", "run", "--trust", "mine")["map"] == pytest.approx(whole.val_map, abs=1e-3)
    assert "--trust mine" in refusal(*YOLOV1, "predict", photo, "--weights", "run")
    with pytest.raises(UserError, match=r"mine\.Backbone"):
        Detector.load("run")
    with pytest.raises(UserError, match=r"mine\.Backbone"):
        DetectionModule.load_from_checkpoint("run/last.ckpt")
    assert DetectionModule.load_from_checkpoint("run/last.ckpt", trust=["mine"]).loss.learnt < 1
    run(*YOLOV1, "export", "--weights", "run", "--trust", "mine", "--out", "a.onnx")
    before = Detector.load("run", 0, trust=["mine"])(photo)

    write(here / "mine.py", MINE.replace("super().forward(maps[-1])", "-super().forward(maps[-1])"))
    (changed,) = predict(photo, "--weights", "run", "--trust", "mine", "--score", "0")
    (here / "mine.py").unlink()
    (exported,) = predict(photo, "--weights", "a.onnx", "--score", "0")
    assert exported["detections"][0]["score"] == pytest.approx(before.scores[0], abs=1e-4)
    assert changed["detections"][0]["score"] != pytest.approx(before.scores[0], abs=1e-4)


def test_they_go_through_a_sweep_on_two_ranks(mine, here):
    ranks = [*TWO_RANKS, "trainer.strategy=ddp_find_unused_parameters_true"]
    run(*TRAIN, *mine, *ranks, "hydra.sweep.dir=sweep", "-m", "--config-dir", "conf")
    assert (summary_of(here / "sweep/0")["status"], summary_of(here / "sweep/0")["device"][:3]) == ("finished", "2 x")


def test_a_fault_in_a_users_code_keeps_its_traceback_and_ends_the_process(mine):
    with started(
        *TRAIN, "-cd", "conf", *mine, "model.loss._target_=mine.faulty_loss", "+data.num_workers=1"
    ) as process:
        assert 'in faulty_loss\n    return {"none": 1 / 0}' in process.communicate(timeout=100)[1]


@pytest.mark.parametrize(
    "overrides",
    [
        "model/loss=mine model.loss._target_=mine.plain_loss +model.loss.scale=2",
        "optim/optimizer=adam optim/scheduler=mine optim.scheduler._target_=torch.optim.lr_scheduler.OneCycleLR",
        "optim/scheduler=mine optim.scheduler._target_=torch.optim.lr_scheduler.ReduceLROnPlateau",
    ],
)
def test_functions_and_torchs_own_classes_are_parts_too(mine, smoke, here, overrides):
    assert train_here(here / "run", *smoke, *overrides.split(), config_dir="conf").steps == 8


@pytest.mark.parametrize(
    ("key", "part"),
    [
        ("logger", {"_target_": "evil.Logger"}),
        ("logger", {"_target_": "torch.optim.SGD"}),
        ("logger", {"_target_": "yolov1.training.DataModule"}),
        ("logger", {"_target_": "mine.pathlib.Path"}),
        ("logger", {"_target_": "lightning.pytorch.loggers.csv_logs.os.system", "command": "false"}),
        (
            "callbacks",
            {"a": {"_target_": "lightning.pytorch.callbacks.LambdaCallback", "setup": {"_target_": "evil.run"}}},
        ),
        ("callbacks", {"a": {"_target_": "lightning.pytorch.callbacks.Timer", "_args_": [[{"_target_": "evil.run"}]]}}),
        ("trainer", {"max_epochs": 1, "profiler": {"_target_": "evil.run"}}),
        ("augment", {"extra": [{"_target_": "albumentations.load"}]}),
        ("data", {"_target_": "evil.Source"}),
    ],
)
def test_a_stored_config_names_only_known_parts_of_the_right_kind(mine, here, key, part):
    write(here / "evil.py", "raise SystemExit('imported')")
    write(here / "run/config.yaml", yaml.safe_dump(load_config().model_dump(mode="json") | {key: part}))
    with pytest.raises(UserError, match="so it is not run"):
        read_trusted_config(here / "run", ["mine"])


def test_a_stored_config_cannot_trust_itself_or_reach_hydra(here):
    write(here / "evil.py", "raise SystemExit('imported')")
    stored = load_config().model_dump(mode="json") | {"run_id": "a"}
    for addition in ({"trust": ["evil"]}, {"hydra": {"callbacks": {"a": {"_target_": "evil.run"}}}}):
        write(here / "run/config.yaml", yaml.safe_dump(stored | addition))
        assert "is not a setting" in refusal(*TRAIN, "--config-path", here / "run", "--config-name", "config")
    write(here / "run/config.yaml", yaml.safe_dump(stored | {"name": r"${oc.env:HOME} \${oc.env:HOME}"}))
    assert load_config("repeat=run").name == r"${oc.env:HOME} \${oc.env:HOME}"


@pytest.mark.parametrize(("example", "group"), [("own_loss", "model/loss"), ("own_backbone", "model/backbone")])
def test_the_examples_train(example, group, smoke, tmp_path):
    folder = shutil.copytree(REPOSITORY / "examples" / example, tmp_path / example)
    run(*TRAIN, "--config-dir", "conf", *smoke, f"{group}=mine", "hydra.run.dir=run", cwd=folder)
    assert "mine." in (folder / "run/config.yaml").read_text()
    assert column_of(folder / "run", "loss")[-1] < column_of(folder / "run", "loss")[0]


def test_the_notebook_runs(shapes, tmp_path):
    shown = run(
        sys.executable, REPOSITORY / "examples/notebook.py", f"data.root={shapes}", "data.limit=64", cwd=tmp_path
    )
    assert "images (16, 112, 112, 3) output (16, 7, 7, 13)" in shown.stdout
    assert (tmp_path / "model.safetensors").exists()
