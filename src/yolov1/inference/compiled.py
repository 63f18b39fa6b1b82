"""The CPU's runtime: OpenVINO, on an ONNX graph that is converted once and cached by the weights' content."""

import threading
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from yolov1.core import cache
from yolov1.core.errors import UserError
from yolov1.core.process import stop_calls_home
from yolov1.core.spec import ModelSpec
from yolov1.core.structures import Array
from yolov1.export.graphs import NotConvertible, graph_key
from yolov1.weights.header import HEADER_KEY, Header, parse_header, verify_tensors

stop_calls_home()  # OpenVINO reports as it is imported, whoever imports this file

import openvino as ov  # noqa: E402

# Left alone, it computes in bfloat16 or float16 where it can.
SETTINGS = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY", "DYNAMIC_QUANTIZATION_GROUP_SIZE": "0"}


class CompiledRuntime:
    name = "OpenVINO"

    def __init__(self, compiled: ov.CompiledModel, header: Header) -> None:
        self.header = header
        self._request, self._lock = compiled.create_infer_request(), threading.Lock()

    def __call__(self, image: Array) -> tuple[Array, Array]:
        with self._lock:
            outputs = self._request.infer(image[None], share_inputs=True)
        return outputs[0], outputs[1]


def load_onnx(graph: bytes, file: Path) -> CompiledRuntime:
    try:
        model = ov.Core().read_model(graph)
        header = parse_header(model.get_rt_info(["framework", HEADER_KEY]).astype(str), file)
        if model.has_rt_info(["framework", "end_to_end"]):
            from yolov1.export.end_to_end import network_of  # onnx is slow to import

            model = ov.Core().read_model(network_of(graph))
        return CompiledRuntime(_compile(model, header.spec), header)
    except (RuntimeError, ValueError) as error:
        raise UserError(f"{file} is not a whole file from `yolov1 export`.") from error


def load_converted(file: Path, header: Header, trust: Collection[str]) -> CompiledRuntime:
    processor = ov.Core().get_property("CPU", "FULL_DEVICE_NAME")  # machines may share a home folder
    entry = cache.entry_path(
        ".compiled", verify_tensors(file, header), graph_key(header.spec), ov.__version__, processor
    )
    if stored := cache.read_entry(entry):
        with suppress(RuntimeError):
            return CompiledRuntime(ov.Core().import_model(stored, "CPU", SETTINGS), header)
    from yolov1.export.onnx_file import weights_to_onnx  # onnx is slow to import

    try:
        compiled = _compile(ov.Core().read_model(weights_to_onnx(file, header, trust).SerializeToString()), header.spec)
    except RuntimeError as error:
        raise NotConvertible(str(error).strip().partition("\n")[0]) from error
    cache.write_entry(entry, compiled.export_model().getvalue())
    return CompiledRuntime(compiled, header)


def _compile(model: ov.Model, spec: ModelSpec) -> ov.CompiledModel:
    model.reshape([1, spec.input_size, spec.input_size, 3])  # fixed shapes get faster kernels
    return ov.Core().compile_model(model, "CPU", SETTINGS)
