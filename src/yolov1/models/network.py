"""Backbone, neck and head in one module."""

import torch
from torch import Tensor, nn

from yolov1.models import grid
from yolov1.models.backbones import build_backbone
from yolov1.models.heads import build_head
from yolov1.models.layers import build_layers
from yolov1.models.tables import neck_table
from yolov1.spec import ModelSpec


class Network(nn.Module):
    """Starts from random weights, and never downloads anything."""

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        self.spec = spec
        self.backbone = build_backbone(spec.backbone.name, spec.input_size, spec.batch_norm)
        self.neck, features = build_layers(neck_table(spec.neck), self.backbone.output, spec.batch_norm)
        self.head = build_head(spec, features)
        for parameter in self.parameters():
            if parameter.ndim == 4:
                parameter.data = parameter.data.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Tensor:
        """(N, side, side, 3) RGB uint8 -> the head's output, in float32 under any precision."""
        return self.head(self.neck(self.backbone(images))).float()

    def detect(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """(N, side, side, 3) RGB uint8 -> boxes and scores as `grid.decode` gives them."""
        return grid.decode(self(images), self.spec.boxes_per_cell)
