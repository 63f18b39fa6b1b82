"""Our coding of boxes, in place of the paper's in `grid.py`.

The cells of one or more grids stand in one list, finest grid first. A cell holds the distances from its centre to
the left, top, right and bottom edges of one box, then a logit for each class. No confidence is needed beside those.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

REACH = 4  # cells for each unit of output, so that outputs near 1 can describe large objects


class Cells(NamedTuple):
    """The centres and sizes of cells, in fractions of the image."""

    centre: Tensor  # (K, 2)
    size: Tensor  # (K, 1)


def cells_of(sides: Sequence[int], device: torch.device) -> Cells:
    """The cells of square grids with these sides, row by row."""
    centres, sizes = [], []
    for side in sides:
        steps = (torch.arange(side, device=device) + 0.5) / side
        centres.append(torch.stack(torch.meshgrid(steps, steps, indexing="xy"), dim=-1).flatten(0, 1))
        sizes.append(torch.full((side * side, 1), 1 / side, device=device))
    return Cells(torch.cat(centres), torch.cat(sizes))


def split(output: Tensor, cells: Cells) -> tuple[Tensor, Tensor]:
    """(N, K, 4 + C) -> (N, K, 4) corners in fractions of the image, and (N, K, C) logits."""
    distances = torch.nn.functional.softplus(output[..., :4]) * (REACH * cells.size)
    return torch.cat([cells.centre - distances[..., :2], cells.centre + distances[..., 2:]], dim=-1), output[..., 4:]


def with_background(logits: Tensor) -> Tensor:
    """(..., C) -> (..., C + 1), with a last logit of 0 for the background."""
    return torch.nn.functional.pad(logits, (0, 1))


def softmax_scores(logits: Tensor) -> Tensor:
    """(..., C) -> (..., C) scores of classes that compete with each other and with the background."""
    return with_background(logits).softmax(-1)[..., :-1]
