"""Starting a network from the weights of another, such as a detector from a classifier."""

from pathlib import Path

import torch
from torch import Tensor, nn

from yolov1.errors import UserError
from yolov1.models.network import Network
from yolov1.spec import ModelSpec
from yolov1.weights.file import read_tensors
from yolov1.weights.header import SHIPPED, read_header

Tensors = dict[str, Tensor]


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
                f"model.weights: the backbone in {path} doesn't fit this model. It was trained with "
                f"model.backbone.name={source.backbone.name} model.batch_norm={str(source.batch_norm).lower()} "
                f"model.input_size={source.input_size}. model=from_weights takes all that from the file."
            )
        else:
            fresh.append(name)
    origin = "the shipped detector" if path == SHIPPED else path
    return f"loaded {', '.join(loaded)} from {origin}" + (f"; random {' and '.join(fresh)}" if fresh else "")


def _copy(part: nn.Module, offered: Tensors) -> str | None:
    """All or nothing."""
    if {key: value.shape for key, value in offered.items()} != {k: v.shape for k, v in part.state_dict().items()}:
        return None
    part.load_state_dict(offered)
    return f"{sum(parameter.numel() for parameter in part.parameters()):,} parameters"


def _copy_head(head: nn.Module, spec: ModelSpec, offered: Tensors, source: ModelSpec) -> str | None:
    """An output layer of the right shape may still mean something else."""
    if spec.head.kind == source.head.kind == "dense":
        return _copy_rows(head, spec.classes, offered, source.classes)
    if (source.classes, source.boxes_per_cell) == (spec.classes, spec.boxes_per_cell):
        return _copy(head, offered)
    *hidden, weight, bias = own = head.state_dict()
    if hidden and _copy(head, offered | {key: own[key] for key in (weight, bias)}):
        return "all but its last layer"
    return None


@torch.no_grad()
def _copy_rows(head: nn.Module, new: tuple[str, ...], offered: Tensors, old: tuple[str, ...]) -> str:
    """A dense head has a row for each edge and each class, so boxes and the classes that both know carry over."""
    rows = {edge: edge for edge in range(4)} | {4 + new.index(name): 4 + old.index(name) for name in new if name in old}
    for name, parameter in head.named_parameters():
        parameter[list(rows)] = offered[name][list(rows.values())].to(parameter.dtype)
    return f"boxes, and {len(rows) - 4} of {len(new)} classes"
