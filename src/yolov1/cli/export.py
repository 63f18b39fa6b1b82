"""yolov1 export"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from yolov1.cli.options import add_format, add_nms, add_size, add_split, add_weights, fraction
from yolov1.core.errors import UserError
from yolov1.core.files import prepare_new_file, write_file

if TYPE_CHECKING:
    from onnx import ModelProto

    from yolov1.core.spec import ModelSpec
    from yolov1.weights.header import Header


def add_parser(new_parser: Callable[..., argparse.ArgumentParser]) -> None:
    parser = new_parser("export", help="write a detector as one self-contained ONNX file")
    add_weights(parser, "a run folder or a .safetensors")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help="an .onnx; or a .safetensors, in float16"
    )
    parser.add_argument("--int8", action="store_true", help="quantise, and report the mAP before and after")
    parser.add_argument("--data", type=Path, help="with --int8: its training images calibrate")
    parser.add_argument("--end-to-end", action="store_true", help="include resizing, the threshold and suppression")
    parser.add_argument("--score", type=fraction, help="with --end-to-end: the lowest score to keep (default: 0.25)")
    add_nms(parser)
    add_size(parser)
    add_split(parser)
    add_format(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    suffix = options.out.suffix.lower()
    if suffix != ".onnx" and (options.int8 or options.end_to_end or suffix != ".safetensors"):
        raise UserError(f"--out must end in .onnx, unlike {options.out}.")
    if options.int8 != bool(options.data):
        raise UserError("--int8 and --data go together: the data is what it calibrates on.")
    if not options.end_to_end and (options.score, options.nms) != (None, None):
        raise UserError("--score and --nms go with --end-to-end. Without it, the file gives every box.")
    prepare_new_file(options.out)

    from yolov1.weights.header import find_weights, read_trusted_header

    file = find_weights(options.weights)
    header = read_trusted_header(file, options.trust, by_name_only=True)
    header.spec.refuse_unless_yolo()
    if suffix == ".safetensors":
        from yolov1.weights.file import load_network, save_weights

        save_weights(options.out, load_network(file, options.trust, options.size), half=True, **dict(header))
    else:
        write_file(options.out, _onnx(file, header.at_size(options.size), options).SerializeToString())
    print(f"Wrote {options.out}, {options.out.stat().st_size / 1e6:.1f} MB")


def _onnx(file: Path, header: Header, options: argparse.Namespace) -> ModelProto:
    from yolov1.export.end_to_end import end_to_end
    from yolov1.export.onnx_file import optimised, weights_to_onnx
    from yolov1.inference.nms import DEFAULT_SCORE, NMS_IOU

    model = optimised(weights_to_onnx(file, header, options.trust))
    model = _int8(model, header.spec, options) if options.int8 else model
    if not options.end_to_end:
        return model
    score, nms = (
        default if given is None else given
        for given, default in ((options.score, DEFAULT_SCORE), (options.nms, NMS_IOU))
    )
    return end_to_end(model, header.spec, score, nms)


def _int8(model: ModelProto, spec: ModelSpec, options: argparse.Namespace) -> ModelProto:
    from yolov1.data.datasets.custom import ALL
    from yolov1.data.loading import load_split
    from yolov1.data.source import spread
    from yolov1.evaluation.scores import evaluate
    from yolov1.export.int8 import CALIBRATION_IMAGES, quantise
    from yolov1.inference.compiled import load_onnx
    from yolov1.inference.detector import Detector
    from yolov1.inference.evaluating import detect_split, unknown_classes

    train = load_split(options.data, "train", options.format)[0]
    scored = load_split(options.data, options.split, options.format, options.protocol)[0]
    if scored.name == ALL and not options.split:  # which would hold the calibration images
        scored = load_split(options.data, "val", options.format, options.protocol)[0]

    def report(title: str, graph: ModelProto) -> ModelProto:
        detector = Detector.for_evaluation(load_onnx(graph.SerializeToString(), options.out))
        scores = evaluate(detect_split(detector, scored), scored, unknown_classes(detector, scored))
        print(f"{title:<8} {scores.headline()}", flush=True)
        return graph

    pictures = [record.path for record in spread(train.records, CALIBRATION_IMAGES)]
    return report("int8", quantise(report("float32", model), spec, pictures))
