"""The paper's equation 3, with darknet's answers where the paper is silent."""

from dataclasses import dataclass

import torch
from pydantic import NonNegativeFloat
from torch import Tensor

from yolov1.core.boxes import iou
from yolov1.models import grid


@dataclass(frozen=True)
class YOLOv1Loss:
    boxes_per_cell: int
    lambda_coord: NonNegativeFloat = 5.0
    lambda_noobj: NonNegativeFloat = 0.5
    coding = "grid"

    def __call__(self, output: Tensor, boxes: Tensor, labels: Tensor) -> dict[str, Tensor]:
        """The five terms, each halved and averaged over the images. Train on their sum.

        Darknet descends half of the equation, so the paper's learning rates apply to this sum as they stand.
        output: (N, S, S, B * 5 + C). boxes: (N, M, 4) corners in fractions of the image. labels: (N, M), padded.
        """
        images, side = output.shape[:2]
        predicted = grid.split(output, self.boxes_per_cell)
        true = grid.encode(boxes, labels, side)
        overlap, is_best = _match(predicted, true)
        responsible = is_best & true.has_object.unsqueeze(-1)
        one_hot = true.label.unsqueeze(-1) == torch.arange(predicted.classes.shape[-1], device=output.device)

        centre_error = (predicted.centre - true.centre.unsqueeze(-2)).square().sum(-1)
        size_error = (predicted.root_size - true.size.sqrt().unsqueeze(-2)).square().sum(-1)
        class_error = (predicted.classes - one_hot.float()).square().sum(-1)
        terms = {
            "centre": self.lambda_coord * responsible * centre_error,
            "size": self.lambda_coord * responsible * size_error,
            "object": responsible * (predicted.confidence - overlap).square(),
            "no_object": self.lambda_noobj * ~responsible * predicted.confidence.square(),
            "class": true.has_object * class_error,
        }
        return {name: term.sum() / (2 * images) for name, term in terms.items()}


@torch.no_grad()
def _match(predicted: grid.Predictions, true: grid.Targets) -> tuple[Tensor, Tensor]:
    """Each box's IoU with its cell's object, and whether it is the cell's best box. Both are (N, S, S, B)."""
    side, boxes_per_cell = predicted.confidence.shape[-2:]
    # Both centres are measured from the same cell's corner, which doesn't change how the boxes overlap.
    centre, size = predicted.centre / side, predicted.root_size.square()
    true_centre, true_size = true.centre.unsqueeze(-2) / side, true.size.unsqueeze(-2)
    overlap = iou(grid.corners(centre, size), grid.corners(true_centre, true_size))
    distance = (centre - true_centre).square().sum(-1) + (size - true_size).square().sum(-1)
    # Where every box misses, the nearest is the best.
    best = torch.where(overlap > 0, overlap, -distance).argmax(-1, keepdim=True)
    return overlap, best == torch.arange(boxes_per_cell, device=best.device)
