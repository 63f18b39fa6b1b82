"""Our weights file: safetensors, with the `ModelSpec` as JSON in its header."""

import json
from pathlib import Path
from typing import Final

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from yolov1.errors import UserError, check_format
from yolov1.files import write_file
from yolov1.models.network import Network
from yolov1.spec import ModelSpec, Strict

FORMAT: Final = 1
HEADER_KEY = "yolov1"
NAME_IN_RUN = "model.safetensors"
SHIPPED = Path(__file__).with_name("mobile_yolo.safetensors")


class Header(Strict):
    format: int = FORMAT
    spec: ModelSpec
    step: int = 0  # optimiser steps behind these weights
    scores: dict[str, float] = {}  # on validation images


def save_weights(path: Path, network: Network, step: int = 0, scores: dict[str, float] | None = None) -> None:
    header = Header(spec=network.spec, step=step, scores=scores or {})
    tensors = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    write_file(path, safetensors.torch.save(tensors, {HEADER_KEY: header.model_dump_json()}))


def find_weights(path: Path) -> Path:
    """`path` is a weights file or a run folder."""
    file = path / NAME_IN_RUN if path.is_dir() else path
    if not file.is_file():
        raise UserError(f"There are no weights at {file}. Give a run folder or a .safetensors file.")
    return file


def read_header(path: Path) -> Header:
    file = find_weights(path)
    try:
        with safe_open(file, "pt") as opened:
            header = json.loads((opened.metadata() or {})[HEADER_KEY])
    except (SafetensorError, KeyError, ValueError) as error:
        raise UserError(f"{file} is not a whole yolov1 weights file. Give a run's {NAME_IN_RUN}.") from error
    check_format(file, header, FORMAT)
    return Header.checked(header, file)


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
