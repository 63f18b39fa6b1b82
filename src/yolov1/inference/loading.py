"""Choosing the runtime for a weights file and a machine."""

import shutil
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import get_args

from yolov1.core.errors import UserError
from yolov1.export.graphs import NotConvertible
from yolov1.inference.nms import NMS_IOU
from yolov1.inference.runtime import Device, Runtime
from yolov1.weights.header import find_weights, read_trusted_header


def load_runtime(
    weights: str | Path | None,
    device: Device = "auto",
    trust: Collection[str] = (),
    size: int | None = None,
    nms: float = NMS_IOU,
) -> Runtime:
    """Each runtime is imported only if it is used: torch takes seconds, and a CPU with a warm cache never needs it.

    `nms` is for the baselines, which suppress boxes inside the network.
    """
    if device not in get_args(Device):
        raise UserError(f"The device is one of {', '.join(get_args(Device))}, not {device!r}.")
    file = find_weights(weights)
    if file.suffix.lower() == ".onnx":
        if device == "cuda":
            raise UserError(f"{file} runs on the CPU here. For a GPU, give the weights that it was exported from.")
        from yolov1.inference.compiled import load_onnx

        runtime = load_onnx(file.read_bytes(), file)  # from memory, so that it can't name other files as its weights
        if size not in (None, own := runtime.header.spec.input_size):
            raise UserError(f"{file} only takes {own} pixels. Export its weights again with --size {size}.")
        return runtime
    header = read_trusted_header(file, trust, by_name_only=True)
    header.spec.refuse_classifier()
    header = header.at_size(size)
    if device == "auto":
        device = "cuda" if _has_gpu() else "cpu"
    if device == "cpu" and not header.spec.is_baseline:  # whose shapes depend on what it finds
        from yolov1.inference.compiled import load_converted

        try:
            return load_converted(file, header, trust)
        except NotConvertible as error:
            warnings.warn(f"{file} runs in PyTorch, which is slower: {error}", stacklevel=3)
    from yolov1.inference.eager import TorchRuntime
    from yolov1.weights.file import load_network

    network = load_network(file, trust, size)
    if hasattr(network.head, "set_nms"):
        network.head.set_nms(nms)
    return TorchRuntime(network, device, header)


def _has_gpu() -> bool:
    if not shutil.which("nvidia-smi"):
        return False
    from yolov1.inference.eager import has_usable_gpu

    return has_usable_gpu()
