"""Geometry on boxes given as continuous corners (x0, y0, x1, y1), for NumPy arrays and tensors alike."""

from typing import TYPE_CHECKING

from yolov1.core.structures import Array

if TYPE_CHECKING:
    from torch import Tensor


TINY_AREA = 1e-12


def area[Boxes: (Array, Tensor)](boxes: Boxes) -> Boxes:
    """(..., 4) -> (...)."""
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def iou[Boxes: (Array, Tensor)](first: Boxes, second: Boxes) -> Boxes:
    """Intersection over union of (..., 4) and (..., 4), which broadcast, -> (...). Two empty boxes give 0."""
    intersection, union = _intersection_and_union(first, second)
    return intersection / union


def giou[Boxes: (Array, Tensor)](first: Boxes, second: Boxes) -> Boxes:
    """Generalised IoU: the IoU, less the fraction of the box around both that neither covers."""
    intersection, union = _intersection_and_union(first, second)
    sides = first[..., 2:].clip(min=second[..., 2:]) - first[..., :2].clip(max=second[..., :2])
    return intersection / union - 1 + union / (sides[..., 0] * sides[..., 1]).clip(min=TINY_AREA)


def _intersection_and_union[Boxes: (Array, Tensor)](first: Boxes, second: Boxes) -> tuple[Boxes, Boxes]:
    # `clip` is the spelling of an element-wise maximum and minimum that both libraries share.
    width = first[..., 2].clip(max=second[..., 2]) - first[..., 0].clip(min=second[..., 0])
    height = first[..., 3].clip(max=second[..., 3]) - first[..., 1].clip(min=second[..., 1])
    intersection = width.clip(min=0) * height.clip(min=0)
    return intersection, (area(first) + area(second) - intersection).clip(min=TINY_AREA)
