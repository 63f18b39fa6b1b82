"""Starting a network from the weights of another, such as a detector from a classifier."""

from pathlib import Path

import torch
from torch import Tensor

from yolov1.errors import UserError
from yolov1.models.heads import DensePredictor
from yolov1.models.network import Network
from yolov1.weights.file import read_header, read_tensors


def transfer_weights(network: Network, path: Path) -> str:
    """Copy each part (backbone, neck, head) that fits, and say which. The backbone must fit."""
    source, tensors = read_header(path).spec, read_tensors(path)
    # A head of the right shape may still mean something else by its outputs.
    same_outputs = all(getattr(source, key) == getattr(network.spec, key) for key in ("classes", "boxes_per_cell"))
    loaded: list[str] = []
    fresh: list[str] = []
    for name, part in network.named_children():
        offered = {key.removeprefix(f"{name}."): value for key, value in tensors.items() if key.startswith(f"{name}.")}
        wanted = part.state_dict()
        if not wanted:
            continue
        fits = offered.keys() == wanted.keys() and all(offered[key].shape == wanted[key].shape for key in wanted)
        if isinstance(part, DensePredictor) and source.head == network.spec.head and "neck" not in fresh:
            loaded.append(_transfer_rows(part, network.spec.classes, offered, source.classes))
        elif fits and (name != "head" or same_outputs):
            part.load_state_dict(offered)
            loaded.append(f"{name} ({sum(parameter.numel() for parameter in part.parameters()):,} parameters)")
        elif name == "backbone":
            raise UserError(
                f"model.weights: the backbone in {path} doesn't fit this model. It was trained with "
                f"model.backbone.name={source.backbone.name} model.batch_norm={str(source.batch_norm).lower()} "
                f"model.input_size={source.input_size}."
            )
        else:
            fresh.append(name)
    return f"loaded {', '.join(loaded)} from {path}" + (f"; random {' and '.join(fresh)}" if fresh else "")


@torch.no_grad()
def _transfer_rows(head: DensePredictor, new: tuple[str, ...], offered: dict[str, Tensor], old: tuple[str, ...]) -> str:
    """A dense head has a row for each edge and each class, so boxes and the classes that both know carry over."""
    rows = {edge: edge for edge in range(4)} | {4 + new.index(name): 4 + old.index(name) for name in new if name in old}
    for name, parameter in head.named_parameters():
        parameter[list(rows)] = offered[name][list(rows.values())].to(parameter.dtype)
    return f"head (boxes, and {len(rows) - 4} of {len(new)} classes)"
