"""Backbone, neck and head in one module."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from yolov1.models.backbones import build_backbone
from yolov1.models.heads import build_head
from yolov1.models.necks import build_neck
from yolov1.spec import ModelSpec


class Network(nn.Module):
    """Starts from random weights, and never downloads anything."""

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        self.spec = spec
        self.backbone = build_backbone(spec.backbone, spec.input_size, spec.batch_norm)
        self.neck, shapes = build_neck(spec.neck, self.backbone, spec.batch_norm)
        self.head: Any = build_head(spec, shapes)
        for parameter in self.parameters():
            if parameter.ndim == 4:
                parameter.data = parameter.data.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Any:
        """(N, side, side, 3) RGB uint8 -> the head's output, in float32 under any precision."""
        output = self.head(self.neck(self.backbone(images)))
        return output.float() if isinstance(output, Tensor) else output

    def detect(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """(N, side, side, 3) RGB uint8 -> (N, K, 4) corners in fractions of the image, and (N, K, C) scores."""
        return self.head.decode(self(images))


def count_work(spec: ModelSpec) -> tuple[int, int]:
    """Parameters, and FLOPs for one image: two for each multiply-add of a layer with weights."""
    with torch.device("cpu" if spec.is_baseline else "meta"), torch.no_grad():  # a baseline's work depends on values
        network = Network(spec).eval()
        with FlopCounterMode(display=False) as counter:
            network.detect(torch.zeros(1, spec.input_size, spec.input_size, 3))
    return sum(parameter.numel() for parameter in network.parameters()), counter.get_total_flops()
