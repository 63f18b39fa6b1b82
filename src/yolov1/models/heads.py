"""From feature maps to predictions. A detector's head also knows how to decode them."""

from collections import OrderedDict

import torch
from torch import Tensor, nn

from yolov1.errors import UserError
from yolov1.models import dense, grid
from yolov1.models.layers import Shape, build_layers
from yolov1.models.tables import connected_head_table
from yolov1.rows import Connected, Conv
from yolov1.spec import BaselineHead, ClassifierHead, ConvolutionalHead, DenseHead, ModelSpec

INITIAL_LOGIT = -4.6  # a score of 0.01: nearly every cell is background, and starting at 0.5 swamps the first steps


class MapToGrid(nn.Module):
    """(N, depth, rows, columns) -> (N, S, S, depth), resampled if the feature map is not S x S."""

    def __init__(self, grid_size: int) -> None:
        super().__init__()
        self.grid_size = grid_size

    def forward(self, cells: Tensor) -> Tensor:
        if cells.shape[-1] != self.grid_size:
            cells = nn.functional.interpolate(cells, self.grid_size, mode="bilinear")
        return cells.permute(0, 2, 3, 1)


class FinestMapHead(nn.Sequential):
    def forward(self, maps: list[Tensor]) -> Tensor:
        return super().forward(maps[0])


class GridPredictor(FinestMapHead):
    """Gives (N, S, S, B * 5 + C), laid out as `grid.split` reads it."""

    def __init__(self, layers: nn.Sequential, to_grid: nn.Module, boxes_per_cell: int) -> None:
        super().__init__(OrderedDict(layers.named_children(), grid=to_grid))
        self.boxes_per_cell = boxes_per_cell

    def decode(self, output: Tensor) -> tuple[Tensor, Tensor]:
        return grid.decode(output, self.boxes_per_cell)

    def describe_cells(self, output: Tensor) -> tuple[Tensor, Tensor]:
        """(N, K): each box's confidence. (N, S, S): each cell's likeliest class."""
        predicted = grid.split(output, self.boxes_per_cell)
        return predicted.confidence.flatten(1), predicted.classes.argmax(-1)


class DensePredictor(nn.Module):
    """Gives (N, K, 4 + C), laid out as `dense.split` reads it. All the grids share its one layer."""

    def __init__(self, shapes: list[Shape], class_count: int) -> None:
        super().__init__()
        self.sides = tuple(shape.side for shape in shapes)
        self.weight = nn.Parameter(0.01 * torch.randn(4 + class_count, shapes[0].channels, 1, 1))
        self.bias = nn.Parameter(torch.tensor([0.0] * 4 + [INITIAL_LOGIT] * class_count))

    def forward(self, maps: list[Tensor]) -> Tensor:
        outputs = [torch.conv2d(features, self.weight, self.bias) for features in maps]
        return torch.cat([output.permute(0, 2, 3, 1).flatten(1, 2) for output in outputs], dim=1)

    def decode(self, output: Tensor) -> tuple[Tensor, Tensor]:
        boxes, logits = dense.split(output, dense.cells_of(self.sides, output.device))
        return boxes, logits.sigmoid()

    def describe_cells(self, output: Tensor) -> tuple[Tensor, Tensor]:
        """(N, K): each box's best score. (N, S, S): the likeliest class of each cell of the finest grid."""
        best, side = self.decode(output)[1].max(-1), self.sides[0]
        return best.values, best.indices[:, : side * side].view(-1, side, side)


def build_head(spec: ModelSpec, shapes: list[Shape]) -> nn.Module:
    """A classifier's head gives (N, C)."""
    side, depth = spec.grid_size, spec.boxes_per_cell * 5 + len(spec.classes)
    if isinstance(spec.head, ClassifierHead):
        logits, _ = build_layers([Connected(len(spec.classes), linear=True)], Shape(shapes[0].channels, 1), False)
        return FinestMapHead(nn.AdaptiveAvgPool2d(1), logits)
    if isinstance(spec.head, BaselineHead):
        from yolov1.models.baselines import Baseline  # torchvision is slow to import

        return Baseline(spec, shapes)
    if isinstance(spec.head, DenseHead):
        return DensePredictor(shapes, len(spec.classes))
    if len(shapes) > 1:
        raise UserError("Only model/head=dense predicts on several grids. Give one stride in model.neck.strides.")
    if isinstance(spec.head, ConvolutionalHead):
        layers, _ = build_layers([Conv(1, depth, linear=True)], shapes[0], False)
        return GridPredictor(layers, MapToGrid(side), spec.boxes_per_cell)
    layers, _ = build_layers(connected_head_table(spec.head, side * side * depth), shapes[0], False)
    return GridPredictor(layers, nn.Unflatten(1, (side, side, depth)), spec.boxes_per_cell)
