"""The one timer, for `yolov1 bench` and `benchmarks/`."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from yolov1.data.shapes import draw_shapes
from yolov1.images import decode_image
from yolov1.inference.detector import Detector

WARMUP_CALLS = 3
FEWEST_CALLS = 5


class Timing(NamedTuple):
    median_ms: float
    p99_ms: float
    calls: int


def measure(work: Callable[[], object], seconds: float = 1.0) -> Timing:
    for _ in range(WARMUP_CALLS):
        work()
    marks = [time.perf_counter()]
    while len(marks) <= FEWEST_CALLS or marks[-1] - marks[0] < seconds:
        work()
        marks.append(time.perf_counter())
    median, p99 = np.percentile(1000 * np.diff(marks), (50, 99)).tolist()
    return Timing(median, p99, len(marks) - 1)


def sample_picture(own: Path | None) -> bytes:
    """The user's file, or a generated JPEG."""
    if own:
        return own.read_bytes()
    return cv2.imencode(".jpg", cv2.resize(draw_shapes(np.random.default_rng(0))[0], (640, 480)))[1].tobytes()


def measure_stages(detector: Detector, encoded: bytes, name: object, seconds: float) -> dict[str, Timing]:
    """On one picture's file, each stage for `seconds`."""
    picture = decode_image(encoded, name)
    image, size = detector.prepare(picture)
    outputs = detector.runtime(image)
    stages: dict[str, Callable[[], object]] = {
        "decode": lambda: decode_image(encoded, name),
        "resize": lambda: detector.prepare(picture),
        "network": lambda: detector.runtime(image),
        "suppress": lambda: detector.select(*outputs, size),
        "array to boxes": lambda: detector(picture),
    }
    return {stage: measure(work, seconds) for stage, work in stages.items()}
