import json
import re
import shutil
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from helpers import PHOTO, REPOSITORY, SHAPES_RUN, YOLOV1, evaluate, predict, refusal, run, spec_for
from PIL import Image

from yolov1 import Detections, Detector
from yolov1.core.decoding import read_image
from yolov1.data.loading import load_split
from yolov1.evaluation import scores
from yolov1.evaluation.table import DetectionTable
from yolov1.export.onnx_file import optimised, weights_to_onnx
from yolov1.inference.compiled import load_onnx
from yolov1.inference.evaluating import detect_split
from yolov1.models.network import Network
from yolov1.weights.file import save_weights
from yolov1.weights.header import read_header

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "model",
    [
        "model=yolo model.neck.width=16 model.head.width=32",
        "model=fast_yolo model.neck.width=16 model.batch_norm=false model/head=locally_connected model.input_size=90",
        "model=vgg16 model.neck.width=16 model/head=convolutional",
        "model=resnet_yolo model.neck.width=16",
    ],
)
def test_two_runtimes_give_torchs_outputs_at_any_batch_size(model, tmp_path):
    network = Network(spec_for("model.input_size=64", *model.split())).eval()
    images = torch.randint(256, (3, network.spec.input_size, network.spec.input_size, 3), dtype=torch.uint8)
    save_weights(file := tmp_path / "model.safetensors", network)
    graph = optimised(weights_to_onnx(file, read_header(file))).SerializeToString()
    in_batch = onnxruntime.InferenceSession(graph).run(["boxes", "scores"], {"images": images.numpy()})
    for expected, all_three, first in zip(
        network.detect(images), in_batch, load_onnx(graph, "")(images[0].numpy()), strict=True
    ):
        np.testing.assert_allclose(all_three, expected.detach(), atol=1e-4)
        np.testing.assert_allclose(first, expected[:1].detach(), atol=1e-4)


def test_the_file_stands_alone_and_scores_the_same(shapes, tmp_path):
    result = run(*YOLOV1, "export", "--weights", SHAPES_RUN, "--out", tmp_path / "made/model.onnx")
    assert (result.stderr, len(result.stdout.splitlines())) == ("", 1)
    assert "not overwritten" in refusal(*YOLOV1, "export", "--out", tmp_path / "made/model.onnx")
    moved = shutil.move(tmp_path / "made/model.onnx", tmp_path / "größe.onnx")
    assert not list((tmp_path / "made").iterdir())
    assert str(REPOSITORY).encode() not in moved.read_bytes()
    metadata = onnxruntime.InferenceSession(moved).get_modelmeta().custom_metadata_map
    assert (json.loads(metadata["names"]), metadata["input_size"]) == (["circle", "square", "triangle"], "112")
    maps = [
        evaluate("--weights", weights, "--data", shapes, "--split", "val")["map"] for weights in (moved, SHAPES_RUN)
    ]
    assert maps[0] == pytest.approx(maps[1], abs=1e-3)

    photo = shapes / "JPEGImages/val_0000.jpg"
    assert (
        "| torch"
        not in run(*YOLOV1, "predict", photo, "--weights", moved, "--json", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    )
    moved.write_bytes(moved.read_bytes()[:-2000])
    assert "not a whole file" in refusal(*YOLOV1, "predict", photo, "--weights", moved, "--json")


def test_int8_reports_the_scores_that_eval_gives(shapes, tmp_path):
    data, out = ["--data", shapes, "--split", "val"], tmp_path / "int8.onnx"
    result = run(*YOLOV1, "export", "--weights", SHAPES_RUN, "--int8", *data, "--out", out)
    before, after = map(float, re.findall(r"mAP (\S+) on shapes val", result.stdout))
    assert after > before - 3
    assert after == pytest.approx(100 * evaluate("--weights", out, *data)["map"], abs=0.051)
    assert out.stat().st_size < (SHAPES_RUN / "model.safetensors").stat().st_size / 2
    assert predict(shapes / "JPEGImages/val_0000.jpg", "--weights", out)[0]["detections"]


def test_an_end_to_end_file_scores_as_the_detector_does(shapes, tmp_path):
    run(
        *YOLOV1,
        "export",
        "--weights",
        SHAPES_RUN,
        "--end-to-end",
        "--score",
        "0.001",
        "--out",
        file := tmp_path / "a.onnx",
    )
    onnx.checker.check_model(file, full_check=True)
    session, split = onnxruntime.InferenceSession(file), load_split(shapes, "val")[0]
    found = [Detections(*session.run(None, {"image": read_image(each.path)}), ()) for each in split.records]
    ours = Detector.load(SHAPES_RUN, 0.001)
    table = DetectionTable.of(range(len(found)), found).relabelled([split.classes.index(name) for name in ours.classes])
    expected = scores.evaluate(detect_split(ours, split), split).map
    assert scores.evaluate(table, split).map == pytest.approx(expected, abs=2e-3)
    assert scores.evaluate(detect_split(Detector.load(file, 0.001), split), split).map == pytest.approx(
        expected, abs=1e-3
    )


def test_the_docs_example_runs_with_only_onnxruntime_numpy_and_pillow(tmp_path):
    (example,) = re.findall(
        r"```python\n(import json[^`]*onnxruntime[^`]*)```", (REPOSITORY / "docs/deployment.md").read_text()
    )
    assert len([line for line in example.splitlines() if line]) <= 10
    run(*YOLOV1, "export", "--end-to-end", "--out", tmp_path / "detector.onnx")
    photo = shutil.copy(PHOTO, tmp_path / "photo.jpg")
    without_the_rest = "import sys; sys.modules.update(dict.fromkeys(['yolov1', 'torch', 'cv2', 'onnx', 'openvino']))\n"
    name, score, box = run(sys.executable, "-c", without_the_rest + example, cwd=tmp_path).stdout.split(maxsplit=2)
    (expected,) = Detector.load(precision="float32")(photo).as_json()
    assert (name, float(score)) == (expected["label"], pytest.approx(expected["score"], abs=0.01))
    np.testing.assert_allclose(json.loads(box), expected["box"], atol=1)
    Image.new("RGB", (3, 900)).save(photo)
    assert run(sys.executable, "-c", example, cwd=tmp_path).stdout == ""
