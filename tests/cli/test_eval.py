"""Scores that don't flatter."""

import shutil
import signal

import pytest
from helpers import SHAPES_RUN, TRAIN, YOLOV1, evaluate, refusal, run, run_until_signal, summary_of, train_here

from yolov1.core.names import match_classes
from yolov1.weights.header import read_header

pytestmark = pytest.mark.slow


def copy_of(shapes, folder, pattern):
    folder.mkdir(exist_ok=True)
    for file in shapes.glob(f"*/{pattern}"):
        shutil.copy(file, folder)
    return folder


def rename(folder, old, new):
    for file in folder.glob("*.xml"):
        file.write_text(file.read_text().replace(old, new))


def test_names_match_in_any_spelling_but_an_exact_match_comes_first():
    ours = ["aeroplane", "diningtable", "motorbike", "pottedplant", "sofa", "tvmonitor", "cat"]
    assert match_classes(ours, ["Airplane", "dining table", "motorcycle", "potted_plant", "COUCH", "tv"]) == [
        *range(6),
        None,
    ]
    assert match_classes(["a", "A", "b"], ["A", "B", "b"]) == [None, 0, 2]


def test_an_unknown_class_scores_0_unless_the_mean_is_narrowed(shapes, tmp_path):
    rename(data := copy_of(shapes, tmp_path / "flat", "test_00[0-3]*"), "circle", "wheel")
    shown = run(*YOLOV1, "eval", "--weights", SHAPES_RUN, "--data", data).stdout
    assert "40 images (voc12: all-point AP at IoU 0.5), over 3 classes, 1 of them unknown to the detector" in shown
    narrowed = evaluate("--weights", SHAPES_RUN, "--data", data, "--classes", "Square", "triangle")
    assert (list(narrowed["ap"]), narrowed["left_out"]) == (["square", "triangle"], {"wheel": "not chosen"})
    assert f"mAP {200 / 3 * narrowed['map']:.1f} on" in shown


def test_a_set_with_no_split_is_scored_on_the_images_that_the_weights_have_not_seen(shapes, tmp_path):
    data, run_folder = copy_of(shapes, tmp_path / "flat", "val_00[0-2]*"), tmp_path / "run"
    summary = train_here(run_folder, "data=custom", f"data.root={data}", "model=tiny", "trainer.max_epochs=1")
    held_out = int(summary.splits["val"].split()[-2])
    moved = copy_of(shapes, data.rename(tmp_path / "moved"), "test_000*")
    found = evaluate("--weights", run_folder, "--data", moved)
    assert (found["images"], found["remark"]) == (held_out + 10, f"without the {30 - held_out} trained on")
    assert "trained on" in evaluate("--weights", run_folder, "--data", moved, "--split", "train")["remark"]


def test_a_run_resumes_on_changed_data_without_comparing_old_scores(shapes, tmp_path):
    for split in ("train", "val"):
        copy_of(shapes, tmp_path / split, f"{split}_00[01]*")
    trained = [
        f"model.weights={SHAPES_RUN}",
        "model=tiny",
        "model.neck.width=16",
        "optim.lr=1e-9",
        "optim.batch_size=10",
    ]
    folder = tmp_path / "run"
    run_until_signal(
        2,
        signal.SIGTERM,
        "data=custom",
        f"data.root={tmp_path}",
        *trained,
        "trainer.max_epochs=2",
        f"hydra.run.dir={folder}",
    )
    assert read_header(folder).scores["val_map"] > 0.5

    rename(tmp_path / "val", "circle", "wheel")
    message = refusal(*TRAIN, f"resume={folder}")
    assert ("new: wheel" in message, f"model=from_weights model.weights={folder}" in message) == (True, True)

    rename(tmp_path / "val", "triangle", "circle"), rename(tmp_path / "val", "wheel", "triangle")
    assert "The validation set has changed" in run(*TRAIN, f"resume={folder}").stdout
    assert summary_of(folder)["val_map"] == pytest.approx(evaluate("--weights", folder)["map"], abs=1e-3)
    assert summary_of(folder)["val_map"] < 0.5
