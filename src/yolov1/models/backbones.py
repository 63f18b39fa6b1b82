"""Our backbones: the part of a network that ImageNet pretrains, from normalised pixels to feature maps."""

import itertools
from collections import OrderedDict
from collections.abc import Iterable
from typing import Any, cast

import torch
from torch import Tensor, nn

from yolov1.core.errors import UserError
from yolov1.core.layer_specs import Layer
from yolov1.models.layers import Shape, build_layers
from yolov1.models.tables import BACKBONES


class TableBackbone(nn.Sequential):
    """The layer table of this name in `tables.py`, or else the given `layers`."""

    input_mean = input_std = (0.5, 0.5, 0.5)  # the paper's range, -1 to 1

    def __init__(self, input_size: int, batch_norm: bool, name: str, layers: tuple[Layer, ...] = ()) -> None:
        if not (table := layers or BACKBONES.get(name)):
            raise UserError(
                f"model.backbone.name: {name!r} is not one of {', '.join(BACKBONES)}. "
                "For a timm model, add model/backbone=timm."
            )
        super().__init__(OrderedDict(build_layers(table, Shape(3, input_size), batch_norm)[0].named_children()))

    def forward(self, images: Tensor) -> list[Tensor]:
        return _last_of_each_size(itertools.accumulate(self, lambda features, layer: layer(features), initial=images))


class TimmBackbone(nn.Module):
    """Any timm model that offers feature maps. `pretrained` downloads its weights."""

    def __init__(self, input_size: int, name: str, pretrained: bool = False) -> None:
        super().__init__()
        self.model = _create_timm_model(name, input_size, pretrained, features_only=True)
        self.input_mean, self.input_std = (self.model.pretrained_cfg[key] for key in ("mean", "std"))

    def forward(self, images: Tensor) -> list[Tensor]:
        is_nhwc = getattr(self.model, "output_fmt", None) == "NHWC"
        return _last_of_each_size(each.permute(0, 3, 1, 2) if is_nhwc else each for each in self.model(images))


class ViTBackbone(nn.Module):
    """A vision transformer from timm. Its one map has the normalised patch tokens of these `blocks`, side by side."""

    def __init__(self, input_size: int, name: str, blocks: tuple[int, ...], pretrained: bool = False) -> None:
        super().__init__()
        self.model, self.blocks = _create_timm_model(name, input_size, pretrained, num_classes=0), list(blocks)
        self.input_mean, self.input_std = (self.model.pretrained_cfg[key] for key in ("mean", "std"))
        if input_size % (patch := self.model.patch_embed.patch_size[0]):
            raise UserError(f"The input size of {name} must be a multiple of {patch}, unlike {input_size}.")
        self.register_load_state_dict_pre_hook(ViTBackbone._fit_positions)

    def forward(self, images: Tensor) -> Tensor:
        for layer in self.modules():
            if hasattr(layer, "fused_attn"):
                # In bfloat16 without AMX, plain products take half the time of torch's fused attention.
                cast(Any, layer).fused_attn = not torch.is_autocast_enabled("cpu") or torch.cpu._is_amx_tile_supported()
        options = {"norm": True, "stop_early": True, "output_fmt": "NLC", "intermediates_only": True}
        tokens = torch.cat(self.model.forward_intermediates(images, self.blocks, **options), dim=-1)
        return tokens.unflatten(1, self.model.patch_embed.grid_size).permute(0, 3, 1, 2)

    def _fit_positions(self, tensors: dict[str, Tensor], prefix: str, *_: Any) -> None:
        """Resample the position embedding of weights from another input size."""
        from timm.layers.pos_embed import resample_abs_pos_embed

        if (key := f"{prefix}model.pos_embed") in tensors:
            others = 0 if self.model.no_embed_class else self.model.num_prefix_tokens
            tensors[key] = resample_abs_pos_embed(tensors[key].float(), self.model.patch_embed.grid_size, None, others)


def _create_timm_model(name: str, input_size: int, pretrained: bool, **options: Any) -> Any:
    import timm  # slow to import, and the paper's own networks don't need it

    # timm would take a name such as "hf-hub:..." as an address to fetch from.
    if ":" in name or not timm.is_model(name):
        raise UserError(f"model.backbone.name: {name!r} is not a timm model.")
    try:
        config = timm.get_pretrained_cfg(name)
        sized: dict[str, Any] = {"img_size": input_size} if config and config.fixed_input_size else {}
        return timm.create_model(name, pretrained, **sized, **options)
    except (RuntimeError, OSError, AssertionError) as error:
        remedy = " model.backbone.pretrained=false needs no download." if pretrained else ""
        raise UserError(f"timm could not make the backbone {name}: {str(error).splitlines()[0]}{remedy}") from error


def _last_of_each_size(maps: Iterable[Tensor]) -> list[Tensor]:
    return list({int(features.shape[-1]): features for features in maps}.values())
