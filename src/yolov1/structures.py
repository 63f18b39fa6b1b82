"""The types that travel between the parts.

Boxes are always continuous, zero-based corners (x0, y0, x1, y1). Each type says whether in pixels or in fractions.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from numpy.typing import NDArray

if TYPE_CHECKING:
    from torch import Tensor

Array = NDArray[Any]

NO_OBJECT = -1
"""The label of a padding row in a `Batch`."""


@dataclass(frozen=True, slots=True)
class Record:
    """One labelled image, without its pixels."""

    path: Path
    boxes: Array  # (objects, 4) in pixels; empty where the label is for the whole image
    labels: Array  # (objects,) class indices, or (1,) for the whole image
    difficult: Array  # (objects,) neither trained on nor counted in scoring
    size: tuple[int, int] | None = None  # width and height, where they are known
    name: str | None = None  # where the file's own isn't unique in the set

    @property
    def id(self) -> str:
        return self.name or self.path.stem


@dataclass(frozen=True)
class Split:
    """A named list of records, whose labels index `classes`."""

    name: str
    classes: tuple[str, ...]
    records: list[Record]
    is_labelled: bool = True  # VOC2012's test split is not


class Batch(NamedTuple):
    images: Tensor  # (N, side, side, 3) RGB uint8
    boxes: Tensor  # (N, M, 4) in fractions of the image
    labels: Tensor  # (N, M), padded with NO_OBJECT
    sizes: Tensor  # (N, 2) width and height before resizing
    places: Tensor  # (N,) where in the split each image is


@dataclass(frozen=True, slots=True)
class Detections:
    """What was found in one image, best first."""

    boxes: Array  # (K, 4) in pixels of the upright image
    scores: Array  # (K,)
    labels: Array  # (K,) indices into `classes`
    classes: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        """The class name of each box."""
        return [self.classes[label] for label in self.labels]

    def above(self, score: float) -> Detections:
        keep = self.scores > score
        return Detections(self.boxes[keep], self.scores[keep], self.labels[keep], self.classes)

    def as_json(self) -> list[dict[str, Any]]:
        columns = self.names, self.scores.astype(float).round(6).tolist(), self.boxes.astype(float).round(2).tolist()
        return [{"label": name, "score": score, "box": box} for name, score, box in zip(*columns, strict=True)]

    def __len__(self) -> int:
        return len(self.scores)
