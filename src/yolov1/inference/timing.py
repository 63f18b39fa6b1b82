"""Timing a detector, stage by stage."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from yolov1.core.decoding import decode, least_side
from yolov1.core.images import size_of
from yolov1.core.timer import Timing, measure
from yolov1.data.datasets.shapes import draw_shapes
from yolov1.inference.detector import Detector


def sample_picture(own: Path | None) -> bytes:
    """The user's file, or a generated JPEG."""
    if own:
        return own.read_bytes()
    return cv2.imencode(".jpg", cv2.resize(draw_shapes(np.random.default_rng(0))[0], (640, 480)))[1].tobytes()


def measure_stages(detector: Detector, encoded: bytes, name: object, seconds: float) -> dict[str, Timing]:
    """Time each stage on one picture's file, for `seconds`."""
    picture = decode(encoded, name).pixels
    image, size = detector.prepare(picture), size_of(picture)
    outputs = detector.runtime(image)
    stages: dict[str, Callable[[], object]] = {
        "decode": lambda: decode(encoded, name, least_side(detector.spec.input_size)),
        "resize": lambda: detector.prepare(picture),
        "network": lambda: detector.runtime(image),
        "suppress": lambda: detector.select(*outputs, size),
        "array to boxes": lambda: detector(picture),
    }
    return {stage: measure(work, seconds) for stage, work in stages.items()}
