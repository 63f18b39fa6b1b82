"""Starting a network from the weights of another, such as a detector from a classifier."""

from pathlib import Path

import torch
from torch import Tensor, nn

from yolov1.core.errors import UserError
from yolov1.core.parts import TARGET, name_of
from yolov1.core.spec import ModelSpec
from yolov1.models.backbones import ViTBackbone
from yolov1.models.heads import DenseHead
from yolov1.models.network import Network
from yolov1.weights.file import read_tensors
from yolov1.weights.header import SHIPPED, read_header

Tensors = dict[str, Tensor]

# A sigmoid is a softmax against a background logit of 0, so their rows mean the same.
DENSE_HEADS = ("yolov1.models.DenseHead", "yolov1.models.SoftmaxHead")


def transfer_weights(network: Network, path: Path) -> str:
    """Copy the backbone, which must fit, then the neck and the head as far as they fit, and say what was copied."""
    source, tensors = read_header(path).spec, read_tensors(path)
    loaded: list[str] = []
    fresh: list[str] = []
    for name, part in network.named_children():
        offered = {key.removeprefix(f"{name}."): value for key, value in tensors.items() if key.startswith(f"{name}.")}
        if not part.state_dict():
            continue
        if fresh:  # what follows a random part would read noise
            copied = None
        elif name == "head":
            copied = _copy_head(part, network.spec, offered, source)
        else:
            copied = _copy(part, offered)
        if copied:
            loaded.append(f"{name} ({copied})")
        elif name == "backbone":
            raise UserError(
                f"model.weights: the backbone in {path} doesn't fit this model. It is {name_of(source.backbone)}, with "
                f"model.batch_norm={str(source.batch_norm).lower()} "
                f"model.input_size={source.input_size}. model=from_weights takes all that from the file."
            )
        else:
            fresh.append(name)
    origin = "the shipped detector" if path == SHIPPED else str(path)
    if path != SHIPPED and not source.is_classifier and source.input_size != network.spec.input_size:
        origin = f"{origin}, which was trained at {source.input_size} pixels (model=from_weights keeps that)"
    return f"loaded {', '.join(loaded)} from {origin}" + (f"; random {' and '.join(fresh)}" if fresh else "")


def _copy(part: nn.Module, offered: Tensors) -> str | None:
    """Copy all of the part, or nothing if any tensor has another shape. A ViT resamples its position embedding."""
    resampled = {"layers.model.pos_embed": None} if isinstance(getattr(part, "layers", None), ViTBackbone) else {}
    own, given = (
        {key: value.shape for key, value in each.items()} | resampled for each in (part.state_dict(), offered)
    )
    if own != given:
        return None
    part.load_state_dict(offered)
    return f"{sum(parameter.numel() for parameter in part.parameters()):,} parameters"


def _copy_head(head: nn.Module, spec: ModelSpec, offered: Tensors, source: ModelSpec) -> str | None:
    """Copy as much of the head as keeps its meaning. An output layer of the right shape may be for other classes."""
    is_alike = isinstance(head, DenseHead) and source.head[TARGET] in (spec.head[TARGET], *DENSE_HEADS)
    if is_alike and _only_rows_differ(head, offered):
        return _copy_rows(head, spec.classes, offered, source.classes)
    if (source.classes, source.boxes_per_cell) == (spec.classes, spec.boxes_per_cell):
        return _copy(head, offered)
    own = head.state_dict()
    if len(own) > 2 and _copy(head, offered | dict(list(own.items())[-2:])):
        return "all but its last layer"
    return None


def _only_rows_differ(head: nn.Module, offered: Tensors) -> bool:
    own = head.state_dict()
    return own.keys() == offered.keys() == {"weight", "bias"} and own["weight"].shape[1:] == offered["weight"].shape[1:]


@torch.no_grad()
def _copy_rows(head: nn.Module, new: tuple[str, ...], offered: Tensors, old: tuple[str, ...]) -> str:
    """A dense head has a row for each edge and each class, so boxes and the classes that both know carry over."""
    rows = {edge: edge for edge in range(4)} | {4 + new.index(name): 4 + old.index(name) for name in new if name in old}
    for name, parameter in head.named_parameters():
        parameter[list(rows)] = offered[name][list(rows.values())].to(parameter.dtype)
    return f"boxes, and {len(rows) - 4} of {len(new)} classes"
