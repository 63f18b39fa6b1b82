"""A weights file as one self-contained ONNX graph: from uint8 pixels to decoded boxes and scores."""

import json
import logging
import sys
from collections.abc import Collection
from pathlib import Path

import numpy as np
import onnx

from yolov1.core.process import collector_paused
from yolov1.export import graphs
from yolov1.export.graphs import TENSOR_PREFIX
from yolov1.weights.arrays import read_arrays
from yolov1.weights.header import HEADER_KEY, Header


def weights_to_onnx(file: Path, header: Header, trust: Collection[str] = ()) -> onnx.ModelProto:
    """images: (N, side, side, 3) RGB uint8 -> boxes: (N, K, 4) corners in fractions of the image, scores: (N, K, C).

    `header` is the file's, perhaps with another input size. Its targets must have been checked against `trust`.
    """
    spec, arrays = header.spec, read_arrays(file)
    model = onnx.load_from_string(stored) if (stored := graphs.read_graph(spec)) else None
    if model is None or not _fits(model, arrays, len(spec.classes)):
        if sys.stderr.isatty():
            print(f"Tracing the network of {file.name}. That happens once.", file=sys.stderr)
        with collector_paused():
            from yolov1.export.tracing import trace  # torch takes seconds to import
            from yolov1.weights.file import load_network

            model = trace(network := load_network(file, trust, spec.input_size))
        graphs.store_graph(spec, model.SerializeToString())
        arrays = {name: tensor.numpy() for name, tensor in network.state_dict().items()}  # fitted to the input size
    for tensor in _empty_tensors(model):
        array = arrays[tensor.name.removeprefix(TENSOR_PREFIX)]
        kind = onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type)
        tensor.CopyFrom(onnx.numpy_helper.from_array(array.astype(kind, copy=False), tensor.name))
    model.graph.output[1].type.tensor_type.shape.dim[2].dim_value = len(spec.classes)
    facts = header.model_copy(update={"tensor_digest": None}).model_dump_json()
    metadata = {HEADER_KEY: facts, "names": json.dumps(spec.classes), "input_size": str(spec.input_size)}
    onnx.helper.set_model_props(model, metadata)
    return model


def optimised(model: onnx.ModelProto) -> onnx.ModelProto:
    """The model with its constants and batch norms folded, for runtimes that don't do that themselves."""
    from onnxscript import optimizer

    logging.getLogger("onnxscript").setLevel(logging.ERROR)
    return optimizer.optimize(model)


def _empty_tensors(model: onnx.ModelProto) -> list[onnx.TensorProto]:
    return [each for each in model.graph.initializer if each.name.startswith(TENSOR_PREFIX) and not each.raw_data]


def _fits(model: onnx.ModelProto, arrays: dict[str, np.ndarray], classes: int) -> bool:
    """Whether the arrays have the graph's shapes. A dense head has a row for each class, however many there are."""
    added_rows = classes - model.graph.output[1].type.tensor_type.shape.dim[2].dim_value
    for tensor in _empty_tensors(model):
        name, shape = tensor.name.removeprefix(TENSOR_PREFIX), list(tensor.dims)
        if name in ("head.weight", "head.bias"):
            shape[0] += added_rows
        if name not in arrays or list(arrays[name].shape) != shape:
            return False
    return True
