"""Our necks: from a backbone's feature maps to those that a head predicts on. Lists of maps run from fine to coarse."""

import math
from collections import OrderedDict
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field, PositiveInt
from torch import Tensor, nn

from yolov1.core.layer_specs import Conv, Layer
from yolov1.models.features import level_of
from yolov1.models.layers import Shape, build_layers
from yolov1.models.tables import fpn_block_table, neck_table

Depth = Annotated[int, Field(ge=1, le=100)]


class ConvNeck(nn.Sequential):
    """The paper's neck: a 3x3 convolution for each of `strides`, on the backbone's last map."""

    def __init__(
        self, in_shapes: Sequence[Shape], batch_norm: bool, width: PositiveInt, strides: tuple[PositiveInt, ...]
    ) -> None:
        layers, _ = build_layers(neck_table(width, strides), in_shapes[-1], batch_norm)
        super().__init__(OrderedDict(layers.named_children()))

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        return [super().forward(maps[-1])]


class ResampledNeck(nn.Sequential):
    """The paper's neck for a map of any size: resampled to 2S x 2S, narrowed, and halved by the first of `depth`."""

    def __init__(
        self,
        in_channels: int,
        grid_size: int,
        batch_norm: bool,
        width: PositiveInt,
        depth: Depth,
    ) -> None:
        table = [Conv(1, width), *neck_table(width, [2] + [1] * (depth - 1))]
        layers, _ = build_layers(table, Shape(in_channels, 2 * grid_size), batch_norm)
        super().__init__(
            OrderedDict(resample=nn.Upsample(2 * grid_size, mode="bilinear"), **dict(layers.named_children()))
        )

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        return [super().forward(maps[-1])]


class ResidualNeck(nn.Module):
    """A neck for the paper's grid: narrowed, resampled to 2S x 2S, halved, and then `depth` 3x3 residual blocks."""

    def __init__(
        self, in_shapes: Sequence[Shape], grid_size: int, batch_norm: bool, width: PositiveInt, depth: Depth
    ) -> None:
        super().__init__()
        self.side = 2 * grid_size
        self.narrow, _ = build_layers([Conv(1, width)], in_shapes[-1], batch_norm)
        self.halve, shape = build_layers([Conv(3, width, 2)], Shape(width, self.side), batch_norm)
        self.blocks = ResidualBlocks([Conv(3, width)], shape, depth, batch_norm)

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        return [self.blocks(self.halve(nn.functional.interpolate(self.narrow(maps[-1]), self.side, mode="bilinear")))]


class FPN(nn.Module):
    """A feature pyramid (Lin et al., 2017): a map for each of `strides`, with the coarser maps added in.

    Each level has `depth` residual blocks, which are depthwise and then pointwise if they are `separable`.
    `pooled` adds that many coarser maps by averaging, for a backbone that has only one.
    """

    def __init__(
        self,
        in_shapes: Sequence[Shape],
        input_size: int,
        batch_norm: bool,
        width: PositiveInt,
        strides: tuple[PositiveInt, ...],
        depth: Depth,
        separable: bool,
        pooled: Annotated[int, Field(ge=0, le=5)] = 0,
    ) -> None:
        super().__init__()
        self.pooled, (channels, side) = pooled, in_shapes[-1]
        in_shapes = [*in_shapes, *(Shape(channels, math.ceil(side / 2**step)) for step in range(1, pooled + 1))]
        wanted = {level_of(stride, in_shapes, input_size, "model.neck.strides") for stride in strides}
        self.wanted = sorted(wanted) or [-1]  # without strides, the last map passes through
        coarse_to_fine = reversed(in_shapes[min(wanted, default=len(in_shapes)) :])
        block = fpn_block_table(width, separable)
        self.levels = nn.ModuleList(FPNLevel(shape, width, block, depth, batch_norm) for shape in coarse_to_fine)

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        merged, coarser = list(maps), None
        for _ in range(self.pooled):
            merged.append(nn.functional.avg_pool2d(merged[-1], 2, ceil_mode=True))
        for from_end, level in enumerate(self.levels, 1):
            coarser = merged[-from_end] = level(merged[-from_end], coarser)
        return [merged[index] for index in self.wanted]


class FPNLevel(nn.Module):
    def __init__(self, shape: Shape, width: int, block: list[Layer], depth: int, batch_norm: bool) -> None:
        super().__init__()
        self.lateral, shape = build_layers([Conv(1, width)], shape, batch_norm)
        self.blocks = ResidualBlocks(block, shape, depth, batch_norm)

    def forward(self, features: Tensor, coarser: Tensor | None) -> Tensor:
        features = self.lateral(features)
        if coarser is not None:
            features = features + nn.functional.interpolate(coarser, features.shape[2:])
        return self.blocks(features)


class ResidualBlocks(nn.Sequential):
    def __init__(self, block: list[Layer], shape: Shape, depth: int, batch_norm: bool) -> None:
        super().__init__(*(build_layers(block, shape, batch_norm)[0] for _ in range(depth)))

    def forward(self, features: Tensor) -> Tensor:
        for block in self:
            features = features + block(features)
        return features
