"""Darknet's .weights, with all of their quirks. None is left once the network has been made."""

import itertools
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from yolov1.core.errors import UserError
from yolov1.core.layer_specs import Connected, Conv, Layer, Local, MaxPool
from yolov1.core.parts import TARGET, Part
from yolov1.core.spec import ModelSpec
from yolov1.models.layers import LocallyConnected, Shape, build_layers
from yolov1.models.network import Network
from yolov1.models.tables import BACKBONES, neck_table
from yolov1.weights.darknet_cfg import Cfg, read_cfg

DARKNET_EPSILON = 1e-6  # which it adds to the standard deviation, where torch adds its own to the variance


def import_darknet(cfg_path: Path, weights: Path, names: Sequence[str] | None, usual_names: Sequence[str]) -> Network:
    """A detector, or a backbone under an untrained classifier if the files hold no more than that.

    Without `names` the classes are `usual_names` if they are as many, or else numbers.
    """
    cfg = read_cfg(cfg_path)
    values, is_transposed = _read_values(weights)
    layers = _layers_present(cfg, len(values), weights, cfg_path)
    if not np.isfinite(values).all():
        raise UserError(f"{weights} holds numbers that are not finite: its training diverged, or it is damaged.")
    if cfg.detection and layers == cfg.layers:
        count = cfg.detection.number("classes", 1)
        if names is None:
            names = usual_names if len(usual_names) == count else [str(label) for label in range(count)]
        if len(set(names)) != count or len(names) != count:
            raise UserError(f"--names must have {count} different names, one on each line, to fit {cfg_path}.")
        described = _describe_detector(cfg, names)
    else:
        described = _describe_backbone(layers) | {
            "head": _part("ClassifierHead"),
            "task": "classification",
            "classes": ["none"],
        }
    common = {"input_size": cfg.input_size, "resize": "aligned_corners", "grid_size": 7, "boxes_per_cell": 2}
    network = Network(ModelSpec.checked(common | described, cfg_path))
    _fill(network, torch.from_numpy(values), is_transposed)
    network.backbone.mean.fill_(127.5 if cfg.is_centred else 0)
    network.backbone.std.fill_(127.5 if cfg.is_centred else 255)
    return network.eval()


def _read_values(path: Path) -> tuple[np.ndarray, bool]:
    """The numbers after the header, and whether connected layers are stored as [input][output]."""
    if path.stat().st_size < 20 or path.stat().st_size % 4:
        raise UserError(f"{path} has the wrong length for darknet's weights: {path.stat().st_size:,} bytes.")
    major, minor = np.fromfile(path, "<i4", 2).tolist()
    is_from_2015 = major > 1000 or minor > 1000  # they are the bits of the learning rate and the momentum
    counts_in_64_bits = not is_from_2015 and 10 * major + minor >= 2
    return np.fromfile(path, "<f4", offset=20 if counts_in_64_bits else 16), is_from_2015


def _layers_present(cfg: Cfg, count: int, weights: Path, cfg_path: Path) -> list[Layer]:
    """All of a detector, or the convolutions at its start, which is how darknet passes backbones around."""
    shape, ends = Shape(3, cfg.input_size), [0]
    for index, layer in enumerate(cfg.layers):
        if 0 in (getattr(layer, key, 1) for key in ("filters", "stride", "outputs")):
            raise UserError(f"{cfg_path}: layer {index + 1} has a size or stride of 0.")
        with torch.device("meta"):
            module, shape = build_layers([layer], Shape(shape.channels, 1) if index == cfg.pooled_from else shape, True)
        ends.append(ends[-1] + sum(tensor.numel() for tensor in module.state_dict().values() if tensor.ndim))
    trunk = _trunk(cfg.layers[: cfg.pooled_from])
    if count == ends[-1]:
        # A later classifier has its class layer before the pool: a convolution that no detector takes over.
        has_class_layer = cfg.pooled_from == len(cfg.layers)
        return cfg.layers if cfg.detection else trunk[: len(trunk) - has_class_layer]
    if count in ends[1 : len(trunk) + 1]:
        return trunk[: ends.index(count)]
    raise UserError(
        f"{weights} has the wrong length: it holds {count:,} numbers, and {cfg_path} needs {ends[-1]:,}. "
        "It is cut short, or belongs to another .cfg."
    )


def _trunk(layers: Sequence[Layer]) -> list[Layer]:
    return list(itertools.takewhile(lambda layer: isinstance(layer, Conv | MaxPool), layers))


def _describe_backbone(trunk: list[Layer]) -> dict[str, Any]:
    """The backbone and the neck, by our own names where the layers are the same, so that `model=yolo` fits them."""
    batch_norm = any(isinstance(layer, Conv) and not layer.unnormalised for layer in trunk)
    if not batch_norm:
        trunk = [replace(layer, unnormalised=False) if isinstance(layer, Conv) else layer for layer in trunk]
    for name, table in BACKBONES.items():
        added = [layer for layer in trunk[len(table) :] if isinstance(layer, Conv)]
        width, strides = added[0].filters if added else 1, [layer.stride for layer in added]
        if trunk == table + neck_table(width, strides):
            backbone = _part("TableBackbone", name=name)
            break
    else:
        backbone, width, strides = _part("TableBackbone", name="darknet", layers=[*map(asdict, trunk)]), 1, []
    return {"backbone": backbone, "neck": _part("ConvNeck", width=width, strides=strides), "batch_norm": batch_norm}


def _part(kind: str, /, **settings: Any) -> Part:
    return {TARGET: f"yolov1.models.{kind}", **settings}


def _describe_detector(cfg: Cfg, names: Sequence[str]) -> dict[str, Any]:
    assert cfg.detection
    side, boxes_per_cell = cfg.detection.number("side", 7), cfg.detection.number("num", 1)
    trunk, outputs = _trunk(cfg.layers), side * side * (boxes_per_cell * 5 + len(names))
    if not trunk or cfg.layers[-1] != Connected(outputs, linear=True):
        raise cfg.detection.refusal(f"needs convolutions first, and a linear [connected] with output={outputs} last")
    hidden = cfg.layers[len(trunk) : -1]
    kinds = [type(layer) for layer in hidden]
    if {Conv, MaxPool} & {*kinds} or (Connected in kinds and Local in kinds[kinds.index(Connected) :]):
        raise cfg.detection.refusal("needs the layers in order: convolutions and pools, local, connected")
    grid = {"grid_size": side, "boxes_per_cell": boxes_per_cell, "classes": names}
    return _describe_backbone(trunk) | grid | {"head": _part("TableHead", layers=[*map(asdict, hidden)])}


@torch.no_grad()
def _fill(network: Network, values: Tensor, is_transposed: bool) -> None:
    def take(like: Tensor) -> Tensor:
        nonlocal values
        taken, values = values[: like.numel()], values[like.numel() :]
        return taken.view(like.shape)

    parts = [network.backbone.layers, network.neck, *([] if network.spec.is_classifier else [network.head])]
    modules: list[Any] = [module for part in parts for module in part.children()]
    for module, following in itertools.pairwise([*modules, None]):
        if isinstance(following, nn.BatchNorm2d):
            norm: Any = following
            for tensor in (norm.bias, norm.weight, norm.running_mean, norm.running_var):
                tensor.copy_(take(tensor))
            norm.weight *= (norm.running_var + norm.eps).sqrt() / (norm.running_var.sqrt() + DARKNET_EPSILON)
        if isinstance(module, nn.Conv2d | nn.Linear | LocallyConnected):
            if module.bias is not None:
                module.bias.copy_(take(module.bias))
            weight = module.weight.T if is_transposed and isinstance(module, nn.Linear) else module.weight
            weight.copy_(take(weight))
    if not network.spec.is_classifier:
        last = next(module for module in reversed(modules) if isinstance(module, nn.Linear))
        order = _our_order(network.spec)
        for tensor in last.parameters():
            tensor.copy_(tensor[order])


def _our_order(spec: ModelSpec) -> Tensor:
    """Darknet's output is three blocks: all class scores, all confidences, all boxes. Ours goes cell by cell."""
    cells, boxes, classes = spec.grid_size**2, spec.boxes_per_cell, len(spec.classes)
    sizes = [cells * classes, cells * boxes, cells * boxes * 4]
    scores, confidences, coordinates = torch.arange(sum(sizes)).split(sizes)
    each_box = torch.cat([coordinates.view(cells, boxes, 4), confidences.view(cells, boxes, 1)], dim=2)
    return torch.cat([each_box.flatten(1), scores.view(cells, classes)], dim=1).flatten()
