"""The S x S grid of the paper's section 2: true boxes onto it, and predictions off it.

A cell holds B times (x, y, sqrt w, sqrt h, confidence), then C class probabilities. x and y place the box's centre
within the cell; w and h are fractions of the image. The network predicts the roots itself, so no root is ever
taken of a prediction.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from yolov1.core.structures import NO_OBJECT


class Predictions(NamedTuple):
    centre: Tensor  # (N, S, S, B, 2)
    root_size: Tensor  # (N, S, S, B, 2)
    confidence: Tensor  # (N, S, S, B)
    classes: Tensor  # (N, S, S, C)


class Targets(NamedTuple):
    """Each cell's object. In a cell without one, only `has_object` means anything."""

    has_object: Tensor  # (N, S, S) bool
    centre: Tensor  # (N, S, S, 2)
    size: Tensor  # (N, S, S, 2)
    label: Tensor  # (N, S, S)


def split(output: Tensor, boxes_per_cell: int) -> Predictions:
    """Name the parts of a head's (N, S, S, B * 5 + C) output."""
    boxes = output[..., : boxes_per_cell * 5].unflatten(-1, (boxes_per_cell, 5))
    return Predictions(boxes[..., 0:2], boxes[..., 2:4], boxes[..., 4], output[..., boxes_per_cell * 5 :])


def corners(centre: Tensor, size: Tensor) -> Tensor:
    """(..., 2) and (..., 2) -> (..., 4) corners."""
    return torch.cat([centre - size / 2, centre + size / 2], dim=-1)


def encode(boxes: Tensor, labels: Tensor, side: int) -> Targets:
    """Give each cell the first object whose centre falls in it.

    boxes: (N, M, 4) corners in fractions of the image, M >= 1. labels: (N, M), padded with NO_OBJECT.
    """
    images, slots = labels.shape
    centre = (boxes[..., :2] + boxes[..., 2:]) / 2 * side
    cell = centre.floor().clamp(0, side - 1)  # a centre on the far edge belongs to the last cell
    cell_index = (cell[..., 1] * side + cell[..., 0]).long()

    slot = torch.arange(slots, device=labels.device).expand(images, slots).masked_fill(labels == NO_OBJECT, slots)
    first = slot.new_full((images, side * side), slots).scatter_reduce(1, cell_index, slot, "amin")
    first = first.view(images, side, side)
    chosen = torch.arange(images, device=labels.device).view(-1, 1, 1), first.clamp(max=slots - 1)
    return Targets(first < slots, (centre - cell)[chosen], (boxes[..., 2:] - boxes[..., :2])[chosen], labels[chosen])


def decode(output: Tensor, boxes_per_cell: int) -> tuple[Tensor, Tensor]:
    """(N, S, S, B * 5 + C) -> (N, S * S * B, 4) corners in fractions of the image, and (N, S * S * B, C) scores."""
    predicted = split(output, boxes_per_cell)
    side = output.shape[1]
    steps = torch.arange(side, device=output.device)
    cell = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), dim=-1).unsqueeze(2)
    boxes = corners((cell + predicted.centre) / side, predicted.root_size.square())
    scores = predicted.confidence.unsqueeze(-1) * predicted.classes.unsqueeze(-2)  # equation 1
    return boxes.flatten(1, 3), scores.flatten(1, 3)
