"""Resizing, the threshold and NMS around an exported network, so that the ONNX file is the whole detector."""

import onnx
import onnx.parser
import onnx.utils

from yolov1.core.spec import ModelSpec

MARK = "end_to_end"  # in the metadata
RAW = {"boxes": "raw_boxes", "scores": "raw_scores"}

BEFORE = """
before (uint8[height, width, 3] image) => (uint8[1, {side}, {side}, 3] images) {{
    e_first = Constant <value_ints = [0]> ()
    e_batch = Unsqueeze (image, e_first)
    e_planes = Transpose <perm = [0, 3, 1, 2]> (e_batch)
    e_floats = Cast <to = 1> (e_planes)
    e_size = Constant <value_ints = [1, 3, {side}, {side}]> ()
    e_resized = Resize <mode = "linear", coordinate_transformation_mode = "{mode}"> (e_floats, , , e_size)
    e_rounded = Round (e_resized)
    e_bytes = Cast <to = 2> (e_rounded)
    images = Transpose <perm = [0, 2, 3, 1]> (e_bytes)
}}"""
AFTER = """
after (float[1, k, 4] raw_boxes) => (float[found, 4] boxes, float[found] scores, int64[found] labels) {{
    e_by_class = Transpose <perm = [0, 2, 1]> (raw_scores)
    e_limit = Shape <start = 1, end = 2> (raw_boxes)
    e_iou = Constant <value_floats = [{nms:.9f}]> ()
    e_threshold = Constant <value_floats = [{score:.9f}]> ()
    e_kept = NonMaxSuppression (raw_boxes, e_by_class, e_limit, e_iou, e_threshold)
    e_scores = GatherND (e_by_class, e_kept)
    e_count = Shape (e_scores)
    scores, e_order = TopK (e_scores, e_count)
    e_sorted = Gather (e_kept, e_order)
    e_one = Constant <value_int = 1> ()
    labels = Gather <axis = 1> (e_sorted, e_one)
    e_columns = Constant <value_ints = [0, 2]> ()
    e_rows = Gather <axis = 1> (e_sorted, e_columns)
    e_fractions = GatherND (raw_boxes, e_rows)
    e_low = Constant <value_float = 0.0> ()
    e_high = Constant <value_float = 1.0> ()
    e_clipped = Clip (e_fractions, e_low, e_high)
    e_shape = Shape (image)
    e_xyxy = Constant <value_ints = [1, 0, 1, 0]> ()
    e_sides = Gather (e_shape, e_xyxy)
    e_extent = Cast <to = 1> (e_sides)
    boxes = Mul (e_clipped, e_extent)
}}"""


def end_to_end(model: onnx.ModelProto, spec: ModelSpec, score: float, nms: float) -> onnx.ModelProto:
    """In place: image (height, width, 3) RGB uint8 -> boxes (K, 4) corners in its pixels, scores and labels (K,)."""
    mode = {"bilinear": "half_pixel", "aligned_corners": "align_corners"}[spec.resize]
    before = onnx.parser.parse_graph(BEFORE.format(side=spec.input_size, mode=mode))
    after, graph = onnx.parser.parse_graph(AFTER.format(score=score, nms=nms)), model.graph
    for node in graph.node:
        for names in (node.input, node.output):
            names[:] = [RAW.get(name, name) for name in names]
    for output in graph.output:
        output.name = RAW[output.name]
    graph.value_info.extend([*graph.input, *graph.output])  # for `network_of`
    for field, content in (
        ("node", [*before.node, *graph.node, *after.node]),
        ("input", before.input),
        ("output", after.output),
    ):
        graph.ClearField(field)
        getattr(graph, field).extend(content)
    model.metadata_props.add(key=MARK, value=f"score {score:g}, nms {nms:g}")
    return model


def network_of(graph: bytes) -> bytes:
    """The network inside an end-to-end file, so that `Detector` can apply its own settings to it."""
    return (
        onnx.utils.Extractor(onnx.load_from_string(graph))
        .extract_model(["images"], [*RAW.values()])
        .SerializeToString()
    )
