"""The paper's experiments, through the real command line."""

import base64
import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import (
    SHAPES_RUN,
    TRAIN,
    YOLOV1,
    column_of,
    make_devkit,
    object_xml,
    predict,
    refusal,
    run,
    summary_of,
)
from layouts import write
from PIL import Image
from videos import scene

from yolov1 import load_config
from yolov1.config.building import build_datamodule

pytestmark = pytest.mark.slow

MARKUP = "_<b>$x$ & co"


def test_a_report_of_two_detectors_is_self_contained_and_keeps_names_as_text(tmp_path):
    make_devkit(tmp_path / "set", test=["<i>", "b"])
    write(tmp_path / "set/Annotations/b.xml", f"<annotation>{object_xml('_&lt;b>$x$ &amp; co')}</annotation>")
    for name, box in (("good", "11 21 40 50"), ("<u>bad", "30 21 60 50")):
        write(tmp_path / name / "cat.txt", f"<i> 0.9 {box}")
        write(tmp_path / name / "_%3Cb%3E$x$ & co.txt", f"b 0.8 {box}")
    command = [*YOLOV1, "eval", "--detections", "good", "<u>bad", "--data", "set", "--report", "report", "--json"]

    good, bad = map(json.loads, run(*command, cwd=tmp_path).stdout.splitlines())

    assert (good["map"], good["errors"]["correct"], bad["map"], bad["errors"]["localization"]) == (1, 1, 0, 1)
    page = (tmp_path / "report/index.html").read_text()
    assert not re.search("<[biu]>", page)
    assert {source[:5] for source in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:"}
    assert page.count("data:image/jpeg") == 4  # two false positives, and the two objects that they missed
    first_chart = base64.b64decode(re.search(r'svg\+xml;base64,([^"]*)', page)[1])
    assert {f"{MARKUP} (1)", "<u>bad"} <= set(ElementTree.fromstring(first_chart).itertext())
    assert (tmp_path / "report/figures/error_types.pdf").read_bytes().startswith(b"%PDF")
    assert "not overwritten" in refusal(*command, cwd=tmp_path)
    (tmp_path / "report/index.html").unlink()  # as that message says
    run(*command, cwd=tmp_path)


def test_rescoring_with_and_without_data(tmp_path):
    make_devkit(tmp_path / "set", test=["a", "b"])
    write(tmp_path / "its/comp4_det_test_cat.txt", "".join(f"{n} 0.5 11 21 40 50\n{n} 0.6 60 1 70 9\n" for n in "ab"))
    write(tmp_path / "yolo/comp4_det_test_cat.txt", "a 0.5 11 21 40 50\nb 0.5 11 21 40 50")
    command = [*YOLOV1, "rescore", "--detections", "its", "--with", "yolo"]
    shown = run(*command, "--data", "set", "--out", "fitted", cwd=tmp_path).stdout
    assert re.findall(r"(\S+) +mAP (\S+) .* errors (\S+)", shown) == [
        ("alone", "50.0", "100.0%"),
        ("cross-fitted", "100.0", "0.0%"),
    ]
    run(*command, "--weight", "0.25", "--out", "given", cwd=tmp_path)
    assert (tmp_path / "given/comp4_det_test_cat.txt").read_text() == (
        tmp_path / "fitted/comp4_det_test_cat.txt"
    ).read_text()


def test_people_art_is_read_as_published_without_vocs_photos(tmp_path):
    write(tmp_path / "Annotations/person_test.txt", "Cubism/a.jpg 1\nPop(Art)/a.jpg -1\nphoto/000005.jpg 1\n")
    write(tmp_path / "Annotations/Cubism/a.jpg.xml", f"<annotation>{object_xml('person')}</annotation>")
    write(tmp_path / "found/person.txt", "Pop(Art)/a.jpg 0.9 11 21 40 50\nCubism/a.jpg 0.8 11 21 40 50")
    result = run(*YOLOV1, "eval", "--detections", tmp_path / "found", "--data", tmp_path, "--json")
    scored = json.loads(result.stdout)
    assert (scored["images"], scored["ap"], scored["best_f1"]) == (2, {"person": 0.5}, {"person": 2 / 3})
    assert "1 photos are left out" in result.stderr


def test_the_voc2012_submission(tmp_path):
    make_devkit(tmp_path / "VOC2007", trainval=["1"], test=["2"])
    make_devkit(tmp_path / "VOC2012", trainval=["2012_3"], test=["2012_4"])
    (tmp_path / "VOC2012/Annotations/2012_4.xml").unlink()
    splits = build_datamodule(load_config("experiment=voc2012_submission", f"data.root={tmp_path}")).splits
    assert ([record.id for record in splits.train.records], *splits[1:]) == (["1", "2012_3", "2"], None, None)

    command = [*YOLOV1, "eval", "--data", tmp_path / "VOC2012"]
    assert "no public labels" in refusal(*command)
    run(*command, "--save-detections", tmp_path / "entry")
    assert len(list(tmp_path.glob("entry/results/VOC2012/Main/comp4_det_test_*.txt"))) == 20


@pytest.mark.parametrize("weights", [[], ["--weights", SHAPES_RUN]])
def test_figure_2_has_four_different_panels(weights, tmp_path):
    Image.fromarray(scene()).save(tmp_path / "a.png")
    run(*YOLOV1, "figure2", "a.png", *weights, "--out", "b.png", cwd=tmp_path)
    sheet = np.asarray(Image.open(tmp_path / "b.png"))
    assert len({sheet[:, 564 * n :][:, :560].tobytes() for n in range(4)}) == 4


def test_a_baseline_goes_through_the_same_commands(smoke, shapes, tmp_path):
    run(*TRAIN, *smoke, "model=ssd", "hydra.run.dir=ssd", cwd=tmp_path)
    run(*TRAIN, *smoke, "hydra.run.dir=yolo", cwd=tmp_path)
    assert column_of(tmp_path / "ssd", "loss")[-1] < column_of(tmp_path / "ssd", "loss")[0]
    assert predict(shapes / "JPEGImages/val_0000.jpg", "--weights", tmp_path / "ssd", "--score", "0")[0]["detections"]
    assert "for YOLO models" in refusal(*YOLOV1, "export", "--weights", "ssd", "--out", "a.onnx", cwd=tmp_path)

    table = run(*YOLOV1, "compare", "ssd", "yolo", "--out", "figures", cwd=tmp_path).stdout
    assert re.search(rf"ssd .* {100 * summary_of(tmp_path / 'ssd')['test_map']:.1f} .* PyTorch", table)
    assert (tmp_path / "figures/accuracy_against_speed.pdf").exists()
    assert "mathdefault" not in (tmp_path / "figures/accuracy_against_speed.svg").read_text()
    changed = summary_of(tmp_path / "yolo") | {"protocol": "coco"}
    write(tmp_path / "yolo/summary.json", json.dumps(changed))
    assert "don't compare" in refusal(*YOLOV1, "compare", "ssd", "yolo", "--out", "other", cwd=tmp_path)
