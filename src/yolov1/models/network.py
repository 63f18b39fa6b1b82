"""Backbone, neck and head in one module, and the loss that fits it."""

import inspect
from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from yolov1.core.errors import UserError
from yolov1.core.parts import TARGET, Part, instantiate, prepare
from yolov1.core.spec import ModelSpec
from yolov1.models import grid
from yolov1.models.features import FeatureExtractor, as_list, probe, shapes_of
from yolov1.models.layers import Shape

Loss = Callable[[Any, Tensor, Tensor], dict[str, Tensor]]
"""From a head's output, the true boxes and their labels to named terms."""


class Network(nn.Module):
    """The network that a spec describes. It starts from random weights, and downloads nothing."""

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        self.spec = spec
        self.backbone = FeatureExtractor(self.make_backbone(pretrained=False), spec.input_size)
        self.neck = self._make(spec.neck, "model.neck", self.backbone.shapes)
        maps = [torch.zeros(1, channels, side, side) for channels, side in self.backbone.shapes]
        self.shapes = shapes_of(probe(self.neck, maps), "model.neck")
        self.head: Any = self._make(spec.head, "model.head", self.shapes)
        for parameter in self.parameters():
            if parameter.ndim == 4:
                parameter.data = parameter.data.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Any:
        """(N, side, side, 3) RGB uint8, or their cached features -> the head's output, in float32."""
        maps = self.backbone(images) if isinstance(images, Tensor) else self._from_cache(images)
        output = self.head(as_list(self.neck(maps)))
        return output.float() if isinstance(output, Tensor) else output

    def detect(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """(N, side, side, 3) RGB uint8 -> (N, K, 4) corners in fractions of the image, and (N, K, C) scores.

        A head that has no `decode` is taken to give the paper's grid.
        """
        output = self(images)
        return (
            self.head.decode(output) if hasattr(self.head, "decode") else grid.decode(output, self.spec.boxes_per_cell)
        )

    @cached_property
    def used_levels(self) -> list[int]:
        """The indices of the backbone's maps that the neck reads."""
        device, was_training = self.backbone.mean.device, self.neck.training
        maps = [
            torch.zeros(1, each.channels, each.side, each.side, device=device, requires_grad=True)
            for each in self.backbone.shapes
        ]
        total = torch.stack([each.sum() for each in as_list(self.neck.eval()(maps))]).sum()
        self.neck.train(was_training)
        return [
            level for level, each in enumerate(torch.autograd.grad(total, maps, allow_unused=True)) if each is not None
        ]

    def make_backbone(self, pretrained: bool) -> nn.Module:
        """A new backbone. If its part has the setting `pretrained`, that takes the value given here."""
        part = self.spec.backbone
        return self._make(part | {"pretrained": pretrained} if "pretrained" in part else part, "model.backbone", [])

    def make_loss(self, part: Part) -> Loss:
        """The loss that `part` names, which is a class or a plain function."""
        offered = self._offered(self.shapes) | {"head": self.head, "sides": tuple(shape.side for shape in self.shapes)}
        call = prepare(part, "model.loss", **offered)
        is_function = (
            inspect.isfunction(call.func) and len(inspect.signature(call).parameters) - len(call.keywords) >= 3
        )
        loss = call if is_function else instantiate(part, "model.loss", **offered)
        reads, gives = getattr(loss, "coding", None), getattr(self.head, "coding", None)
        if reads and gives and reads != gives:
            fitting = {"grid": "paper", "classes": "cross_entropy"}.get(gives, gives)
            raise UserError(
                f"The loss {part[TARGET]} can't read the output of {self.spec.head[TARGET]}. "
                f"Add model/loss={fitting}, or choose another model/head."
            )
        return loss

    def _from_cache(self, cached: list[Tensor]) -> list[Tensor]:
        """The backbone's maps from the (N, rows, columns, channels) ones of `used_levels`. The rest are zeros."""
        device = cached[0].device
        kind = torch.get_autocast_dtype(device.type) if torch.is_autocast_enabled(device.type) else torch.float32
        zero = torch.zeros((), dtype=kind, device=device)
        maps = [zero.expand(len(cached[0]), channels, side, side) for channels, side in self.backbone.shapes]
        for level, cells in zip(self.used_levels, cached, strict=True):
            maps[level] = cells.permute(0, 3, 1, 2).to(kind)
        return maps

    def _make(self, part: Part, key: str, in_shapes: list[Shape]) -> nn.Module:
        if not isinstance(module := instantiate(part, key, **self._offered(in_shapes)), nn.Module):
            raise UserError(f"{key}: {part[TARGET]} must give a torch.nn.Module, not a {type(module).__name__}.")
        return module

    def _offered(self, in_shapes: list[Shape]) -> dict[str, Any]:
        """What a part is passed if it has a parameter of that name."""
        sizes = self.spec.model_dump(include={"input_size", "batch_norm", "grid_size", "boxes_per_cell", "classes"})
        inputs = {"in_shapes": in_shapes, "in_channels": in_shapes[-1].channels} if in_shapes else {}
        return sizes | inputs | {"num_classes": len(self.spec.classes)}


def count_work(spec: ModelSpec) -> tuple[int, int]:
    """Parameters, and FLOPs for one image: two for each multiply-add of a layer with weights."""
    network = Network(spec).eval()
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        network.detect(torch.zeros(1, spec.input_size, spec.input_size, 3))
    return sum(parameter.numel() for parameter in network.parameters()), counter.get_total_flops()
