"""The shipped detector, and training on one's own data from it."""

import shutil
import signal

import matplotlib.cbook
import pytest
import torch
from helpers import TRAIN, contents_of, evaluate, predict, refusal, run, run_until_signal, summary_of
from layouts import make_set, write

from yolov1 import load_config
from yolov1.config.building import starting_weights
from yolov1.data.datasets.voc import VOC_CLASSES
from yolov1.weights.file import read_tensors
from yolov1.weights.header import SHIPPED

NO_HUB = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": "nowhere"}


def test_the_shipped_detector_is_small_and_finds_a_person_offline():
    assert SHIPPED.stat().st_size < 12e6
    portrait = matplotlib.cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)
    (line,) = predict(portrait, env=NO_HUB)
    best = line["detections"][0]
    assert (best["label"], best["score"] > 0.5) == ("person", True)
    assert best["box"][3] - best["box"][1] > 0.8 * line["height"]


def test_voc_never_starts_from_the_weights_that_have_seen_it():
    model = load_config("model=mobile_yolo").model
    assert starting_weights(model, ("person", "helmet")) == SHIPPED
    assert starting_weights(model, VOC_CLASSES[::-1]) is None
    assert starting_weights(load_config("model=mobile_yolo", "model/backbone=resnet18").model, ("a",)) is None


@pytest.mark.slow
def test_own_data_trains_offline_resumes_exactly_and_scores_the_same_in_eval(shapes, tmp_path, monkeypatch):
    for name, value in NO_HUB.items():
        monkeypatch.setenv(name, value)
    (data := tmp_path / "mine").mkdir()
    for file in shapes.glob("*/val_00[0-7]*"):
        shutil.copy(file, data)
    before = contents_of(data)
    mine = ["model=mobile_yolo", "data=custom", f"data.root={data}", "model.input_size=96", "trainer.max_epochs=16"]

    shown = run(*TRAIN, *mine, f"hydra.run.dir={tmp_path / 'whole'}", cold=True)
    run_until_signal(30, signal.SIGTERM, *mine, f"hydra.run.dir={tmp_path / 'broken'}", to="process")
    run(*TRAIN, f"resume={tmp_path / 'broken'}")

    summary = summary_of(tmp_path / "whole")
    assert (summary["initial_weights"], summary["test_map"], shown.stderr) == ("shipped", None, "")
    assert summary["val_map"] > 0.5
    assert shown.stdout.count(" mAP ") == 8
    scored = evaluate("--weights", tmp_path / "whole", "--data", data, "--precision", "float32")
    assert scored["map"] == pytest.approx(summary["val_map"], abs=1e-3)
    torch.testing.assert_close(read_tensors(tmp_path / "broken"), read_tensors(tmp_path / "whole"), rtol=0, atol=0)
    assert contents_of(data) == before


@pytest.mark.slow
def test_training_runs_the_checks_first(tmp_path):
    write(make_set(tmp_path / "set", "yolo labelimg") / "val/b.txt", "0 50 50 10 10")
    assert "val/b.txt" in refusal(*TRAIN, "model=mobile_yolo", "data=custom", "data.root=set", cwd=tmp_path)
    assert not list(tmp_path.glob("logs/*/*"))
