"""What a researcher does with runs: naming, repeating, training on, profiling and logging."""

import shutil
import signal

import pytest
import torch
import yaml
from helpers import TRAIN, column_of, run, run_until_signal, summary_of, train_here
from layouts import write

from yolov1 import UserError, load_config, train
from yolov1.config.stored import read_config
from yolov1.data.transforms.mosaic import Mosaic
from yolov1.training.checkpoint_file import CheckpointFile
from yolov1.weights.header import SHIPPED, read_header

pytestmark = pytest.mark.slow


def test_a_run_records_where_it_came_from_and_repeats_exactly(smoke, here):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    run(*git, "init"), run(*git, "commit", "--allow-empty", "--message", "Start")
    shown = run(*TRAIN, *smoke, "name=a/b", "seed=3", "+trainer.profiler=simple")
    (first,) = here.glob("logs/runs/a-b_*")
    stored = yaml.safe_load((first / "config.yaml").read_text())
    assert stored["git"] == {"commit": run(*git, "rev-parse", "HEAD").stdout.strip(), "dirty": False}
    assert (stored["versions"]["torch"] in torch.__version__, stored["command"][:23]) == (
        True,
        "yolov1 train experiment",
    )
    assert "FIT Profiler Report" in shown.stdout + shown.stderr
    assert f"yolov1 eval --weights {first}" in shown.stdout

    write(here / "mine.py", "")
    run(*TRAIN, "--config-path", first, "--config-name", "config", "hydra.run.dir=second")
    assert (here / "second/model.safetensors").read_bytes() == (first / "model.safetensors").read_bytes()
    assert read_config(here / "second").git.dirty
    changed = load_config(f"repeat={first}", "optim/optimizer=sgd", "model.loss.lambda_coord=1")
    assert (changed.seed, changed.optim.lr, changed.model.loss["lambda_coord"]) == (3, 3e-3, 1)
    assert changed.optim.optimizer == {"_target_": "torch.optim.SGD", "momentum": 0.9}
    for group, key in (("model=fast_yolo", "model"), ("optim=paper", "optim")):
        assert getattr(load_config(f"repeat={first}", group), key) == getattr(load_config(group), key)
    for group in ("trainer=ddp", "model=mobile_yolo"):
        assert load_config(f"repeat={first}", group).trainer.max_epochs == 2
    assert load_config(f"repeat={first}", "trainer=ddp").trainer.model_dump()["strategy"] == "ddp"
    with pytest.raises(UserError, match="would each set everything"):
        load_config(f"repeat={first}", "experiment=paper_yolo")


OWN_SCHEDULER = """
import numpy as np, torch

class Cosine(torch.optim.lr_scheduler.LRScheduler):
    def __init__(self, optimizer, progress):
        self.progress = progress
        super().__init__(optimizer)

    def get_lr(self):
        return [peak * np.cos(self.progress(self.last_epoch)) for peak in self.base_lrs]
"""


def test_a_nested_scheduler_with_a_function_and_numpys_numbers_saves_a_checkpoint_that_opens(smoke, here):
    write(here / "own_scheduler.py", OWN_SCHEDULER)
    nested = [{"_target_": "torch.optim.lr_scheduler.LinearLR"}, {"_target_": "own_scheduler.Cosine"}]
    part = {"_target_": "torch.optim.lr_scheduler.SequentialLR", "schedulers": nested, "milestones": [2]}
    write(here / "conf/optim/scheduler/own.yaml", yaml.dump(part))
    limit = "trainer.limit_val_batches=1"
    summary = train_here(here / "run", *smoke, "optim/scheduler=own", limit, config_dir=here / "conf")
    assert torch.load(here / "run/last.ckpt", weights_only=True)["lr_schedulers"][0]["last_epoch"] == 8
    assert summary.splits["val"].startswith("limit_val_batches=1 of shapes")


def test_a_checkpoint_cannot_have_a_file_outside_its_run_removed(here):
    for name in ("other.ckpt", "run/old.ckpt", "run/notes.txt"):
        write(here / name, "")
        CheckpointFile(here / "run").remove_checkpoint(here / name)
    assert sorted(each.name for each in here.rglob("*.*")) == ["notes.txt", "other.ckpt"]


def test_lightnings_late_refusals_are_messages(smoke, here):
    with pytest.raises(UserError, match="val_check_interval"):
        train_here(here / "run", *smoke, "logger=null", "callbacks=null", "+trainer.val_check_interval=100")


def test_training_on_keeps_the_runs_network_size_recipe_and_data(smoke, here):
    train_here(here / "first", *smoke, "model=mobile_yolo", "model.input_size=64", "optim.lr=2e-3", "augment.zoom=1.1")
    summary = train_here(here / "second", "model=from_weights", "model.weights=first", "trainer.max_epochs=1")
    first, second = (read_config(here / name) for name in ("first", "second"))
    assert (second.optim, second.augment, second.data) == (first.optim, first.augment, first.data)
    assert (read_header(here / "second").spec, summary.initial_weights) == (
        read_header(here / "first").spec,
        str(here / "first"),
    )
    bare = load_config("model=from_weights", f"model.weights={SHIPPED}")
    assert (bare.model.loss["_target_"], bare.optim) == (
        "yolov1.models.SoftmaxLoss",
        load_config("model=mobile_yolo").optim,
    )


def test_early_stopping_and_fast_dev_run(smoke, here):
    impatient = [
        "callbacks=early_stopping",
        "callbacks.early_stopping.min_delta=1",
        "callbacks.early_stopping.patience=1",
    ]
    summary = train_here(
        here / "early", *smoke, *impatient, "trainer.max_epochs=16", "trainer.check_val_every_n_epoch=auto"
    )
    assert (summary.status, summary.epochs, summary.test_map is None) == ("finished", 4, False)
    assert train_here(here / "fast", *smoke, "+trainer.fast_dev_run=true").steps == 1


def test_compiling_gives_the_same_losses(smoke, here):
    if not shutil.which("g++"):
        pytest.skip("torch.compile needs a C++ compiler")
    write(here / "mine.py", "from torch import nn\ndef backbone(): return nn.Conv2d(3, 4, 16, 16)")
    plain = [
        *smoke,
        "~model.backbone.name",
        "model.backbone._target_=mine.backbone",
        "model/neck=none",
        "trainer.precision=32-true",
    ]
    for name in ("false", "true"):
        train_here(here / name, *plain, f"compile={name}")
    assert torch._dynamo.utils.counters["stats"]["unique_graphs"]
    assert column_of(here / "true", "loss") == pytest.approx(column_of(here / "false", "loss"), rel=1e-3)


def test_a_run_that_did_not_ask_to_compile_goes_on_without_a_compiler(smoke, here, monkeypatch):
    monkeypatch.setattr("yolov1.training.compiling.is_worth_compiling", lambda *_: True)
    torch._dynamo.reset()
    with torch._inductor.config.patch({"cpp.cxx": ("/no/such/compiler",), "force_disable_caches": True}):
        assert train_here(here / "auto", *smoke).status == "finished"
        torch._dynamo.reset()
        with pytest.raises(Exception, match="compiler"):
            train_here(here / "asked", *smoke, "compile=true")


def test_tensorboard_gets_the_metrics(smoke, here):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    train_here(here / "run", *smoke, "logger=tensorboard", "name=mine")
    events = EventAccumulator(str(here / "run/mine")).Reload()
    assert [event.value for event in events.Scalars("loss")] == pytest.approx(column_of(here / "run", "loss"))


def test_mlflow_has_one_run_for_a_job_that_resumed(smoke, here):
    from mlflow import MlflowClient

    run_until_signal(4, signal.SIGTERM, *smoke, "logger=mlflow", "name=mine", "hydra.run.dir=run")
    train(read_config(here / "run").model_copy(update={"run_dir": here / "run"}), resume=True)
    client = MlflowClient(f"sqlite:///{here}/logs/mlflow.db")
    (found,) = client.search_runs([client.get_experiment_by_name("yolov1").experiment_id])
    assert (found.info.run_name, found.info.status, found.data.params["optim/lr"]) == ("mine", "FINISHED", "0.003")
    assert [each.value for each in client.get_metric_history(found.info.run_id, "loss")] == column_of(
        here / "run", "loss"
    )


def test_a_loss_that_explodes_ends_the_run(smoke, here):
    with pytest.raises(UserError, match="exploded"):
        train_here(here / "run", *smoke, "optim.lr=10")
    assert summary_of(here / "run")["status"] == "failed"


def test_running_out_of_memory_gives_the_remedy(smoke, here):
    write(
        here / "mine.py", "import torch\ndef loss(output, boxes, labels): return torch.empty(2**60, dtype=torch.uint8)"
    )
    with pytest.raises(UserError, match=r"out of memory\. Lower data\.batch_size"):
        train_here(here / "run", *smoke, "~model.loss", "+model.loss._target_=mine.loss")


@pytest.mark.parametrize(
    ("limits", "with_mosaics"),
    [
        (["trainer.max_epochs=2"], 6),
        (["trainer.max_epochs=2", "data.batch_size=4"], 12),
        (["trainer.max_epochs=9", "trainer.max_steps=4"], 3),
        (["trainer.max_epochs=4", "trainer.limit_train_batches=2"], 6),
        (["trainer.max_epochs=null", "trainer.max_time=00:00:00:02"], None),
    ],
)
def test_the_last_quarter_of_a_run_has_no_mosaics(limits, with_mosaics, smoke, tmp_path, monkeypatch):
    pieces, paste = [], Mosaic._paste
    monkeypatch.setattr(Mosaic, "_paste", lambda *own: pieces.append(own[4] < 1) or paste(*own))
    train_here(tmp_path, *smoke, "augment=ours", "augment.mosaic=1", "data.val_split=null", *limits)
    assert pieces == sorted(pieces, reverse=True)
    assert (pieces[0], pieces[-1]) == (True, False)
    if with_mosaics:
        assert sum(pieces) == 4 * with_mosaics * (4 if "data.batch_size=4" in limits else 8)
