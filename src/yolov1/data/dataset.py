"""From records to augmented samples."""

import mmap
import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from yolov1.core.decoding import decode
from yolov1.core.errors import UserError, explain
from yolov1.core.structures import Array, Record, Split
from yolov1.data.transforms.mosaic import Labelled
from yolov1.data.transforms.pipeline import Pipeline

MAX_UNREADABLE_IN_A_ROW = 10  # more than this is a disk that has gone, not a bad file


@dataclass(frozen=True, slots=True)
class SampleKey:
    """A request for a sample. It alone decides the augmentation, so any process gives the same answer."""

    index: int  # past the end of the split, it wraps round
    seed: tuple[int, ...] = ()
    progress: float = 0  # the fraction of the run that is over


@dataclass(frozen=True, slots=True)
class Sample:
    image: Any  # (side, side, 3) RGB uint8, or the maps of a `FeatureDataset`
    boxes: Array  # (objects, 4) corners in fractions of the image
    labels: Array
    size: tuple[int, int]  # width and height before resizing
    index: int


class DetectionDataset:
    """A split's samples. It is a torch Dataset in all but name, as `data` doesn't import torch."""

    def __init__(self, split: Split, pipeline: Pipeline, cache_bytes: float = 0) -> None:
        """A mosaic reads up to four images for a sample, so it keeps `cache_bytes` of them decoded."""
        # The records lie in one buffer, which is never saved. Reading a Python object writes its reference count, so
        # each forked worker would slowly get a copy of every record.
        packed = [pickle.dumps(record) for record in split.records]
        self._offsets = np.cumsum([0, *map(len, packed)])
        self._buffer = b"".join(packed)
        self._split, self.pipeline = replace(split, records=[]), pipeline
        self.transform: Callable[..., tuple[Any, Array, Array]] = pipeline
        self._cache = ImageCache(len(packed), pipeline.mosaic.side, cache_bytes) if pipeline.mosaic else None

    @property
    def split(self) -> Split:
        return replace(self._split, records=[self.record(index) for index in range(len(self))])

    def record(self, index: int) -> Record:
        return pickle.loads(self._buffer[self._offsets[index] : self._offsets[index + 1]])

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, key: SampleKey | int) -> Sample:
        if not isinstance(key, SampleKey):
            key = SampleKey(index := range(len(self))[key], (index,))
        rng = np.random.default_rng(key.seed)
        piece, size = self._read(key.index % len(self))
        if mosaic := self.pipeline.mosaic:
            piece = mosaic(piece, lambda: self._read(int(rng.integers(len(self))))[0], rng, key.progress)
        return Sample(*self.transform(*piece, rng), size, key.index)

    def _read(self, index: int, failures: int = 0) -> tuple[Labelled, tuple[int, int]]:
        """The image with the objects to train on, and its width and height on disk."""
        record = self.record(index)
        try:
            image, size = self.pixels(index, record)
        except (UserError, OSError) as error:
            # A classifier's million images aren't checked beforehand, and a bad one would end every resume.
            if len(record.boxes) == len(record.labels) or failures == min(MAX_UNREADABLE_IN_A_ROW, len(self)):
                raise
            print(f"Note: {explain(error)} The next image is used in its place.", file=sys.stderr)
            return self._read((index + 1) % len(self), failures + 1)
        if not record.difficult.any():
            return Labelled(image, record.boxes / (size * 2), record.labels), size
        return Labelled(image, record.boxes[~record.difficult] / (size * 2), record.labels[~record.difficult]), size

    def pixels(self, index: int, record: Record) -> tuple[Array, tuple[int, int]]:
        """The array that augmentation starts from, and the image's width and height on disk."""
        if self._cache and (cached := self._cache.get(index)):
            return cached
        image, size, _ = decode(record.path.read_bytes(), record.path, self.pipeline.least_side)
        if self._cache and self.pipeline.mosaic:
            self._cache.put(index, image := self.pipeline.mosaic.prepare(image), size)
        return image, size


class ImageCache:
    """Square images in memory that forked workers share. Pages are taken only as they are filled."""

    def __init__(self, images: int, side: int, max_bytes: float) -> None:
        self._arguments = images, side, max_bytes
        slot = np.dtype([("image", np.uint8, (side, side, 3)), ("size", np.int32, 2)], align=True)
        count = min(images, int(max_bytes // slot.itemsize))
        self._slots = np.frombuffer(mmap.mmap(-1, max(1, count * slot.itemsize)), slot, count)

    def get(self, index: int) -> tuple[Array, tuple[int, int]] | None:
        if index < len(self._slots) and all(size := tuple(self._slots["size"][index].tolist())):
            return self._slots["image"][index], size
        return None

    def put(self, index: int, image: Array, size: tuple[int, int]) -> None:
        if index < len(self._slots):
            self._slots["image"][index] = image
            self._slots["size"][index] = size  # last, since it marks the slot as whole

    def __reduce__(self) -> tuple[Any, ...]:
        """A spawned worker gets an empty cache of its own."""
        return ImageCache, self._arguments
