"""Geometry on boxes given as continuous corners (x0, y0, x1, y1), for NumPy arrays and tensors alike."""

from typing import TYPE_CHECKING, TypeVar

from yolov1.structures import Array

if TYPE_CHECKING:
    from torch import Tensor

Boxes = TypeVar("Boxes", Array, "Tensor")


def area(boxes: Boxes) -> Boxes:
    """(..., 4) -> (...)."""
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def iou(first: Boxes, second: Boxes) -> Boxes:
    """Intersection over union of (..., 4) and (..., 4), which broadcast, -> (...). Two empty boxes give 0."""
    # `clip` is the spelling of an element-wise maximum and minimum that both libraries share.
    top_left = first[..., :2].clip(min=second[..., :2])
    bottom_right = first[..., 2:].clip(max=second[..., 2:])
    sides = (bottom_right - top_left).clip(min=0)
    intersection = sides[..., 0] * sides[..., 1]
    return intersection / (area(first) + area(second) - intersection).clip(min=1e-12)
