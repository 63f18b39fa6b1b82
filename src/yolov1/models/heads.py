"""From a feature map to predictions."""

from torch import Tensor, nn

from yolov1.models.layers import Connected, Conv, Shape, build_layers
from yolov1.models.tables import connected_head_table
from yolov1.spec import ClassifierHead, ConvolutionalHead, ModelSpec


class MapToGrid(nn.Module):
    """(N, depth, rows, columns) -> (N, S, S, depth), resampled if the feature map is not S x S."""

    def __init__(self, grid_size: int) -> None:
        super().__init__()
        self.grid_size = grid_size

    def forward(self, cells: Tensor) -> Tensor:
        if cells.shape[-1] != self.grid_size:
            cells = nn.functional.interpolate(cells, self.grid_size, mode="bilinear")
        return cells.permute(0, 2, 3, 1)


def build_head(spec: ModelSpec, features: Shape) -> nn.Sequential:
    """A detection head gives (N, S, S, B * 5 + C), laid out as `grid.split` reads it. A classifier gives (N, C)."""
    side, depth = spec.grid_size, spec.boxes_per_cell * 5 + len(spec.classes)
    if isinstance(spec.head, ClassifierHead):
        logits, _ = build_layers([Connected(len(spec.classes), linear=True)], Shape(features.channels, 1), False)
        return nn.Sequential(nn.AdaptiveAvgPool2d(1), logits)
    if isinstance(spec.head, ConvolutionalHead):
        layers, _ = build_layers([Conv(1, depth, linear=True)], features, False)
        layers.add_module("grid", MapToGrid(side))
    else:
        layers, _ = build_layers(connected_head_table(spec.head, side * side * depth), features, False)
        layers.add_module("grid", nn.Unflatten(1, (side, side, depth)))
    return layers
