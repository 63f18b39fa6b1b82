"""Records to pixels."""

import pickle
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from yolov1.data.augment import Pipeline
from yolov1.images import read_image
from yolov1.structures import Array, Record


class Draw(NamedTuple):
    """A request for a sample. It alone decides the augmentation, so any process gives the same answer."""

    place: int  # past the end of the split, it wraps round
    seed: tuple[int, ...] = ()


class Sample(NamedTuple):
    image: Array  # (side, side, 3) RGB uint8
    boxes: Array  # (objects, 4) corners in fractions of the image
    labels: Array
    size: tuple[int, int]  # width and height before resizing
    place: int


class Samples:
    def __init__(self, records: Sequence[Record], pipeline: Pipeline) -> None:
        # In one buffer, never saved. Reading a Python object writes its reference count, so each forked worker
        # would slowly get a copy of every record.
        packed = [pickle.dumps(record) for record in records]
        self._offsets = np.cumsum([0, *map(len, packed)])
        self._buffer = b"".join(packed)
        self._pipeline = pipeline

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, draw: Draw) -> Sample:
        index = draw.place % len(self)
        record: Record = pickle.loads(self._buffer[self._offsets[index] : self._offsets[index + 1]])
        image = read_image(record.path)
        size = (image.shape[1], image.shape[0])
        boxes, labels = record.boxes / (size * 2), record.labels
        if record.difficult.any():
            boxes, labels = boxes[~record.difficult], labels[~record.difficult]
        return Sample(*self._pipeline(image, boxes, labels, np.random.default_rng(draw.seed)), size, draw.place)
