"""YOLO26n at its default 640 pixels, with random weights. `prediction_speed.py` runs this in the peer's environment."""

import sys
import timeit
from collections.abc import Callable
from statistics import median

import cv2
import numpy as np
import openvino
import ultralytics


def report(name: str, work: Callable[[], object]) -> None:
    """This environment doesn't have our timer."""
    times = timeit.repeat(work, number=1, repeat=43)[3:]
    print(f"Ultralytics {ultralytics.__version__} YOLO26n, {name}: {1000 * median(times):.1f} ms", flush=True)


model, picture = ultralytics.YOLO("yolo26n.yaml"), cv2.imread(sys.argv[1])
report("predict() from array to boxes", lambda: model.predict(picture, verbose=False))

settings = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY"}
request = (
    openvino.Core()
    .compile_model(model.export(format="onnx", simplify=False, verbose=False), "CPU", settings)
    .create_infer_request()
)
images = np.random.default_rng(0).random((1, 3, 640, 640), np.float32)
report("the network alone in OpenVINO", lambda: request.infer(images, share_inputs=True))
