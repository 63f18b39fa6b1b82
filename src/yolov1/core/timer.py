"""The one timer, for `yolov1 bench`, `yolov1 compare` and `benchmarks/`."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Timing(NamedTuple):
    median_ms: float
    p99_ms: float
    calls: int


def measure(work: Callable[[], object], seconds: float = 1.0, warmup: int = 3, fewest: int = 5) -> Timing:
    """After `warmup` calls, as many as fill `seconds`, or else `fewest`."""
    for _ in range(warmup):
        work()
    marks = [time.perf_counter()]
    while len(marks) <= fewest or marks[-1] - marks[0] < seconds:
        work()
        marks.append(time.perf_counter())
    median, p99 = np.percentile(1000 * np.diff(marks), (50, 99)).tolist()
    return Timing(median, p99, len(marks) - 1)
