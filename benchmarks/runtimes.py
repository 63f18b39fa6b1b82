"""`Detector` from array to boxes at batch 1, beside the same network alone in each runtime."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np
import onnxruntime
from harness import Row, call
from inputs import Inputs
from plain_pytorch import untrained

from yolov1 import Detector
from yolov1.core.decoding import read_image
from yolov1.core.timer import measure
from yolov1.export.int8 import quantise
from yolov1.export.onnx_file import optimised, weights_to_onnx
from yolov1.inference.compiled import SETTINGS, has_bfloat16, load_onnx, ov
from yolov1.inference.eager import TorchRuntime
from yolov1.inference.loading import load_runtime
from yolov1.weights.file import load_network, save_weights
from yolov1.weights.header import SHIPPED, read_header

ROUNDS = 5


def rows(inputs: Inputs) -> Iterator[Row]:
    photo, peer = inputs.records[0].path, inputs.scratch / "peer.onnx"
    has_peer = inputs.peer("export_onnx", peer)
    for model in ("mobile_yolo", "fast_yolo", "yolo", "dino_yolo"):
        weights = inputs.scratch / f"{model}.safetensors"
        times = call(
            "runtimes.network_ms", model, weights, photo, peer if has_peer and model == "mobile_yolo" else None
        ).value
        ours, megabytes = times.pop("ours"), call("prediction.detect_ms", photo, True, weights).megabytes
        yield Row(
            f"`{model}`", f"{ours:.1f} ms", megabytes, "; ".join(f"{name}: {ms:.1f}" for name, ms in times.items())
        )


def network_ms(model: str, weights: str, photo: str, peer: str | None) -> dict[str, float]:
    network = load_network(SHIPPED) if model == "mobile_yolo" else untrained(model)
    save_weights(Path(weights), network)
    detector, picture = Detector.load(weights, device="cpu", precision="float32"), read_image(Path(photo))
    image = detector.prepare(picture)
    # In turns, since a shared machine drifts by more than these ratios allow.
    close = {"ours": lambda: detector(picture), "OpenVINO": lambda: detector.runtime(image)}
    if peer:
        request = ov.Core().compile_model(peer, "CPU", SETTINGS).create_infer_request()
        images = np.random.default_rng(0).random((1, 3, 640, 640), np.float32)
        close["YOLO26n at 640 in OpenVINO"] = lambda: request.infer(images, share_inputs=True)
    rounds = [{name: measure(work, 0.4).median_ms for name, work in close.items()} for _ in range(ROUNDS)]

    graph = optimised(weights_to_onnx(Path(weights), read_header(Path(weights))))
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    int8 = load_onnx(quantise(graph, network.spec, [Path(photo)]).SerializeToString(), Path(weights))
    eager = TorchRuntime(network, "cpu")
    bfloat16 = has_bfloat16() and load_runtime(weights, "cpu", precision="bfloat16")
    others = {
        **({"as bfloat16": lambda: bfloat16(image)} if bfloat16 else {}),
        "as int8": lambda: int8(image),
        "ONNX Runtime": lambda: session.run(None, {"images": image[None]}),
        "PyTorch": lambda: eager(image),
    }
    return {name: median(each[name] for each in rounds) for name in close} | {
        name: measure(work, 1.5).median_ms for name, work in others.items()
    }
