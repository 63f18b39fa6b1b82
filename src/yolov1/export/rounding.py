"""Rounding a quantised network's convolutions so that their errors cancel, as in GPTQ (Frantar et al., 2022).

A small network has no weights to spare: rounding each to the nearest is most of what int8 costs it.
"""

from collections.abc import Iterable

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from onnx.numpy_helper import from_array, to_array

from yolov1.core.structures import Array

MAX_FAN_IN = 2304  # the work grows with its cube, and a filter with more weights averages their errors out
PATCHES = 256  # from each picture, for each layer
DAMPING = 0.01


def round_again(quantised: onnx.ModelProto, original: onnx.ModelProto, images: Iterable[Array]) -> None:
    """Choose the integers of `quantised`'s convolutions anew, in place. images: (1, side, side, 3) RGB uint8 each."""
    stored, exact = ({each.name: each for each in model.graph.initializer} for model in (quantised, original))
    source_of = {node.output[0]: node.input for node in quantised.graph.node if node.op_type == "DequantizeLinear"}
    weight_of = {node.name: source_of.get(node.input[1]) for node in quantised.graph.node if node.op_type == "Conv"}
    layers = [
        (node, to_array(weight))
        for node in original.graph.node
        if weight_of.get(node.name)
        and (weight := exact.get(node.input[1]))
        and len(weight.dims) == 4
        and np.prod(weight.dims[1:]) <= MAX_FAN_IN
    ]
    for (node, weight), moments in zip(layers, _input_moments(original, layers, images), strict=True):
        integers, scales, *_ = (stored[name] for name in weight_of[node.name] or ())
        nearest, steps = to_array(integers), weight / to_array(scales).reshape(-1, 1, 1, 1)
        rounded = round_with_feedback(
            steps.reshape(len(moments), -1, moments.shape[-1]), moments, nearest.min(), nearest.max()
        )
        integers.CopyFrom(from_array(rounded.reshape(weight.shape).astype(nearest.dtype), integers.name))


def round_with_feedback(weights: Array, moments: Array, low: int, high: int) -> Array:
    """Round the weights one input at a time, and have those that are left make up for each error.

    weights: (groups, filters, inputs). moments: (groups, inputs, inputs), the sums of the inputs' products.
    """
    energy = np.einsum("gii->gi", moments)
    order = np.argsort(-energy.sum(axis=0))  # the strongest first, while there are most weights to make up for them
    damping = (DAMPING * energy.mean(axis=1) + 1e-9)[:, None, None] * np.eye(len(order))
    feedback = np.linalg.cholesky(np.linalg.inv(moments[:, order][:, :, order] + damping))
    shares = feedback / np.einsum("gii->gi", feedback)[:, None]  # of each earlier input's error
    rounded, errors = np.empty(weights.shape), np.empty_like(weights.swapaxes(1, 2), np.float64, order="C")
    for step, index in enumerate(order):
        wanted = weights[..., index] - (shares[:, step, None, :step] @ errors[:, :step])[:, 0]
        rounded[..., index] = wanted.round().clip(low, high)
        errors[:, step] = wanted - rounded[..., index]
    return rounded


def _input_moments(
    model: onnx.ModelProto, layers: list[tuple[onnx.NodeProto, Array]], images: Iterable[Array]
) -> list[Array]:
    """For each convolution, (groups, inputs, inputs): the sums of products within the patches that it reads."""
    import onnxruntime

    tapped = onnx.ModelProto.FromString(model.SerializeToString())
    names = [node.input[0] for node, _ in layers]
    tapped.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, set(names)))
    session, rng = onnxruntime.InferenceSession(tapped.SerializeToString()), np.random.default_rng(0)
    sums: list[Array] = [np.zeros(())] * len(layers)
    for image in images if layers else ():
        for index, ((_, weight), (features,)) in enumerate(
            zip(layers, session.run(names, {"images": image}), strict=True)
        ):
            margins = [(0, 0), *((side // 2,) * 2 for side in weight.shape[2:])]
            windows = sliding_window_view(np.pad(features, margins), weight.shape[2:], axis=(1, 2))
            rows, columns = (rng.integers(side, size=PATCHES) for side in windows.shape[1:3])
            patches = windows[:, rows, columns].swapaxes(0, 1).reshape(PATCHES, -1, weight[0].size).swapaxes(0, 1)
            sums[index] = sums[index] + (patches.swapaxes(1, 2) @ patches).astype(np.float64)
    return sums
