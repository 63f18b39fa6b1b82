import sys

import pytest
from helpers import TRAIN, YOLOV1, evaluate, make_devkit, refusal, run


@pytest.fixture
def cats(tmp_path):
    """The arguments that score one hit and one miss."""
    make_devkit(tmp_path / "VOC2007", test=["a", "b"])
    (tmp_path / "found").mkdir()
    (tmp_path / "found/comp4_det_test_cat.txt").write_text("a 0.9 11 21 40 50\n")
    return ["--detections", tmp_path / "found", "--data", tmp_path]


def test_eval_names_its_protocol_and_split(cats):
    assert "mAP 54.5 on VOC2007 test, 2 images (voc07: 11-point" in run(*YOLOV1, "eval", *cats).stdout
    assert evaluate(*cats, "--protocol", "voc12")["ap"] == {"cat": 0.5}
    assert evaluate(*cats, "--protocol", "coco")["map"] == pytest.approx(51 / 101)


def test_help_and_result_files_need_no_torch(cats):
    for arguments in (["--help"], ["train", "--help"], ["eval", *cats]):
        imports = run(sys.executable, "-X", "importtime", "-m", "yolov1", *arguments).stderr
        assert "yolov1.cli.main" in imports
        assert " torch\n" not in imports


def test_train_help_lists_the_choices():
    assert "mobile_yolo, resnet_yolo, retinanet, ssd, tiny, vgg16, yolo" in run(*TRAIN, "--help").stdout


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--split", "val"], "Present: test"),
        (["--data", "nowhere"], "nowhere doesn't exist"),
        (["--detections", "nowhere"], "nowhere is not a folder"),
        (["--nms", "0.3"], "goes with --weights"),
    ],
)
def test_eval_names_a_mistake(cats, more, message):
    assert message in refusal(*YOLOV1, "eval", *cats, *more)


def test_a_missing_setting_is_one_line(tmp_path):
    result = run(*TRAIN, "data=custom", cwd=tmp_path, succeeds=False)
    assert result.stderr == "Error: data.root is needed: add data.root=...\n"
