"""The DataLoader and its workers. A spawned worker imports this file, so it doesn't import Lightning."""

import atexit
import gc
import signal
import sys
from collections.abc import Iterable, Sequence
from types import TracebackType
from typing import Any
from weakref import WeakSet

import cv2
import numpy as np
import torch
from torch.utils.data import DataLoader, default_collate

from yolov1.core.process import STOP_SIGNALS
from yolov1.core.structures import NO_OBJECT, Batch
from yolov1.data.dataset import DetectionDataset, Sample, SampleKey

# Under Linux's default, forkserver, each worker would import torch again and share no memory. Elsewhere fork is unsafe.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"

_iterators: WeakSet[Any] = WeakSet()


class _Loader(DataLoader[Any]):
    def __iter__(self) -> Any:
        _iterators.add(iterator := super().__iter__())
        return iterator


@atexit.register
def stop_workers() -> None:
    """After a traceback, Python would wait for ever for workers that ignore its SIGTERM."""
    for iterator in list(_iterators):
        if hasattr(iterator, "_shutdown_workers"):
            iterator._shutdown_workers()


def make_loader(
    dataset: DetectionDataset,
    keys: Iterable[SampleKey],
    batch_size: int,
    workers: int,
    pin_memory: bool,
    persistent: bool = True,
) -> DataLoader[Any]:
    # OpenCV's own threads would only fight torch's, or the other workers.
    cv2.setNumThreads(0)
    return _Loader(
        dataset,  # type: ignore[arg-type]
        batch_size=batch_size,
        sampler=keys,
        num_workers=workers,
        collate_fn=collate,
        pin_memory=pin_memory,
        persistent_workers=persistent and workers > 0,
        worker_init_fn=_prepare_worker,
        multiprocessing_context=START_METHOD if workers else None,
    )


def collate(samples: Sequence[Sample]) -> Batch:
    slots = max(1, *(len(sample.labels) for sample in samples))
    boxes = np.zeros((len(samples), slots, 4), np.float32)
    labels = np.full((len(samples), slots), NO_OBJECT)
    for row, sample in enumerate(samples):
        boxes[row, : len(sample.boxes)] = sample.boxes
        labels[row, : len(sample.labels)] = sample.labels
    return Batch(
        default_collate([sample.image for sample in samples]),  # straight into shared memory
        torch.from_numpy(boxes),
        torch.from_numpy(labels),
        torch.tensor([sample.size for sample in samples]),
        torch.tensor([sample.index for sample in samples]),
    )


def _prepare_worker(_worker: int) -> None:
    cv2.setNumThreads(0)
    gc.freeze()  # a collection would touch, and so copy, every object that came with the fork
    # Terminals and schedulers signal every process, but the step in hand must finish before the run can be saved.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    sys.excepthook = _report_unless_orphaned


def _report_unless_orphaned(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    """A worker outlives a killed run by seconds, and would print a traceback if it was handing a batch over."""
    if not isinstance(error, EOFError | ConnectionError):
        sys.__excepthook__(kind, error, trace)
