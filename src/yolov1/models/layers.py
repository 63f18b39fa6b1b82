"""The one builder that turns a layer table into a module."""

import math
from collections import Counter, OrderedDict
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from yolov1.core.layer_specs import Connected, Conv, Dropout, Layer, Local, MaxPool

LEAKY_SLOPE = 0.1  # the paper's equation 2


class Shape(NamedTuple):
    """The shape of a square feature map. A vector has side 1."""

    channels: int
    side: int


class LocallyConnected(nn.Module):
    def __init__(self, shape: Shape, filters: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(shape.side**2, filters, shape.channels * 9))
        self.bias = nn.Parameter(torch.empty(filters, shape.side, shape.side))

    def forward(self, features: Tensor) -> Tensor:
        """(N, channels, side, side) -> (N, filters, side, side)."""
        patches = nn.functional.unfold(features, kernel_size=3, padding=1)
        return torch.einsum("nip,poi->nop", patches, self.weight).unflatten(2, features.shape[2:]) + self.bias


def build_layers(table: Sequence[Layer], shape: Shape, batch_norm: bool) -> tuple[nn.Sequential, Shape]:
    """The table as a module that takes `shape`, and the shape it gives. Layers are named conv1, conv2, fc1 ..."""
    modules: list[tuple[str, nn.Module]] = []
    for layer in table:
        match layer:
            case Conv(size, filters, stride, linear, groups, unnormalised):
                if shape.side == 1:
                    stride = 1  # the same result; with a stride, oneDNN's bfloat16 gradient is garbage here
                normalised = batch_norm and not (linear or unnormalised)
                conv = nn.Conv2d(shape.channels, filters, size, stride, size // 2, groups=groups, bias=not normalised)
                modules.append(("conv", _initialised(conv, fan_in=shape.channels // groups * size**2)))
                if normalised:
                    modules.append(("norm", nn.BatchNorm2d(filters)))
                if not linear:
                    modules.append(_leaky())
                shape = Shape(filters, math.ceil(shape.side / stride))
            case MaxPool():
                # The activation only rises, so pooling before it gives the same result for a quarter of its work.
                index = len(modules) - (bool(modules) and modules[-1][0] == "leaky")
                modules.insert(index, ("pool", nn.MaxPool2d(2, ceil_mode=True)))
                shape = Shape(shape.channels, math.ceil(shape.side / 2))
            case Local(filters):
                modules += [("local", _initialised(LocallyConnected(shape, filters), shape.channels * 9)), _leaky()]
                shape = Shape(filters, shape.side)
            case Connected(outputs, linear):
                inputs = shape.channels * shape.side**2
                modules += [("flatten", nn.Flatten()), ("fc", _initialised(nn.Linear(inputs, outputs), inputs))]
                if not linear:
                    modules.append(_leaky())
                shape = Shape(outputs, 1)
            case Dropout(probability):
                modules.append(("dropout", nn.Dropout(probability)))
    return nn.Sequential(_numbered(modules)), shape


def _leaky() -> tuple[str, nn.Module]:
    return "leaky", nn.LeakyReLU(LEAKY_SLOPE, inplace=True)


def _initialised(layer: nn.Conv2d | nn.Linear | LocallyConnected, fan_in: int) -> nn.Module:
    """Darknet's rule at the time of the paper."""
    bound = math.sqrt(2 / fan_in)
    nn.init.uniform_(layer.weight, -bound, bound)
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)
    return layer


def _numbered(modules: list[tuple[str, nn.Module]]) -> OrderedDict[str, nn.Module]:
    counts: Counter[str] = Counter()
    numbered = OrderedDict[str, nn.Module]()
    for kind, module in modules:
        counts[kind] += 1
        numbered[f"{kind}{counts[kind]}"] = module
    return numbered
