"""Eight-bit weights and activations, with ranges measured on the user's own pictures."""

import logging
from collections.abc import Sequence
from pathlib import Path

import onnx

from yolov1.core.decoding import read_image
from yolov1.core.errors import missing_extra
from yolov1.core.images import resize
from yolov1.core.spec import ModelSpec
from yolov1.export.rounding import round_again

CALIBRATION_IMAGES = 300
WEIGHTED = ("Conv", "Gemm", "MatMul")


def quantise(model: onnx.ModelProto, spec: ModelSpec, pictures: Sequence[Path]) -> onnx.ModelProto:
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)  # NNCF has it look for a CUDA compiler
    try:
        import nncf
        from nncf.quantization.range_estimator import RangeEstimatorParametersSet
    except ImportError as error:
        raise missing_extra("--int8", "int8") from error

    nncf.set_log_level(logging.ERROR)
    images = [resize(read_image(path), spec.input_size, spec.resize)[None] for path in pictures]
    quantised = nncf.quantize(
        model,
        nncf.Dataset(images, lambda image: {"images": image}),
        subset_size=len(pictures),
        preset=nncf.QuantizationPreset.MIXED,  # leaky activations lie mostly on one side of zero
        # Rounding a shortcut's sums would add an error at every block.
        ignored_scope=nncf.Scope(names=_outside_the_layers(model.graph), types=["Add", "Resize"], validate=False),
        advanced_parameters=nncf.AdvancedQuantizationParameters(
            overflow_fix=nncf.OverflowFix.ENABLE,  # without VNNI, sums of 8-bit weights' products saturate
            activations_range_estimator_params=RangeEstimatorParametersSet.HISTOGRAM,
            disable_bias_correction=True,  # it would fit the integers that are replaced below
        ),
    )
    round_again(quantised, model, images)
    onnx.helper.set_model_props(quantised, {entry.key: entry.value for entry in model.metadata_props})
    return quantised


def _outside_the_layers(graph: onnx.GraphProto) -> list[str]:
    """The nodes that normalise and decode, which no layer with weights comes before or after. Eight bits would blur
    the boxes, and save nothing."""
    after_a_layer: set[str] = set()
    before_a_layer: set[str] = set()
    for node in graph.node:
        if node.op_type in WEIGHTED or after_a_layer.intersection(node.input):
            after_a_layer.update(node.output)
    for node in reversed(graph.node):
        if node.op_type in WEIGHTED or before_a_layer.intersection(node.output):
            before_a_layer.update(node.input)
    between = after_a_layer & before_a_layer
    return [node.name for node in graph.node if node.op_type not in WEIGHTED and between.isdisjoint(node.output)]
