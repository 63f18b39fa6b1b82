"""The shipped detector's ONNX graph, stored without its numbers, so that even a first prediction needs no torch.

When the shipped network changes, write it again: python -m yolov1.weights.shipped_graph
"""

import onnx
import safetensors.numpy

from yolov1.files import write_file
from yolov1.weights.header import SHIPPED

GRAPH = SHIPPED.with_suffix(".graph")


def shipped_graph() -> onnx.ModelProto:
    model, tensors = onnx.load_from_string(GRAPH.read_bytes()), safetensors.numpy.load_file(SHIPPED)
    for tensor in model.graph.initializer:
        tensor.raw_data = tensors[tensor.name.removeprefix("network.")].astype("<f4").tobytes()
    return model


def _write() -> None:
    from yolov1.weights.file import load_network
    from yolov1.weights.onnx_file import to_onnx

    model = to_onnx(load_network(SHIPPED), optimise=False)
    for tensor in model.graph.initializer:
        tensor.ClearField("raw_data")
    model.graph.ClearField("value_info")
    write_file(GRAPH, model.SerializeToString())


if __name__ == "__main__":
    _write()
