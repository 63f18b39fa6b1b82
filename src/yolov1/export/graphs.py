"""Stored ONNX graphs without their numbers. Weights that differ only in those share one, so only the first needs torch.

The shipped detector's graph is in the package, and also serves what is fine-tuned from it. When that network changes,
write it again: python -m yolov1.export.tracing
"""

import json
from importlib.metadata import version
from pathlib import Path

from yolov1.core import cache
from yolov1.core.cache import code_digests
from yolov1.core.errors import UserError
from yolov1.core.spec import ModelSpec
from yolov1.weights.header import SHIPPED, read_header

GRAPH_VERSION = 2  # raise it when the same spec gives another graph
TENSOR_PREFIX = "network."  # of the graph's names for the network's tensors
SHIPPED_GRAPH = Path(__file__).with_name("mobile_yolo.graph")


class NotConvertible(UserError):
    """The network can't be exported to ONNX."""


def graph_key(spec: ModelSpec) -> str:
    """All that a network's graph depends on: its settings, and the code of any parts of the user's."""
    return json.dumps([GRAPH_VERSION, _architecture(spec), len(spec.classes), *code_digests(spec.parts)])


def read_graph(spec: ModelSpec) -> bytes | None:
    if _architecture(spec) == _architecture(read_header(SHIPPED).spec):  # a dense head's graph takes any classes
        return SHIPPED_GRAPH.read_bytes()
    return cache.read_entry(_entry(spec))


def store_graph(spec: ModelSpec, graph: bytes) -> None:
    cache.write_entry(_entry(spec), graph)


def _entry(spec: ModelSpec) -> Path:
    return cache.entry_path(".graph", graph_key(spec), version("timm"), version("yolov1"))


def _architecture(spec: ModelSpec) -> str:
    return json.dumps(
        spec.model_dump(exclude={"classes": True, "resize": True, "backbone": {"pretrained"}}), sort_keys=True
    )
