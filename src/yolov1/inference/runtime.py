"""What runs a network, and which one a machine gets."""

import shutil
import warnings
from pathlib import Path
from typing import Literal, Protocol, get_args

from yolov1.errors import UserError
from yolov1.spec import ModelSpec
from yolov1.structures import Array
from yolov1.weights.header import find_weights, read_header

Device = Literal["auto", "cpu", "cuda"]


class Runtime(Protocol):
    name: str
    spec: ModelSpec

    def __call__(self, image: Array) -> tuple[Array, Array]:
        """(side, side, 3) RGB uint8 -> (1, K, 4) corners in fractions of the image, and (1, K, C) scores."""


class NotConvertible(Exception):
    pass


def open_runtime(weights: str | Path | None, device: Device = "auto") -> Runtime:
    """Each is imported only if it is used: torch takes seconds, and a CPU with a warm cache never needs it."""
    if device not in get_args(Device):
        raise UserError(f"The device is one of {', '.join(get_args(Device))}, not {device!r}.")
    file = find_weights(weights)
    if file.suffix.lower() == ".onnx":
        if device == "cuda":
            raise UserError(f"{file} runs on the CPU here. For a GPU, give the weights that it was exported from.")
        from yolov1.inference.compiled import open_onnx

        return open_onnx(file)
    spec = read_header(file).spec
    spec.refuse_classifier()
    if device == "auto":
        device = "cuda" if _has_gpu() else "cpu"
    if device == "cpu" and not spec.is_baseline:  # whose shapes depend on what it finds
        from yolov1.inference.compiled import open_converted

        try:
            return open_converted(file, spec)
        except NotConvertible as error:
            warnings.warn(f"{file} runs in PyTorch, which is slower: {error}", stacklevel=3)
    from yolov1.inference.eager import TorchRuntime
    from yolov1.weights.file import load_network

    return TorchRuntime(load_network(file), device)


def _has_gpu() -> bool:
    if not shutil.which("nvidia-smi"):
        return False
    import torch

    return torch.cuda.is_available()
