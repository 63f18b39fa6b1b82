"""Whole runs, through the real command line."""

import math
import shutil

import numpy as np
import pytest
import timm
import torch
from helpers import TRAIN, TRAIN_PY, YOLOV1, column_of, contents_of, evaluate, make_imagenet, refusal, run, summary_of
from PIL import Image

from yolov1 import Detector
from yolov1.data.loading import load_split
from yolov1.weights.file import read_tensors
from yolov1.weights.header import read_header

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def quickstart(tmp_path_factory, shapes):
    folder = tmp_path_factory.mktemp("quickstart") / "run"
    result = run(*TRAIN_PY, "experiment=quickstart", f"data.root={shapes}", f"hydra.run.dir={folder}", cold=True)
    return folder, result


def test_the_quickstart_learns_and_leaves_a_full_folder(quickstart):
    folder, result = quickstart
    summary = summary_of(folder)
    assert summary["test_map"] > 0.8
    assert summary["val_map"] == max(column_of(folder, "val_map"))
    assert column_of(folder, "test_map") == [summary["test_map"]]
    assert (summary["protocol"], summary["epochs"], summary["initial_weights"]) == ("voc12", 5, "random")
    assert summary["images_per_second"] > 0
    terms = [column_of(folder, f"loss_{term}") for term in ("centre", "size", "object", "no_object", "class")]
    assert np.sum(terms, axis=0) == pytest.approx(column_of(folder, "loss"))
    assert column_of(folder, "loss")[-1] < column_of(folder, "loss")[0] / 5
    for name in ("augmented_batch.jpg", "predictions.jpg", "curves.png"):
        assert np.asarray(Image.open(folder / name)).std() > 10
    assert f"mAP {100 * summary['test_map']:.1f} on shapes test, 500 images (voc12" in result.stdout
    assert "triangle" in result.stdout
    assert result.stderr == ""


def test_eval_agrees_with_training_from_weights_and_from_saved_detections(quickstart, shapes, tmp_path):
    folder, _ = quickstart
    scored = evaluate("--weights", folder, "--save-detections", tmp_path / "found")
    assert scored["ap"] == pytest.approx(summary_of(folder)["test_ap"], abs=1e-4)
    assert evaluate("--detections", tmp_path / "found", "--data", shapes) == scored | {
        "detector": "found",
        "runtime": None,
        "precision": None,
    }
    assert evaluate("--weights", folder, "--data", shapes, "--nms", "1")["map"] < scored["map"]


def test_eval_matches_classes_by_name(quickstart, shapes, tmp_path):
    shutil.copytree(shapes, tmp_path / "renamed", ignore=shutil.ignore_patterns("train_*", "test_*"))
    for file in (tmp_path / "renamed/Annotations").iterdir():
        file.write_text(file.read_text().replace("circle", "wheel").replace("square", "SQUARE"))
    scored = evaluate("--weights", quickstart[0], "--data", tmp_path / "renamed", "--split", "val")
    assert (scored["unknown"], scored["ap"]["wheel"], scored["classes"]) == (["wheel"], 0, 3)
    assert min(scored["ap"][name] for name in ("SQUARE", "triangle")) > 0.8


def test_a_large_photo_of_another_shape_gets_boxes_in_its_own_pixels(quickstart, shapes):
    record = next(record for record in load_split(shapes, "test")[0].records if len(record.labels) == 1)
    found = Detector.load(quickstart[0])(Image.open(record.path).resize((3200, 1600)))
    assert found.labels[0] == record.labels[0]
    np.testing.assert_allclose(found.boxes[0] / [20, 10, 20, 10], record.boxes[0], atol=12)


def test_a_finished_run_is_neither_overwritten_nor_trained_on(quickstart, smoke):
    folder, _ = quickstart
    before = contents_of(folder)
    assert "already holds a run" in refusal(*TRAIN, *smoke, f"hydra.run.dir={folder}")
    assert "already finished" in run(*TRAIN, f"resume={folder}").stdout
    assert contents_of(folder) == before


def test_pretraining_carries_over_to_detection(smoke, shapes, tmp_path):
    make_imagenet(tmp_path / "data/imagenet")
    small = ["model/backbone=tiny", "model.input_size=32", "optim.batch_size=8", "trainer.max_epochs=12"]
    result = run(*TRAIN, "data=imagenet", *small, "hydra.run.dir=classifier", cwd=tmp_path)
    assert "top-1 100.0%, top-5 100.0% on imagenet val, 24 images" in result.stdout
    assert summary_of(tmp_path / "classifier")["scores"] == {"val_top1": 1, "val_top5": 1}
    assert "classifier's weights" in refusal(*YOLOV1, "eval", "--weights", tmp_path / "classifier", "--data", shapes)

    frozen = ["model.weights=classifier", "optim.lr=1e-12", "data.val_split=null", "hydra.run.dir=detector"]
    result = run(*TRAIN, *smoke, *frozen, cwd=tmp_path)
    assert "loaded backbone (79,184 parameters)" in result.stdout
    assert "random neck and head" in result.stdout
    before, after = (read_tensors(tmp_path / name) for name in ("classifier", "detector"))
    torch.testing.assert_close(after["backbone.layers.conv4.weight"], before["backbone.layers.conv4.weight"])
    summary = summary_of(tmp_path / "detector")
    assert (summary["initial_weights"], summary["val_map"]) == (str(tmp_path / "classifier"), None)
    assert read_header(tmp_path / "detector").step == summary["steps"]  # with no validation, the final weights


def test_a_timm_backbone_starts_from_its_imagenet_weights(smoke, tmp_path):
    run(*TRAIN, *smoke, "model/backbone=resnet18", "optim.lr=1e-12", "data.limit=8", f"hydra.run.dir={tmp_path}")
    expected = timm.create_model("resnet18.tv_in1k", pretrained=True).layer4[1].conv2.weight
    torch.testing.assert_close(read_tensors(tmp_path)["backbone.layers.model.layer4.1.conv2.weight"], expected)
    assert summary_of(tmp_path)["initial_weights"] == "timm:resnet18.tv_in1k"


@pytest.mark.parametrize("recipe", ["model=fast_yolo", "experiment=paper_fast_yolo"])
def test_the_papers_recipe_is_stable_at_batch_8(recipe, shapes, tmp_path):
    small = ["model.input_size=64", "optim.batch_size=8", "data.limit=160", "trainer.max_steps=20"]
    quick = ["data.val_split=null", "data.test_split=null", "trainer.log_every_n_steps=5"]
    run(*TRAIN_PY, recipe, "data=shapes", f"data.root={shapes}", *small, *quick, f"hydra.run.dir={tmp_path}")
    losses = column_of(tmp_path, "loss")
    assert all(map(math.isfinite, losses))
    assert losses[-1] < losses[0]
    assert column_of(tmp_path, "lr") == pytest.approx([1e-2, 1e-2, 1e-3, 1e-4])
