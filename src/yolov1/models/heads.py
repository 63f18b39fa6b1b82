"""Our heads: from feature maps to predictions. A detector's head also decodes its predictions into boxes and scores.

A head's `coding` names the layout of its output, and a loss with another `coding` is refused.
"""

from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from yolov1.core.errors import UserError
from yolov1.core.layer_specs import Connected, Conv, Dropout, Layer, Local
from yolov1.core.spec import Probability
from yolov1.models import dense, grid
from yolov1.models.layers import Shape, build_layers

INITIAL_LOGIT = -4.6  # a score of 0.01: nearly every cell is background, and starting at 0.5 swamps the first steps


class GridHead(nn.Sequential):
    """A head that gives the paper's (N, S, S, B * 5 + C), laid out as `grid.split` reads it."""

    coding = "grid"

    def __init__(self, in_shapes: Sequence[Shape], table: list[Layer], to_grid: nn.Module, boxes_per_cell: int) -> None:
        if len(in_shapes) > 1:
            raise UserError("Only model/head=dense predicts on several grids. Give one stride in model.neck.strides.")
        super().__init__(OrderedDict(build_layers(table, in_shapes[0], False)[0].named_children(), grid=to_grid))
        self.boxes_per_cell = boxes_per_cell

    def forward(self, maps: list[Tensor]) -> Tensor:
        return super().forward(maps[0])

    def decode(self, output: Tensor) -> tuple[Tensor, Tensor]:
        return grid.decode(output, self.boxes_per_cell)

    def describe_cells(self, output: Tensor) -> tuple[Tensor, Tensor]:
        """(N, K): each box's confidence. (N, S, S): each cell's likeliest class."""
        predicted = grid.split(output, self.boxes_per_cell)
        return predicted.confidence.flatten(1), predicted.classes.argmax(-1)


class TableHead(GridHead):
    """Any hidden `layers`, as a darknet .cfg gives them, and then a fully connected layer for the whole grid."""

    def __init__(
        self,
        in_shapes: Sequence[Shape],
        num_classes: int,
        grid_size: int,
        boxes_per_cell: int,
        layers: tuple[Layer, ...],
    ) -> None:
        cells = (grid_size, grid_size, boxes_per_cell * 5 + num_classes)
        table = [*layers, Connected(grid_size**2 * cells[2], linear=True)]
        super().__init__(in_shapes, table, nn.Unflatten(1, cells), boxes_per_cell)


class FullyConnectedHead(TableHead):
    """The paper's head. Fast YOLO has a narrow linear `bottleneck` first."""

    def __init__(self, width: PositiveInt, dropout: Probability, bottleneck: PositiveInt | None, **sizes: Any) -> None:
        first = [Connected(bottleneck, linear=True)] if bottleneck else []
        super().__init__(layers=(*first, Connected(width), Dropout(dropout)), **sizes)


class LocallyConnectedHead(TableHead):
    """The head of darknet's released yolov1.cfg."""

    def __init__(self, width: PositiveInt, dropout: Probability, **sizes: Any) -> None:
        super().__init__(layers=(Local(width), Dropout(dropout)), **sizes)


class ConvolutionalHead(GridHead):
    """A 1x1 convolution in place of the paper's fully connected layers."""

    def __init__(self, in_shapes: Sequence[Shape], num_classes: int, grid_size: int, boxes_per_cell: int) -> None:
        table: list[Layer] = [Conv(1, boxes_per_cell * 5 + num_classes, linear=True)]
        super().__init__(in_shapes, table, MapToGrid(grid_size), boxes_per_cell)
        self.get_parameter("conv1.weight").data *= 0.1  # or the first epochs go on unlearning random boxes


class MapToGrid(nn.Module):
    """(N, depth, rows, columns) -> (N, S, S, depth), resampled if the feature map is not S x S."""

    def __init__(self, grid_size: int) -> None:
        super().__init__()
        self.grid_size = grid_size

    def forward(self, cells: Tensor) -> Tensor:
        if cells.shape[-1] != self.grid_size:
            cells = nn.functional.interpolate(cells, self.grid_size, mode="bilinear")
        return cells.permute(0, 2, 3, 1)


class DenseHead(nn.Module):
    """A head that gives (N, K, 4 + C), laid out as `dense.split` reads it. All the grids share its one layer."""

    coding = "dense"

    def __init__(self, in_shapes: Sequence[Shape], num_classes: int) -> None:
        super().__init__()
        self.sides = tuple(shape.side for shape in in_shapes)
        self.weight = nn.Parameter(0.01 * torch.randn(4 + num_classes, in_shapes[0].channels, 1, 1))
        self.bias = nn.Parameter(torch.tensor([0.0] * 4 + [INITIAL_LOGIT] * num_classes))

    def forward(self, maps: list[Tensor]) -> Tensor:
        outputs = [torch.conv2d(features, self.weight, self.bias) for features in maps]
        # With -1, the exported graph doesn't depend on the number of classes.
        cells = [
            each.permute(0, 2, 3, 1).reshape(each.shape[0], side * side, -1)
            for each, side in zip(outputs, self.sides, strict=True)
        ]
        return torch.cat(cells, dim=1)

    def decode(self, output: Tensor) -> tuple[Tensor, Tensor]:
        boxes, logits = dense.split(output, dense.cells_of(self.sides, output.device))
        return boxes, logits.sigmoid()

    def describe_cells(self, output: Tensor) -> tuple[Tensor, Tensor]:
        """(N, K): each box's best score. (N, S, S): the likeliest class of each cell of the finest grid."""
        best, side = self.decode(output)[1].max(-1), self.sides[0]
        return best.values, best.indices[:, : side * side].view(-1, side, side)


class SoftmaxHead(DenseHead):
    """A dense head whose scores are a softmax over the classes and the background."""

    coding = "softmax"

    def decode(self, output: Tensor) -> tuple[Tensor, Tensor]:
        boxes, logits = dense.split(output, dense.cells_of(self.sides, output.device))
        return boxes, dense.softmax_scores(logits)


class ClassifierHead(nn.Sequential):
    """Global average pooling and one linear layer, which give (N, C) logits."""

    coding = "classes"

    def __init__(self, in_channels: int, num_classes: int) -> None:
        logits, _ = build_layers([Connected(num_classes, linear=True)], Shape(in_channels, 1), False)
        super().__init__(nn.AdaptiveAvgPool2d(1), logits)

    def forward(self, maps: list[Tensor]) -> Tensor:
        return super().forward(maps[-1])
