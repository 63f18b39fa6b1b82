"""Label assignment: which cells of a dense head learn which object."""

from typing import NamedTuple

import torch
from torch import Tensor

from yolov1.core.boxes import iou
from yolov1.core.structures import NO_OBJECT
from yolov1.models.dense import Cells

# Of a cell's score and IoU in its fitness for an object, as in task-aligned assignment (Feng et al., 2021).
SCORE_POWER, IOU_POWER = 0.5, 4


class Pairs(NamedTuple):
    """P cells, each with its one object."""

    image: Tensor  # (P,)
    cell: Tensor  # (P,)
    owner: Tensor  # (P,) the object's number in the batch
    box: Tensor  # (P, 4) corners in fractions of the image
    label: Tensor  # (P,)
    quality: Tensor  # (P,) the score to learn: the object's best IoU for its fittest cell, and less for the others

    def per_object(self, weights: Tensor) -> Tensor:
        """(P,) weights, scaled so that each object's add up to 1."""
        group = (self.owner.diff(prepend=self.owner[:1]) > 0).cumsum(0)  # as `unique` gives, without a GPU's wait
        return weights / torch.zeros_like(weights).index_add(0, group, weights)[group]


@torch.no_grad()
def assign(predicted: Tensor, scores: Tensor, cells: Cells, boxes: Tensor, labels: Tensor, count: int | None) -> Pairs:
    """Give each object the `count` cells inside it that predict it best; with None, the one that holds its centre.

    predicted: (N, K, 4) and boxes: (N, M, 4), corners in fractions of the image. scores: (N, K, C).
    labels: (N, M), padded with NO_OBJECT.
    """
    # A GPU has to wait here, but padding every image to the most crowded one would multiply the work below.
    image, slot = (labels != NO_OBJECT).nonzero(as_tuple=True)
    box, label = boxes[image, slot], labels[image, slot]

    overlap = iou(predicted[image], box.unsqueeze(1))
    if count is None:
        cell = _cell_holding_centre(box, cells).unsqueeze(1)
        fitness = torch.ones_like(cell, dtype=overlap.dtype)
    else:
        x, y = cells.centre.T
        left, top, right, bottom = box.T.unsqueeze(-1)
        inside = (left < x) & (x < right) & (top < y) & (y < bottom)
        inside.scatter_(1, _cell_holding_centre(box, cells).unsqueeze(1), True)  # an object can be smaller than a cell
        fitness = scores[image, :, label] ** SCORE_POWER * overlap**IOU_POWER
        fitness, cell = torch.where(inside, fitness, -1).topk(min(count, len(x)))
    overlap = overlap.gather(1, cell).masked_fill(fitness < 0, -1)

    # A cell that several objects want goes to the one that it overlaps most.
    flat_index = image.unsqueeze(1) * len(cells.centre) + cell
    best = overlap.new_zeros(predicted.shape[:2].numel()).scatter_reduce(
        0, flat_index.flatten(), overlap.flatten(), "amax"
    )
    won = overlap == best[flat_index]
    fitness, overlap = fitness * won, overlap * won
    quality = fitness / fitness.amax(1, keepdim=True).clamp(min=1e-30) * overlap.amax(1, keepdim=True)
    owner, rank = won.nonzero(as_tuple=True)  # the second wait; indexing by the mask would wait each time
    return Pairs(image[owner], cell[owner, rank], owner, box[owner], label[owner], quality[owner, rank])


def _cell_holding_centre(box: Tensor, cells: Cells) -> Tensor:
    """(T, 4) corners -> (T,) indices of cells on the finest grid, which comes first."""
    side = (1 / cells.size[0]).round()
    column, row = ((box[:, :2] + box[:, 2:]) / 2 * side).floor().clamp(min=0).minimum(side - 1).T
    return (row * side + column).long()
