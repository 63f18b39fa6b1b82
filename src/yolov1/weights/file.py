"""Our weights file: safetensors, with the `ModelSpec` as JSON in its header."""

from pathlib import Path

import safetensors.torch
from torch import Tensor

from yolov1.errors import UserError
from yolov1.files import write_file
from yolov1.models.network import Network
from yolov1.weights.header import HEADER_KEY, Header, find_weights, read_header


def save_weights(
    path: Path, network: Network, step: int = 0, scores: dict[str, float] | None = None, half: bool = False
) -> None:
    """`half` keeps matrices and kernels in float16. Batch norm's variances can be too small for it."""
    header = Header(spec=network.spec, step=step, scores=scores or {})
    tensors = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    if half:
        tensors = {name: tensor.half() if tensor.ndim > 1 else tensor for name, tensor in tensors.items()}
    write_file(path, safetensors.torch.save(tensors, {HEADER_KEY: header.model_dump_json()}))


def read_tensors(path: Path) -> dict[str, Tensor]:
    return safetensors.torch.load_file(find_weights(path))


def load_network(path: Path) -> Network:
    """The saved network on the CPU, ready to predict."""
    network = Network(read_header(path).spec)
    try:
        network.load_state_dict(read_tensors(path))
    except RuntimeError as error:
        raise UserError(f"The tensors in {path} don't fit the network that it describes.") from error
    return network.eval()


def load_yolo(weights: Path | None) -> Network:
    """For what only works on a YOLO detector. None is the shipped one."""
    network = load_network(find_weights(weights))
    network.spec.refuse_classifier()
    if network.spec.is_baseline:
        raise UserError(f"{weights} holds a baseline, {network.spec.head.kind}. This command is for YOLO models.")
    return network
