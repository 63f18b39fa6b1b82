"""Samples that are a frozen backbone's cached features, not pixels."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from yolov1.core.structures import Record, Split
from yolov1.data.dataset import DetectionDataset
from yolov1.data.transforms.feature_maps import FeaturePipeline
from yolov1.data.transforms.pipeline import Pipeline

TOUCH_ONE_IN = 256  # images


def entry_dtype(shapes: Sequence[tuple[int, ...]]) -> np.dtype[Any]:
    """The layout of an image's file: its width and height, and a map for each of the (channels, side) `shapes`."""
    maps = [(str(index), np.float16, (side, side, channels)) for index, (channels, side) in enumerate(shapes)]
    return np.dtype([("size", np.int32, 2), *maps])


class FeatureDataset(DetectionDataset):
    """Its `image` is a list of (side, side, channels) float16 maps. `names` are the records' files in `folder`."""

    def __init__(
        self,
        split: Split,
        pipeline: FeaturePipeline | None,
        folder: Path,
        names: list[str],
        shapes: Sequence[tuple[int, ...]],
    ) -> None:
        super().__init__(split, Pipeline(()))
        self.transform = pipeline or FeaturePipeline()
        self._folder, self._names, self._dtype = folder, np.array(names), entry_dtype(shapes)

    def pixels(self, index: int, record: Record) -> tuple[Any, tuple[int, int]]:
        if index % TOUCH_ONE_IN == 0:
            with suppress(OSError):
                self._folder.touch()  # which keeps other jobs from deleting it
        entry = np.memmap(self._folder / self._names[index], self._dtype, "r")
        width, height = entry["size"][0].tolist()
        return [entry[name][0] for name in (self._dtype.names or ())[1:]], (width, height)
