"""Files that format 1 stored: every release must open them, and resume the runs."""

import shutil

import numpy as np
import pytest
from helpers import FIXTURES, SHAPES_RUN, TRAIN, from_darknet_order, rows_of, run, summary_of, train_here
from videos import scene

from yolov1 import Detector
from yolov1.data.loading import load_split
from yolov1.evaluation.scores import evaluate
from yolov1.inference.evaluating import detect_split
from yolov1.weights.file import load_network
from yolov1.weights.header import read_header

pytestmark = pytest.mark.slow

STORED = FIXTURES / "format-1"


@pytest.mark.parametrize("name", ["mobile_yolo", "ssd", "ema-wandb"])
def test_an_interrupted_run_goes_on_as_it_would_have(name, shapes, tmp_path):
    folder = shutil.copytree(STORED / name, tmp_path / "run")
    run(*TRAIN, f"resume={folder}", f"data.root={shapes}", env={"WANDB_MODE": "offline"})
    assert summary_of(folder)["status"] == "finished"
    rows, expected = rows_of(folder / "metrics.csv"), rows_of(folder / "metrics-when-finished.csv")
    # Another processor rounds differently, and training magnifies that.
    for column, tolerance in (
        ("step", 0),
        ("epoch", 0),
        ("lr", 1e-12),
        ("loss", 0.1),
        ("val_map", 0.02),
        ("test_map", 0.02),
    ):
        ours, theirs = ([float(row[column] or "nan") for row in each] for each in (rows, expected))
        np.testing.assert_allclose(ours, theirs, atol=tolerance, rtol=0)


def test_weights_and_their_export_score_as_they_did(shapes):
    split = load_split(shapes, "val")[0]
    for weights in (SHAPES_RUN, STORED / "shapes.onnx"):
        found = evaluate(detect_split(Detector.load(weights, 0.001), split), split)
        assert found.map == pytest.approx(read_header(SHAPES_RUN).scores["val_map"], abs=0.02)
    assert Detector.load(STORED / "shapes.onnx")(scene()).names[0] == "square"


def test_a_darknet_import_still_gives_darknets_outputs():
    import torch

    reference = np.load(FIXTURES / "darknet/local-batchnorm.npz")
    output = load_network(STORED / "darknet.safetensors")(torch.tensor(reference["image_rgb"])[None])
    expected = from_darknet_order(torch.tensor(reference["output"]).view(1, -1), 3, 3, 4)
    torch.testing.assert_close(output, expected, atol=1e-5, rtol=0)


def test_the_oldest_run_resumes_and_can_be_repeated(shapes, tmp_path):
    folder = shutil.copytree(SHAPES_RUN, tmp_path / "run")
    history = [row["loss"] for row in rows_of(folder / "metrics.csv")]
    run(*TRAIN, f"resume={folder}", f"data.root={shapes}")
    assert summary_of(folder)["status"] == "finished"
    assert [row["loss"] for row in rows_of(folder / "metrics.csv")[: len(history)]] == history
    assert train_here(tmp_path / "again", f"repeat={folder}", f"data.root={shapes}", "data.limit=16").steps == 3
