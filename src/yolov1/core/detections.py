"""What a detector found in one picture."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from yolov1.core.decoding import pixels_of, read_image
from yolov1.core.drawing import draw_boxes
from yolov1.core.errors import UserError
from yolov1.core.structures import Array

Picture = str | Path | Image.Image | Array


@dataclass
class Origin:
    """Where a picture came from."""

    source: str  # a file's path, or a camera's or stream's name
    frame: int | None = None  # in a video
    pixels: Array | None = field(default=None, repr=False)  # a frame's, until its stream moves on


@dataclass(slots=True)
class Detections:
    """The objects in one picture, best first."""

    boxes: Array  # (K, 4) corners in pixels of the upright picture
    scores: Array  # (K,)
    labels: Array  # (K,) indices into `classes`
    classes: tuple[str, ...]
    ids: Array | None = None  # (K,) the same for one object in all of a video's frames, if it is tracked
    origin: Origin | None = None  # None for an array or a PIL image

    @property
    def names(self) -> list[str]:
        """The class name of each box."""
        return [self.classes[label] for label in self.labels]

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, which: Any) -> Detections:
        """The detections that a mask, a slice, an index or a list of indices picks."""
        if isinstance(which, bool):
            raise UserError('`names` is a list. For a mask, write [name == "dog" for name in found.names].')
        rows = np.atleast_1d(np.arange(len(self))[which])
        ids = None if self.ids is None else self.ids[rows]
        return replace(self, boxes=self.boxes[rows], scores=self.scores[rows], labels=self.labels[rows], ids=ids)

    def draw(self, picture: Picture | None = None, with_scores: bool = True) -> Array:
        """A copy of the picture with the boxes on it, as (height, width, 3) uint8: RGB, or in an array's own order.

        The picture may be left out if it is a file, or the frame that a stream is at.
        """
        if picture is None and self.origin:
            picture = self.origin.source if self.origin.frame is None else self.origin.pixels
        if picture is None:
            raise UserError("These detections don't hold their picture any more, or never did. Pass it: draw(picture).")
        ids = [""] * len(self) if self.ids is None else [f" #{each}" for each in self.ids]
        captions = [
            f"{name}{id_}" + f" {score:.2f}" * with_scores
            for name, id_, score in zip(self.names, ids, self.scores, strict=True)
        ]
        return draw_boxes(as_pixels(picture), self.boxes, self.labels, captions)

    def as_json(self) -> list[dict[str, Any]]:
        columns = self.names, self.scores.astype(float).round(6).tolist(), self.boxes.astype(float).round(2).tolist()
        rows = [{"label": name, "score": score, "box": box} for name, score, box in zip(*columns, strict=True)]
        return (
            rows if self.ids is None else [row | {"id": id_} for row, id_ in zip(rows, self.ids.tolist(), strict=True)]
        )


def as_pixels(picture: object) -> Array:
    """A picture of any kind as (height, width, 3) uint8."""
    if isinstance(picture, str | Path):
        return read_image(Path(picture))
    if isinstance(picture, Image.Image):
        picture = pixels_of(picture)
    if not isinstance(picture, np.ndarray):
        raise UserError(f"A picture is a path, a PIL image or an array, not a {type(picture).__name__}.")
    if picture.dtype != np.uint8 or picture.shape[2:] != (3,) or not picture.size:
        raise UserError(f"An image array must be (height, width, 3) uint8, not {picture.shape} {picture.dtype}.")
    return picture
