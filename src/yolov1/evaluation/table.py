"""All the detections of a split as columns, which is the form that scoring works on."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from yolov1.core.detections import Detections
from yolov1.core.structures import Array, Split

COLUMNS = 7


@dataclass(frozen=True)
class DetectionTable:
    rows: Array  # (K, 7): the image's index in the split, label, score, and corners in pixels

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

    def relabelled(self, new_labels: Sequence[int | None]) -> DetectionTable:
        """The table with each label replaced by its entry in `new_labels`. Detections with None are dropped."""
        labels = np.array([-1 if label is None else label for label in new_labels])[self.labels]
        return DetectionTable(np.column_stack([self.rows[:, 0], labels, self.rows[:, 2:]])[labels >= 0])

    def ranked(self) -> DetectionTable:
        """The table in descending score. Equal scores keep their order."""
        return DetectionTable(self.rows[np.argsort(-self.scores, kind="stable")])

    def within(self, split: Split, indices: Array) -> tuple[DetectionTable, Split]:
        """The table and the split for only the images at these ascending indices of the split."""
        rows = self.rows[np.isin(self.images, indices)]
        rows[:, 0] = np.searchsorted(indices, rows[:, 0])
        return DetectionTable(rows), replace(split, records=[split.records[index] for index in indices])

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
