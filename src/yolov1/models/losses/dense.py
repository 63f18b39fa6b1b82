"""The losses of the dense heads. Each setting is one step away from the paper's loss, and can be turned back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated, Literal

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor

from yolov1.core.boxes import giou
from yolov1.models import dense
from yolov1.models.losses.assignment import Pairs, assign


@dataclass(frozen=True)
class AssignedLoss(ABC):
    """A loss that assigns cells to objects, and has them learn their boxes. A subclass says how classes are scored."""

    sides: tuple[int, ...]  # of the head's grids
    cells_per_object: PositiveInt | None = 8  # None: the cell that holds its centre, as in the paper
    box: Literal["giou", "squared_error"] = "giou"
    box_weight: NonNegativeFloat = 2.0
    even_boxes: bool = False  # else an object with few cells, or a poor box so far, is hardly learnt
    box_cells: Literal["assigned", "inside"] = "assigned"  # that learn an object's box

    @abstractmethod
    def scores(self, logits: Tensor) -> Tensor:
        """(N, K, C) -> (N, K, C)"""

    @abstractmethod
    def class_error(self, logits: Tensor, pairs: Pairs) -> Tensor:
        """The sum over the batch. logits: (N, K, C)."""

    def __call__(self, output: Tensor, boxes: Tensor, labels: Tensor) -> dict[str, Tensor]:
        """Train on the sum of the terms.

        output: (N, K, 4 + C). boxes: (N, M, 4) corners in fractions of the image. labels: (N, M), padded.
        """
        cells = dense.cells_of(self.sides, output.device)
        predicted, logits = dense.split(output, cells)
        scores = self.scores(logits.detach())
        pairs = assign(predicted, scores, cells, boxes, labels, self.cells_per_object)
        class_error = self.class_error(logits, pairs) / pairs.quality.sum().clamp(min=1)

        if self.box_cells == "inside":
            # A cell that has no box to learn still scores, and its stray box then escapes suppression.
            pairs = assign(predicted, scores, cells, boxes, labels, len(cells.centre))
            weights = pairs.per_object(scores[pairs.image, pairs.cell, pairs.label] + 1e-6)
        else:
            weights = pairs.per_object(torch.ones_like(pairs.quality)) if self.even_boxes else pairs.quality
        chosen = predicted[pairs.image, pairs.cell]
        if self.box == "giou":
            box_error = 1 - giou(chosen, pairs.box)
        else:
            size = cells.size[pairs.cell]
            box_error = (_as_in_paper(chosen, size) - _as_in_paper(pairs.box, size)).square().sum(-1)

        return {"class": class_error, "box": self.box_weight * (box_error * weights).sum() / weights.sum().clamp(min=1)}


@dataclass(frozen=True)
class DenseLoss(AssignedLoss):
    """Quality focal loss (Li et al., 2020): scores that are nearly right, as most background is, hardly count."""

    gamma: Literal[0] | Annotated[float, Field(ge=1)] = 2.0  # 0: plain cross-entropy. Under 1, gradients are infinite
    coding = "dense"

    def scores(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()

    def class_error(self, logits: Tensor, pairs: Pairs) -> Tensor:
        target = torch.zeros_like(logits).index_put((pairs.image, pairs.cell, pairs.label), pairs.quality)
        error = torch.nn.functional.binary_cross_entropy_with_logits(logits, target, reduction="none")
        return (error * (self.scores(logits) - target).abs() ** self.gamma).sum()


@dataclass(frozen=True)
class SoftmaxLoss(AssignedLoss):
    """Cross-entropy with soft targets, on the cells that have objects and the hardest of the rest, as in SSD."""

    negatives_per_positive: PositiveInt = 3
    coding = "softmax"

    def scores(self, logits: Tensor) -> Tensor:
        return dense.softmax_scores(logits)

    def class_error(self, logits: Tensor, pairs: Pairs) -> Tensor:
        errors = -dense.with_background(logits).log_softmax(-1)
        own, background = (pairs.image, pairs.cell), errors[..., -1]
        positives = torch.lerp(background[own], errors[*own, pairs.label], pairs.quality)
        others = background.index_put(own, background.new_zeros(())).flatten()
        count = self.negatives_per_positive * max(len(logits), len(positives))
        return positives.sum() + others.topk(min(len(others), count)).values.sum()


def _as_in_paper(boxes: Tensor, cell_size: Tensor) -> Tensor:
    """(P, 4) corners -> (P, 4): the centre in cells, and the roots of width and height."""
    centre, size = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    return torch.cat([centre / cell_size, size.clamp(min=1e-6).sqrt()], dim=-1)
