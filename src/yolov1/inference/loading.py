"""Choosing the runtime for a weights file and a machine."""

import platform
import shutil
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import get_args

from yolov1.core.errors import UserError
from yolov1.core.spec import ModelSpec
from yolov1.export.graphs import NotConvertible
from yolov1.inference.nms import NMS_IOU
from yolov1.inference.runtime import Device, Precision, Runtime
from yolov1.weights.header import SHIPPED, find_weights, read_header, read_trusted_header

X86 = ("x86_64", "amd64")


def load_runtime(
    weights: str | Path | None,
    device: Device = "auto",
    trust: Collection[str] = (),
    size: int | None = None,
    nms: float = NMS_IOU,
    precision: Precision = "auto",
) -> Runtime:
    """Each runtime is imported only if it is used: torch takes seconds, and a CPU with a warm cache never needs it.

    `nms` is for the baselines, which suppress boxes inside the network.
    """
    for name, value, choices in (("device", device, get_args(Device)), ("precision", precision, get_args(Precision))):
        if value not in choices:
            raise UserError(f"The {name} is one of {', '.join(choices)}, not {value!r}.")
    file = find_weights(weights)
    if file.suffix.lower() == ".onnx":
        if device == "cuda":
            raise UserError(f"{file} runs on the CPU here. For a GPU, give the weights that it was exported from.")
        from yolov1.inference.compiled import load_onnx

        runtime = load_onnx(file.read_bytes(), file, precision)  # from memory, so that it can't name other files
        if size not in (None, own := runtime.header.spec.input_size):
            raise UserError(f"{file} only takes {own} pixels. Export its weights again with --size {size}.")
        return runtime
    header = read_trusted_header(file, trust, by_name_only=True)
    header.spec.refuse_classifier()
    # int8 is a default only where its cost was measured.
    is_measured = file == SHIPPED and size in (None, header.spec.input_size) and platform.machine().lower() in X86
    header = header.at_size(size)
    if device == "auto":
        device = "cuda" if precision != "bfloat16" and _has_gpu() else "cpu"
    if device == "cpu" and not header.spec.is_baseline:  # whose shapes depend on what it finds
        from yolov1.inference.compiled import has_bfloat16, load_converted, load_shipped_int8

        try:
            if is_measured and precision == "auto":
                return load_shipped_int8(header)
            is_quicker = precision == "auto" and has_bfloat16() and _is_like_shipped(header.spec)
            return load_converted(file, header, trust, "bfloat16" if is_quicker else precision)
        except NotConvertible as error:
            warnings.warn(f"{file} runs in PyTorch, which is slower: {error}", stacklevel=3)
    if precision == "bfloat16":
        raise UserError(f"bfloat16 is for OpenVINO, and {file} runs in PyTorch here. Leave out the precision.")
    from yolov1.inference.eager import TorchRuntime
    from yolov1.weights.file import load_network

    network = load_network(file, trust, size)
    if hasattr(network.head, "set_nms"):
        network.head.set_nms(nms)
    return TorchRuntime(network, device, header, half=precision == "auto")


def _is_like_shipped(spec: ModelSpec) -> bool:
    """Whether the network has the backbone and the neck on which the cost of bfloat16 was measured."""
    shipped = read_header(SHIPPED).spec
    return (spec.backbone.get("name"), spec.neck) == (shipped.backbone["name"], shipped.neck)


def _has_gpu() -> bool:
    if not shutil.which("nvidia-smi"):
        return False
    from yolov1.inference.eager import has_usable_gpu

    return has_usable_gpu()
