"""The loss of a dense head whose classes compete with each other and with the background."""

from dataclasses import dataclass

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

from yolov1.core.boxes import giou
from yolov1.models import dense
from yolov1.models.losses.assignment import assign


@dataclass(frozen=True)
class SoftmaxLoss:
    """Cross-entropy with soft targets, on the cells that have objects and the hardest of the rest, as in SSD."""

    sides: tuple[int, ...]  # of the head's grids
    cells_per_object: PositiveInt = 8
    negatives_per_positive: PositiveInt = 3
    box_weight: NonNegativeFloat = 2
    coding = "softmax"

    def __call__(self, output: Tensor, boxes: Tensor, labels: Tensor) -> dict[str, Tensor]:
        """output: (N, K, 4 + C). boxes: (N, M, 4) corners in fractions of the image. labels: (N, M), padded."""
        cells = dense.cells_of(self.sides, output.device)
        predicted, logits = dense.split(output, cells)
        log_scores = dense.with_background(logits).log_softmax(-1)
        pairs = assign(predicted, log_scores.detach().exp(), cells, boxes, labels, self.cells_per_object)

        own, background = pairs.image, -log_scores[..., -1]
        positives = torch.lerp(background[own, pairs.cell], -log_scores[own, pairs.cell, pairs.label], pairs.quality)
        others = background.index_put((own, pairs.cell), background.new_zeros(())).flatten()
        negatives = others.topk(min(len(others), self.negatives_per_positive * max(len(output), len(own)))).values
        box_error = (1 - giou(predicted[own, pairs.cell], pairs.box)) * pairs.quality
        total = pairs.quality.sum().clamp(min=1)
        return {"class": (positives.sum() + negatives.sum()) / total, "box": self.box_weight * box_error.sum() / total}
