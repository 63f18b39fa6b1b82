"""Tracing a network into an ONNX graph, with torch's exporter."""

import logging
import warnings

import onnx
import torch
from torch import Tensor, nn

from yolov1.core.files import write_file
from yolov1.export.graphs import SHIPPED_GRAPH, TENSOR_PREFIX, NotConvertible
from yolov1.models.network import Network
from yolov1.weights.file import load_network
from yolov1.weights.header import SHIPPED

OPSET = 18


class _Detect(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        return self.network.detect(images)


def trace(network: Network) -> onnx.ModelProto:
    """The graph of `network.detect`, with the tensors of its state dict left empty. Batch norm is not folded in."""
    side = network.spec.input_size
    for name in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(name).setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                _Detect(network).eval(),
                (torch.zeros(2, side, side, 3, dtype=torch.uint8),),  # a batch of 1 would be fixed
                input_names=["images"],
                output_names=["boxes", "scores"],
                dynamic_shapes={"images": {0: "batch"}},
                opset_version=OPSET,
                optimize=False,  # which would mix the numbers into the graph. Runtimes optimise it themselves
                verbose=False,
            )
    except Exception as error:  # any module may be the backbone, and exporters fail in many ways
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise NotConvertible(f"The network doesn't export to ONNX: {cause:.200}") from error
    assert program is not None
    graph, own = (model := program.model_proto).graph, network.state_dict()
    graph.ClearField("value_info")
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")  # stack traces, with this machine's paths
    for tensor in graph.initializer:
        if tensor.name.removeprefix(TENSOR_PREFIX) in own:
            tensor.ClearField("raw_data")
    return model


if __name__ == "__main__":
    write_file(SHIPPED_GRAPH, trace(load_network(SHIPPED)).SerializeToString())
