"""All the detections of a split as columns, which is the form that scoring works on."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from yolov1.structures import Array, Detections, Split

COLUMNS = 7


@dataclass(frozen=True)
class DetectionTable:
    rows: Array  # (K, 7): the image's place in the split, label, score, and corners in pixels

    @classmethod
    def of(cls, images: Iterable[int], found: Iterable[Detections]) -> DetectionTable:
        blocks = [
            np.column_stack([np.full(len(detections), image), detections.labels, detections.scores, detections.boxes])
            for image, detections in zip(images, found, strict=True)
        ]
        return cls(np.concatenate([np.empty((0, COLUMNS)), *blocks]))

    @classmethod
    def from_flat(cls, values: ArrayLike) -> DetectionTable:
        return cls(np.array(values, np.float64).reshape(-1, COLUMNS))

    def relabelled(self, old: Sequence[str], new: Sequence[str]) -> DetectionTable:
        """Labels matched by class name. Detections of a class that `new` lacks are dropped."""
        labels = np.array([new.index(name) if name in new else -1 for name in old])[self.labels]
        return DetectionTable(np.column_stack([self.rows[:, 0], labels, self.rows[:, 2:]])[labels >= 0])

    def ranked(self) -> DetectionTable:
        """In descending score. Equal scores keep their order."""
        return DetectionTable(self.rows[np.argsort(-self.scores, kind="stable")])

    def within(self, split: Split, places: Array) -> tuple[DetectionTable, Split]:
        """For only the images at these ascending places of the split."""
        rows = self.rows[np.isin(self.images, places)]
        rows[:, 0] = np.searchsorted(places, rows[:, 0])
        return DetectionTable(rows), replace(split, records=[split.records[place] for place in places])

    @property
    def images(self) -> Array:
        return self.rows[:, 0].astype(int)

    @property
    def labels(self) -> Array:
        return self.rows[:, 1].astype(int)

    @property
    def scores(self) -> Array:
        return self.rows[:, 2]

    @property
    def boxes(self) -> Array:
        return self.rows[:, 3:]
