"""The types that travel between the parts.

Boxes are always continuous, zero-based corners (x0, y0, x1, y1). Each type says whether in pixels or in fractions.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from torch import Tensor

Array = NDArray[Any]
APProtocol = Literal["voc07", "voc12", "coco"]

NO_OBJECT = -1
"""The label of a padding row in a `Batch`."""


@dataclass(frozen=True, slots=True)
class Record:
    """One labelled image, without its pixels."""

    path: Path
    boxes: Array  # (objects, 4) in pixels; empty where the label is for the whole image
    labels: Array  # (objects,) class indices, or (1,) for the whole image
    difficult: Array = None  # type: ignore[assignment]  # (objects,) neither trained on nor scored; left out, none is
    size: tuple[int, int] | None = None  # width and height, where they are known
    name: str | None = None  # where the file's own isn't unique in the set

    def __post_init__(self) -> None:
        """A user's own source may give plain lists."""
        labels = np.asarray(self.labels, np.int64)
        boxes = np.asarray(self.boxes, np.float64)
        for name, value in (
            ("path", self.path if isinstance(self.path, Path) else Path(self.path)),
            ("boxes", boxes if boxes.ndim == 2 else boxes.reshape(-1, 4)),
            ("labels", labels),
            ("difficult", np.zeros(len(labels), bool) if self.difficult is None else np.asarray(self.difficult, bool)),
        ):
            object.__setattr__(self, name, value)

    @property
    def id(self) -> str:
        return self.name or self.path.stem


@dataclass(frozen=True)
class Split:
    """A named list of records, whose labels index `classes`."""

    dataset: str  # such as VOC2007
    name: str  # such as test
    classes: tuple[str, ...]
    records: list[Record]
    protocol: APProtocol = "voc12"  # the usual way to score it
    is_labelled: bool = True  # VOC2012's test split is not
    remark: str = ""  # what anyone who reads a score on it must know

    @property
    def title(self) -> str:
        return f"{self.dataset} {self.name}" + (f" ({self.remark})" if self.remark else "")

    def __str__(self) -> str:
        return f"{self.title}, {len(self.records):,} images"


class Batch(NamedTuple):
    images: Tensor  # (N, side, side, 3) RGB uint8; with cached features, a list of (N, rows, columns, channels) maps
    boxes: Tensor  # (N, M, 4) in fractions of the image
    labels: Tensor  # (N, M), padded with NO_OBJECT
    sizes: Tensor  # (N, 2) width and height before resizing
    indices: Tensor  # (N,) each image's index in its split
