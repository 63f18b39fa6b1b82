import json
import re
import shutil

import numpy as np
import onnxruntime
import pytest
import torch
from helpers import REPOSITORY, SHAPES_RUN, YOLOV1, evaluate, predict, refusal, run, spec_for

from yolov1.export.onnx_file import optimised, weights_to_onnx
from yolov1.inference.compiled import load_onnx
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
    scores = [
        evaluate("--weights", weights, "--data", shapes, "--split", "val")["map"] for weights in (moved, SHAPES_RUN)
    ]
    assert scores[0] == pytest.approx(scores[1], abs=1e-3)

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
