"""The wrapper that turns any backbone into a map from uint8 pixels to a list of feature maps."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, Literal, Self

import torch
from torch import Tensor, nn

from yolov1.core.errors import UserError
from yolov1.models.layers import Shape

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class FeatureExtractor(nn.Module):
    """A backbone with its normalisation, so that weights are always used with the range they were trained on.

    The normalisation is ImageNet's, unless the backbone has the attributes `input_mean` and `input_std`.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, backbone: nn.Module, side: int) -> None:
        super().__init__()
        self.layers, self.side, self.is_frozen = backbone, side, False
        self.register_buffer("mean", 255 * torch.tensor(getattr(backbone, "input_mean", IMAGENET_MEAN)))
        self.register_buffer("std", 255 * torch.tensor(getattr(backbone, "input_std", IMAGENET_STD)))
        self.shapes = shapes_of(probe(self, torch.zeros(1, side, side, 3)), "model.backbone")

    def forward(self, images: Tensor) -> list[Tensor]:
        """(N, side, side, 3) RGB uint8 -> (N, channels, rows, columns) maps, finest first."""
        mean, std = self.mean, self.std
        if not torch.compiler.is_exporting():  # a CPU is 7 times as fast on whole rows as on three values at a time
            mean, std = mean.repeat(images.shape[2], 1), std.repeat(images.shape[2], 1)
        # Permuting leaves the pixels where they are, which is the channels-last layout that convolutions prefer.
        return as_list(self.layers((images - mean).div_(std).permute(0, 3, 1, 2)))

    def freeze(self, stride: int | Literal["all"]) -> None:
        """Stop training the layers that read maps of this stride or finer, which are the slowest to train."""
        if stride == "all":
            self.is_frozen = True
            self.requires_grad_(False).train()
            return
        side = self.shapes[level_of(stride, self.shapes, self.side, "model.backbone.frozen_stride")].side
        reached_coarser = False

        def visit(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
            nonlocal reached_coarser
            reached_coarser |= (
                1 < inputs[0].shape[-2] < side and inputs[0].ndim == 4
            )  # squeeze-and-excitation has 1 row at any stride
            layer.requires_grad_(reached_coarser)

        with ExitStack() as hooks:
            for layer in self.modules():
                if list(layer.parameters(recurse=False)):
                    hooks.enter_context(layer.register_forward_pre_hook(visit))
            probe(self, torch.zeros(1, self.side, self.side, 3))

    def train(self, mode: bool = True) -> Self:
        """A frozen batch norm keeps its statistics too."""
        super().train(mode and not self.is_frozen)
        for module in self.modules():
            if (
                isinstance(module, nn.BatchNorm2d | nn.SyncBatchNorm)
                and module.affine
                and not module.weight.requires_grad
            ):
                module.eval()
        return self


def as_list(maps: Tensor | Sequence[Tensor]) -> list[Tensor]:
    return [maps] if isinstance(maps, Tensor) else list(maps)


@torch.no_grad()
def probe(module: nn.Module, inputs: Any) -> list[Tensor]:
    """The module's output maps, from a pass that changes no statistics."""
    maps = module.eval()(inputs)
    module.train()
    return as_list(maps)


def shapes_of(maps: list[Tensor], key: str) -> list[Shape]:
    for features in maps:
        if not (isinstance(features, Tensor) and features.ndim == 4 and features.shape[2] == features.shape[3]):
            found = tuple(features.shape) if isinstance(features, Tensor) else type(features).__name__
            raise UserError(f"{key} must give (N, channels, side, side) feature maps, one or a list, not {found}.")
    return [Shape(*features.shape[1:3]) for features in maps]


def level_of(stride: int, shapes: Sequence[Shape], input_size: int, key: str) -> int:
    """The index of the map that has a cell for about each `stride` pixels. `key` is the setting that asks."""
    strides = [2 ** round(math.log2(input_size / shape.side)) for shape in shapes]
    if stride not in strides:
        raise UserError(f"{key}: this backbone's maps have the strides {strides}, not {stride}.")
    return strides.index(stride)
