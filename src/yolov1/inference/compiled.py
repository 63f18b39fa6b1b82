"""The CPU's runtime: OpenVINO, on an ONNX graph that is converted once and cached by the weights' content."""

from __future__ import annotations

import functools
import hashlib
import threading
from collections.abc import Callable, Collection
from contextlib import nullcontext, suppress
from pathlib import Path
from queue import SimpleQueue

from yolov1.core import cache
from yolov1.core.errors import UserError
from yolov1.core.process import stop_calls_home
from yolov1.core.structures import Array
from yolov1.export.graphs import NotConvertible, graph_key
from yolov1.inference.runtime import Precision
from yolov1.weights.header import HEADER_KEY, SHIPPED_INT8, Header, parse_header, read_header, verify_tensors

stop_calls_home()  # OpenVINO reports as it is imported, whoever imports this file

import openvino as ov  # noqa: E402

Settings = dict[str, str]

# Left alone, it computes in bfloat16 or float16 where it can.
SETTINGS = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY", "DYNAMIC_QUANTIZATION_GROUP_SIZE": "0"}
# Each stream has cores of its own, so none waits for a core that is decoding. Python can't feed more than 8.
THROUGHPUT = {"PERFORMANCE_HINT": "THROUGHPUT", "PERFORMANCE_HINT_NUM_REQUESTS": "8"}
MAX_BYTES_TO_HOLD_TWICE = 250e6  # a larger network keeps all the cores busy with one image

# OpenVINO's bindings set up tables in the process's first inference, and can deadlock if two threads do that at once.
_first_inference, _has_inferred = threading.Lock(), threading.Event()


class CompiledRuntime:
    name = "OpenVINO"

    def __init__(
        self,
        make: Callable[[Settings], ov.CompiledModel],
        settings: Settings,
        header: Header,
        precision: str,
        size: int,
    ) -> None:
        """`make` compiles the network, whose file has `size` bytes."""
        self.header, self.precision, compiled = header, precision, make(settings)
        self.streams = compiled.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
        self._idle: SimpleQueue[ov.InferRequest] = SimpleQueue()
        for _ in range(self.streams):
            self._idle.put(compiled.create_infer_request())
        again = functools.partial(CompiledRuntime, make, settings | THROUGHPUT, header, precision, size)
        self._for_throughput = functools.cache(again) if size <= MAX_BYTES_TO_HOLD_TWICE else None

    def __call__(self, image: Array) -> tuple[Array, Array]:
        request = self._idle.get()
        try:
            with nullcontext() if _has_inferred.is_set() else _first_inference:
                outputs = request.infer(image[None], share_inputs=True)
                _has_inferred.set()
        finally:
            self._idle.put(request)
        return outputs[0], outputs[1]

    def for_throughput(self) -> CompiledRuntime:
        if self._for_throughput:
            with suppress(UserError, OSError):  # the weights file may have been replaced or removed since
                return self._for_throughput()
        return self


def load_onnx(graph: bytes, file: Path, precision: Precision = "auto") -> CompiledRuntime:
    try:
        model = _core().read_model(graph)
        header = parse_header(model.get_rt_info(["framework", HEADER_KEY]).astype(str), file)
        if model.has_rt_info(["framework", "end_to_end"]):
            from yolov1.export.end_to_end import network_of  # onnx is slow to import

            model = _core().read_model(network_of(graph))
        is_int8 = any(node.get_type_name() == "FakeQuantize" for node in model.get_ops())
        if is_int8 and precision != "auto":
            raise UserError(f"{file} computes in int8. For {precision}, give the weights that it was exported from.")
        make = functools.partial(_compile, model, header)
        return CompiledRuntime(make, _settings(precision), header, "int8" if is_int8 else _named(precision), len(graph))
    except (RuntimeError, ValueError) as error:
        raise UserError(f"{file} is not a whole file from `yolov1 export`.") from error


def load_converted(file: Path, header: Header, trust: Collection[str], precision: Precision) -> CompiledRuntime:
    def convert() -> bytes:
        from yolov1.export.onnx_file import weights_to_onnx  # onnx is slow to import

        graph = weights_to_onnx(file, header, trust).SerializeToString()
        if verify_tensors(file, read_header(file)) != digest:
            raise UserError(f"{file} was replaced as it was being read. Try again.")
        return graph

    digest = verify_tensors(file, header)
    make = functools.partial(_cached, convert, (digest, graph_key(header.spec)), header)
    return CompiledRuntime(make, _settings(precision), header, _named(precision), file.stat().st_size)


def load_shipped_int8(header: Header) -> CompiledRuntime:
    graph = SHIPPED_INT8.read_bytes()
    make = functools.partial(_cached, lambda: graph, hashlib.sha256(graph).hexdigest(), header)
    return CompiledRuntime(make, SETTINGS, header, "int8", len(graph))


def has_bfloat16() -> bool:
    return "BF16" in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


@functools.cache
def _core() -> ov.Core:
    """One for the process, which outlives the models that its plugins have made."""
    return ov.Core()


def _named(precision: Precision) -> str:
    return "float32" if precision == "auto" else precision


def _settings(precision: Precision) -> Settings:
    if precision != "bfloat16":
        return SETTINGS
    if not has_bfloat16():
        raise UserError("This processor has no bfloat16. Leave out the precision.")
    return SETTINGS | {"INFERENCE_PRECISION_HINT": "bf16"}


def _cached(graph: Callable[[], bytes], key: object, header: Header, settings: Settings) -> ov.CompiledModel:
    processor = _core().get_property("CPU", "FULL_DEVICE_NAME")  # machines may share a home folder
    entry = cache.entry_path(".compiled", key, settings, ov.__version__, processor)
    if stored := cache.read_entry(entry):
        with suppress(RuntimeError):
            return _core().import_model(stored, "CPU", settings)
    try:
        compiled = _compile(_core().read_model(graph()), header, settings)
    except RuntimeError as error:
        raise NotConvertible(str(error).strip().partition("\n")[0]) from error
    cache.write_entry(entry, compiled.export_model().getvalue())
    return compiled


def _compile(model: ov.Model, header: Header, settings: Settings) -> ov.CompiledModel:
    model.reshape([1, header.spec.input_size, header.spec.input_size, 3])  # fixed shapes get faster kernels
    return _core().compile_model(model, "CPU", settings)
