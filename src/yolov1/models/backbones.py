"""The part of a network that ImageNet pretrains: from pixels to a feature map."""

from typing import Any

import torch
from torch import Tensor, nn

from yolov1.errors import UserError
from yolov1.models.layers import Shape, build_layers
from yolov1.models.tables import BACKBONES


class Backbone(nn.Module):
    """Holds its own normalisation, so that weights are always used with the range they were trained on."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, layers: nn.Module, mean: tuple[float, ...], deviation: tuple[float, ...], output: Shape) -> None:
        super().__init__()
        self.layers = layers
        self.output = output
        self.register_buffer("mean", 255 * torch.tensor(mean))
        self.register_buffer("deviation", 255 * torch.tensor(deviation))

    def forward(self, images: Tensor) -> Tensor:
        """(N, side, side, 3) RGB uint8 -> (N, channels, rows, columns)."""
        # Permuting leaves the pixels where they are, which is the channels-last layout that convolutions prefer.
        return self.layers(((images - self.mean) / self.deviation).permute(0, 3, 1, 2))


class TimmFeatures(nn.Module):
    """The last feature map of any timm model that offers one."""

    def __init__(self, name: str, input_size: int, pretrained: bool) -> None:
        import timm  # slow to import, and the paper's own networks don't need it

        super().__init__()
        # timm would take a name such as "hf-hub:..." as an address to fetch from.
        if ":" in name or not timm.is_model(name):
            raise UserError(f"model.backbone.name: {name!r} is neither a timm model nor one of {', '.join(BACKBONES)}.")
        try:
            config = timm.get_pretrained_cfg(name)
            sized: dict[str, Any] = {"img_size": input_size} if config and config.fixed_input_size else {}
            self.model = timm.create_model(name, pretrained, features_only=True, out_indices=(-1,), **sized)
        except (RuntimeError, OSError, AssertionError) as error:
            remedy = " model.backbone.pretrained=false needs no download." if pretrained else ""
            raise UserError(f"timm could not make the backbone {name}: {str(error).splitlines()[0]}{remedy}") from error

    def forward(self, images: Tensor) -> Tensor:
        (features,) = self.model(images)
        return features.permute(0, 3, 1, 2) if getattr(self.model, "output_fmt", None) == "NHWC" else features


def build_backbone(name: str, input_size: int, batch_norm: bool, pretrained: bool = False) -> Backbone:
    """A timm model keeps its own normalisation layers, and only such a model can be `pretrained` (a download)."""
    if name in BACKBONES:
        layers, output = build_layers(BACKBONES[name], Shape(3, input_size), batch_norm)
        return Backbone(layers, mean=(0.5,) * 3, deviation=(0.5,) * 3, output=output)  # the paper's range, -1 to 1
    features = TimmFeatures(name, input_size, pretrained)
    with torch.no_grad():
        _, channels, side, _ = features.eval()(torch.zeros(1, 3, input_size, input_size)).shape
    config: Any = features.model.pretrained_cfg
    return Backbone(features.train(), config["mean"], config["std"], Shape(channels, side))
