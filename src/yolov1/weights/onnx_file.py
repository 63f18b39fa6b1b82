"""A network as one self-contained ONNX graph: from uint8 pixels to decoded boxes and scores."""

import json
import logging
import warnings

import onnx
import torch
from torch import Tensor, nn

from yolov1.models.network import Network
from yolov1.weights.header import HEADER_KEY, Header

OPSET = 18


class _Detect(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        return self.network.detect(images)


def to_onnx(network: Network, optimise: bool = True) -> onnx.ModelProto:
    """images: (N, side, side, 3) RGB uint8 -> boxes: (N, K, 4) corners in fractions of the image, scores: (N, K, C).

    Without `optimise`, its tensors are the network's own, with batch norm not yet folded in.
    """
    spec = network.spec
    for name in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Detect(network).eval(),
            (torch.zeros(2, spec.input_size, spec.input_size, 3, dtype=torch.uint8),),  # a batch of 1 would be fixed
            input_names=["images"],
            output_names=["boxes", "scores"],
            dynamic_shapes={"images": {0: "batch"}},
            opset_version=OPSET,
            optimize=optimise,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        part.ClearField("metadata_props")  # stack traces, with this machine's paths
    metadata = {"names": json.dumps(spec.classes), "input_size": str(spec.input_size)}
    onnx.helper.set_model_props(model, {HEADER_KEY: Header(spec=spec).model_dump_json(), **metadata})
    return model
