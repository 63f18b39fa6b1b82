"""The CPU's runtime: OpenVINO, on an ONNX graph that is converted once and kept by the weights' content."""

import hashlib
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from yolov1.errors import UserError
from yolov1.inference.runtime import NotConvertible
from yolov1.process import collector_paused, stop_calls_home
from yolov1.spec import ModelSpec
from yolov1.structures import Array
from yolov1.weights.header import HEADER_KEY, SHIPPED, parse_header

stop_calls_home()  # OpenVINO reports as it is imported, whoever imports this file

import openvino as ov  # noqa: E402

# Left alone, it computes in bfloat16 or float16 where it can.
SETTINGS = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY", "DYNAMIC_QUANTIZATION_GROUP_SIZE": "0"}
GRAPH_VERSION = 1  # raise it when the same weights give another graph
CACHE_BYTES = 4e9


class CompiledRuntime:
    name = "OpenVINO"

    def __init__(self, compiled: ov.CompiledModel, spec: ModelSpec) -> None:
        self.spec = spec
        self._request, self._turn = compiled.create_infer_request(), threading.Lock()

    def __call__(self, image: Array) -> tuple[Array, Array]:
        with self._turn:
            outputs = self._request.infer(image[None], share_inputs=True)
        return outputs[0], outputs[1]


def open_onnx(file: Path) -> CompiledRuntime:
    return open_graph(file.read_bytes(), file)  # from memory, so that it can't name other files as its weights


def open_graph(graph: bytes, file: Path) -> CompiledRuntime:
    try:
        model = ov.Core().read_model(graph)
        spec = parse_header(model.get_rt_info(["framework", HEADER_KEY]).astype(str), file).spec
        return CompiledRuntime(_compile(model, spec), spec)
    except (RuntimeError, ValueError) as error:
        raise UserError(f"{file} is not a whole file from `yolov1 export`.") from error


def open_converted(file: Path, spec: ModelSpec) -> CompiledRuntime:
    """A cache that can't be read or written only costs time."""
    with file.open("rb") as weights:
        content = hashlib.file_digest(weights, "sha256")
    processor = ov.Core().get_property("CPU", "FULL_DEVICE_NAME")  # machines may share a home folder
    content.update(f"{GRAPH_VERSION} {ov.__version__} {processor}".encode())
    cached = Path(os.environ.get("YOLOV1_CACHE") or user_cache_path("yolov1")) / f"{content.hexdigest()}.compiled"
    with suppress(OSError, RuntimeError):
        runtime = CompiledRuntime(ov.Core().import_model(cached.read_bytes(), "CPU", SETTINGS), spec)
        with suppress(OSError):
            cached.touch()
        return runtime
    compiled = _convert(file, spec)
    with suppress(OSError, UserError):
        _keep(compiled, cached)
    return CompiledRuntime(compiled, spec)


def _compile(model: ov.Model, spec: ModelSpec) -> ov.CompiledModel:
    model.reshape([1, spec.input_size, spec.input_size, 3])  # fixed shapes get faster kernels
    return ov.Core().compile_model(model, "CPU", SETTINGS)


@collector_paused()
def _convert(file: Path, spec: ModelSpec) -> ov.CompiledModel:
    if file == SHIPPED:
        from yolov1.weights.shipped_graph import shipped_graph

        return _compile(ov.Core().read_model(shipped_graph().SerializeToString()), spec)
    if sys.stderr.isatty():
        print(f"Compiling {file.name} for this machine. That happens once.", file=sys.stderr)
    from yolov1.weights.file import load_network
    from yolov1.weights.onnx_file import to_onnx

    network = load_network(file)
    try:
        return _compile(ov.Core().read_model(to_onnx(network).SerializeToString()), spec)
    except Exception as error:  # any timm model may be the backbone, and exporters fail in many ways
        raise NotConvertible(str(error).strip().partition("\n")[0]) from error


def _keep(compiled: ov.CompiledModel, path: Path) -> None:
    """And drop the least recently used, past CACHE_BYTES."""
    from filelock import FileLock

    from yolov1.files import write_file

    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(".lock"), timeout=0):
        write_file(path, compiled.export_model().getvalue())
        total = 0
        for entry in sorted(path.parent.glob(f"{'?' * 64}.compiled"), key=lambda entry: -entry.stat().st_mtime):
            total += entry.stat().st_size
            if total > CACHE_BYTES and entry != path:
                entry.unlink()
