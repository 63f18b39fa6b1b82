"""The part of a network that ImageNet pretrains: from pixels to feature maps."""

import itertools
import math
from collections import OrderedDict
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any, Self

import torch
from torch import Tensor, nn

from yolov1.errors import UserError
from yolov1.models.layers import Shape, build_layers
from yolov1.models.tables import BACKBONES
from yolov1.spec import BackboneSpec


class Backbone(nn.Module):
    """Holds its own normalisation, so that weights are always used with the range they were trained on."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, layers: nn.Module, mean: tuple[float, ...], deviation: tuple[float, ...], side: int) -> None:
        super().__init__()
        self.layers, self.side = layers, side
        self.register_buffer("mean", 255 * torch.tensor(mean))
        self.register_buffer("deviation", 255 * torch.tensor(deviation))
        self.outputs = [Shape(*features.shape[1:3]) for features in self._probe()]

    def forward(self, images: Tensor) -> list[Tensor]:
        """(N, side, side, 3) RGB uint8 -> the last (N, channels, rows, columns) map of each size, finest first."""
        # Permuting leaves the pixels where they are, which is the channels-last layout that convolutions prefer.
        return self.layers((images - self.mean).div_(self.deviation).permute(0, 3, 1, 2))

    def level(self, stride: int, key: str) -> int:
        """Which of the maps has a cell for each `stride` pixels. `key` is the setting that asks."""
        strides = [2 ** round(math.log2(self.side / shape.side)) for shape in self.outputs]
        if stride not in strides:
            raise UserError(f"{key}: this backbone's maps have the strides {strides}, not {stride}.")
        return strides.index(stride)

    def freeze(self, stride: int) -> None:
        """Stop training the layers that read maps of this stride or finer, which are the slowest to train."""
        side = self.outputs[self.level(stride, "model.backbone.frozen_stride")].side
        reached_coarser = False

        def visit(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
            nonlocal reached_coarser
            reached_coarser |= 1 < inputs[0].shape[-2] < side  # squeeze-and-excitation has 1 row at any stride
            layer.requires_grad_(reached_coarser)

        with ExitStack() as hooks:
            for layer in self.modules():
                if list(layer.parameters(recurse=False)):
                    hooks.enter_context(layer.register_forward_pre_hook(visit))
            self._probe()

    def train(self, mode: bool = True) -> Self:
        """A frozen batch norm keeps its statistics too."""
        super().train(mode)
        for module in self.modules():
            if isinstance(module, nn.BatchNorm2d | nn.SyncBatchNorm) and not module.weight.requires_grad:
                module.eval()
        return self

    @torch.no_grad()
    def _probe(self) -> list[Tensor]:
        maps = self.eval()(torch.zeros(1, self.side, self.side, 3))
        self.train()
        return maps


class TableFeatures(nn.Sequential):
    def forward(self, images: Tensor) -> list[Tensor]:
        return _last_of_each_size(itertools.accumulate(self, lambda features, layer: layer(features), initial=images))


class TimmFeatures(nn.Module):
    """Any timm model that offers feature maps."""

    def __init__(self, name: str, input_size: int, pretrained: bool) -> None:
        import timm  # slow to import, and the paper's own networks don't need it

        super().__init__()
        # timm would take a name such as "hf-hub:..." as an address to fetch from.
        if ":" in name or not timm.is_model(name):
            raise UserError(f"model.backbone.name: {name!r} is neither a timm model nor one of {', '.join(BACKBONES)}.")
        try:
            config = timm.get_pretrained_cfg(name)
            sized: dict[str, Any] = {"img_size": input_size} if config and config.fixed_input_size else {}
            self.model = timm.create_model(name, pretrained, features_only=True, **sized)
        except (RuntimeError, OSError, AssertionError) as error:
            remedy = " model.backbone.pretrained=false needs no download." if pretrained else ""
            raise UserError(f"timm could not make the backbone {name}: {str(error).splitlines()[0]}{remedy}") from error

    def forward(self, images: Tensor) -> list[Tensor]:
        is_nhwc = getattr(self.model, "output_fmt", None) == "NHWC"
        return _last_of_each_size(each.permute(0, 3, 1, 2) if is_nhwc else each for each in self.model(images))


def _last_of_each_size(maps: Iterable[Tensor]) -> list[Tensor]:
    return list({int(features.shape[-1]): features for features in maps}.values())


def build_backbone(spec: BackboneSpec, input_size: int, batch_norm: bool, pretrained: bool = False) -> Backbone:
    """A timm model keeps its own normalisation layers, and only such a model can be `pretrained` (a download)."""
    if table := spec.layers or BACKBONES.get(spec.name):
        layers, _ = build_layers(table, Shape(3, input_size), batch_norm)
        half = (0.5,) * 3  # the paper's range, -1 to 1
        return Backbone(TableFeatures(OrderedDict(layers.named_children())), half, half, input_size)
    features = TimmFeatures(spec.name, input_size, pretrained)
    config: Any = features.model.pretrained_cfg
    return Backbone(features, config["mean"], config["std"], input_size)
