"""From a backbone's feature maps to the ones that a head predicts on. Lists of maps run from fine to coarse."""

from collections import OrderedDict

from torch import Tensor, nn

from yolov1.models.backbones import Backbone
from yolov1.models.layers import Shape, build_layers
from yolov1.models.tables import neck_table, pyramid_block_table
from yolov1.rows import Conv
from yolov1.spec import NeckSpec


class Convolutions(nn.Sequential):
    """The paper's neck, on the backbone's last map."""

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        return [super().forward(maps[-1])]


class Level(nn.Module):
    def __init__(self, spec: NeckSpec, shape: Shape, batch_norm: bool) -> None:
        super().__init__()
        self.lateral, shape = build_layers([Conv(1, spec.width)], shape, batch_norm)
        table = pyramid_block_table(spec)
        self.blocks = nn.ModuleList(build_layers(table, shape, batch_norm)[0] for _ in range(spec.depth))

    def forward(self, features: Tensor, coarser: Tensor | None) -> Tensor:
        features = self.lateral(features)
        if coarser is not None:
            features = features + nn.functional.interpolate(coarser, features.shape[2:])
        for block in self.blocks:
            features = features + block(features)
        return features


class Pyramid(nn.Module):
    """Fine maps know where things are and coarse ones what they are, so each gets the coarser ones added in."""

    def __init__(self, spec: NeckSpec, backbone: Backbone, batch_norm: bool) -> None:
        super().__init__()
        self.wanted = sorted({backbone.level(stride, "model.neck.strides") for stride in spec.strides})
        coarse_to_fine = reversed(backbone.outputs[self.wanted[0] :])
        self.levels = nn.ModuleList(Level(spec, shape, batch_norm) for shape in coarse_to_fine)

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        merged, coarser = list(maps), None
        for place, level in enumerate(self.levels, 1):
            coarser = merged[-place] = level(maps[-place], coarser)
        return [merged[index] for index in self.wanted]


def build_neck(spec: NeckSpec, backbone: Backbone, batch_norm: bool) -> tuple[nn.Module, list[Shape]]:
    """The neck and the shapes that it gives. With no strides it only passes the last map on."""
    if spec.kind == "pyramid" and spec.strides:
        pyramid = Pyramid(spec, backbone, batch_norm)
        return pyramid, [Shape(spec.width, backbone.outputs[index].side) for index in pyramid.wanted]
    layers, shape = build_layers(neck_table(spec), backbone.outputs[-1], batch_norm)
    return Convolutions(OrderedDict(layers.named_children())), [shape]
