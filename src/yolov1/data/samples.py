"""Records to pixels."""

import pickle
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from yolov1.data.augment import Pipeline
from yolov1.data.collage import Labelled
from yolov1.images import read_image, size_of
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
    def __init__(self, records: Sequence[Record], pipeline: Pipeline, cache_bytes: float = 0) -> None:
        """A collage reads up to four images for a sample, so it keeps `cache_bytes` of them decoded in each process."""
        # In one buffer, never saved. Reading a Python object writes its reference count, so each forked worker
        # would slowly get a copy of every record.
        packed = [pickle.dumps(record) for record in records]
        self._offsets = np.cumsum([0, *map(len, packed)])
        self._buffer = b"".join(packed)
        self._pipeline = pipeline
        self._cache: dict[int, tuple[Labelled, tuple[int, int]]] = {}
        self._cache_bytes = cache_bytes

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, draw: Draw) -> Sample:
        rng = np.random.default_rng(draw.seed)
        piece, size = self._read(draw.place % len(self))
        if collage := self._pipeline.collage:
            piece = collage(piece, lambda: self._read(int(rng.integers(len(self))))[0], rng)
        return Sample(*self._pipeline(*piece, rng), size, draw.place)

    def _read(self, index: int) -> tuple[Labelled, tuple[int, int]]:
        """The image with the objects to teach, and its width and height on disk."""
        if index in self._cache:
            return self._cache[index]
        record: Record = pickle.loads(self._buffer[self._offsets[index] : self._offsets[index + 1]])
        image = read_image(record.path)
        size = size_of(image)
        piece = Labelled(image, record.boxes / (size * 2), record.labels)
        if record.difficult.any():
            piece = Labelled(image, piece.boxes[~record.difficult], piece.labels[~record.difficult])
        if collage := self._pipeline.collage:
            piece = collage.prepare(piece)
            if (len(self._cache) + 1) * piece.image.nbytes <= self._cache_bytes:
                self._cache[index] = piece, size
        return piece, size
