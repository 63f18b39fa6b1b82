import json

import numpy as np
from helpers import YOLOV1, evaluate, refusal, run
from layouts import OBJECTS, make_set, write
from PIL import Image


def test_check_describes_draws_and_overwrites_nothing(tmp_path):
    crowded = OBJECTS | {"val": {"b": [("no", (50, 10, 150, 90)), ("no", (90, 45, 110, 55))]}}
    command = [*YOLOV1, "check", make_set(tmp_path / "set", "coco roboflow", crowded), "--out", tmp_path / "sheet.png"]
    assert "would lose 1 (16.7%)" in run(*command).stdout
    assert np.asarray(Image.open(tmp_path / "sheet.png")).std() > 10
    assert "not overwritten" in refusal(*command)


def test_check_lists_every_problem_as_json_and_fails(tmp_path):
    make_set(tmp_path, "yolo labelimg")
    write(tmp_path / "val/b.txt", "0 50 50 10 10")
    write(tmp_path / "train/a.jpg", "")
    result = run(*YOLOV1, "check", tmp_path, "--json", succeeds=False, env={"PYTHONPROFILEIMPORTTIME": "1"})
    found = json.loads(result.stdout)
    assert (found["format"], found["classes"]) == ("yolo", ["no", "café"])
    assert found["splits"]["test"] == {"images": 1, "objects": 1}
    assert [problem["file"] for problem in found["problems"]] == [
        str(tmp_path / f) for f in ("train/a.jpg", "val/b.txt")
    ]
    assert "| torch" not in result.stderr


def test_eval_reads_the_same_sets(tmp_path):
    write(tmp_path / "found/comp4_det_test_café.txt", "c 0.9 21 31 40 100")
    for layout in ("voc side by side", "yolo roboflow", "coco standard"):
        scored = evaluate("--detections", tmp_path / "found", "--data", make_set(tmp_path / layout, layout))
        assert (scored["ap"], scored["protocol"]) == ({"café": 1}, "voc12")
