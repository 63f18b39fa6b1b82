"""Our necks: from a backbone's feature maps to those that a head predicts on. Lists of maps run from fine to coarse."""

from collections import OrderedDict
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field, PositiveInt
from torch import Tensor, nn

from yolov1.core.layer_specs import Conv, Layer
from yolov1.models.features import level_of
from yolov1.models.layers import Shape, build_layers
from yolov1.models.tables import fpn_block_table, neck_table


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
        depth: Annotated[int, Field(ge=1, le=100)],
    ) -> None:
        table = [Conv(1, width), *neck_table(width, [2] + [1] * (depth - 1))]
        layers, _ = build_layers(table, Shape(in_channels, 2 * grid_size), batch_norm)
        super().__init__(
            OrderedDict(resample=nn.Upsample(2 * grid_size, mode="bilinear"), **dict(layers.named_children()))
        )

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        return [super().forward(maps[-1])]


class FPN(nn.Module):
    """A feature pyramid (Lin et al., 2017): a map for each of `strides`, with the coarser maps added in.

    Each level has `depth` residual blocks, which are depthwise and then pointwise if they are `separable`.
    """

    def __init__(
        self,
        in_shapes: Sequence[Shape],
        input_size: int,
        batch_norm: bool,
        width: PositiveInt,
        strides: tuple[PositiveInt, ...],
        depth: Annotated[int, Field(ge=1, le=100)],
        separable: bool,
    ) -> None:
        super().__init__()
        wanted = {level_of(stride, in_shapes, input_size, "model.neck.strides") for stride in strides}
        self.wanted = sorted(wanted) or [-1]  # without strides, the last map passes through
        coarse_to_fine = reversed(in_shapes[min(wanted, default=len(in_shapes)) :])
        block = fpn_block_table(width, separable)
        self.levels = nn.ModuleList(FPNLevel(shape, width, block, depth, batch_norm) for shape in coarse_to_fine)

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        merged, coarser = list(maps), None
        for from_end, level in enumerate(self.levels, 1):
            coarser = merged[-from_end] = level(maps[-from_end], coarser)
        return [merged[index] for index in self.wanted]


class FPNLevel(nn.Module):
    def __init__(self, shape: Shape, width: int, block: list[Layer], depth: int, batch_norm: bool) -> None:
        super().__init__()
        self.lateral, shape = build_layers([Conv(1, width)], shape, batch_norm)
        self.blocks = nn.ModuleList(build_layers(block, shape, batch_norm)[0] for _ in range(depth))

    def forward(self, features: Tensor, coarser: Tensor | None) -> Tensor:
        features = self.lateral(features)
        if coarser is not None:
            features = features + nn.functional.interpolate(coarser, features.shape[2:])
        for block in self.blocks:
            features = features + block(features)
        return features
