"""yolov1 export"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from yolov1.cli.options import add_format, add_split, add_weights
from yolov1.errors import UserError
from yolov1.files import prepare_new_file, write_file
from yolov1.process import collector_paused

if TYPE_CHECKING:
    from onnx import ModelProto

    from yolov1.spec import ModelSpec


def add_parser(new_parser: Callable[..., argparse.ArgumentParser]) -> None:
    parser = new_parser("export", help="write a detector as one self-contained ONNX file")
    add_weights(parser, "a run folder or a .safetensors")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help="an .onnx; or a .safetensors, in float16"
    )
    parser.add_argument("--int8", action="store_true", help="quantise, and report the mAP before and after")
    parser.add_argument("--data", type=Path, help="with --int8: its training images calibrate")
    add_split(parser)
    add_format(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    suffix = options.out.suffix.lower()
    if suffix != ".onnx" and (options.int8 or suffix != ".safetensors"):
        raise UserError(f"--out must end in .onnx, unlike {options.out}.")
    if options.int8 != bool(options.data):
        raise UserError("--int8 and --data go together: the data is what it calibrates on.")
    prepare_new_file(options.out)

    with collector_paused():
        from yolov1.weights.file import load_yolo, save_weights
        from yolov1.weights.onnx_file import to_onnx

        network = load_yolo(options.weights)
        model = to_onnx(network) if suffix == ".onnx" else None
    if model is None:
        save_weights(options.out, network, half=True)
    else:
        write_file(options.out, _int8(model, network.spec, options) if options.int8 else model.SerializeToString())
    print(f"Wrote {options.out}, {options.out.stat().st_size / 1e6:.1f} MB")


def _int8(model: ModelProto, spec: ModelSpec, options: argparse.Namespace) -> bytes:
    from yolov1.data.opening import open_split
    from yolov1.data.source import spread
    from yolov1.evaluation.scores import score, usual_protocol
    from yolov1.export.int8 import CALIBRATION_IMAGES, quantise
    from yolov1.inference.compiled import open_graph
    from yolov1.inference.scoring import detect_split

    (train, _), (scored, _) = (open_split(options.data, name, options.format) for name in ("train", options.split))

    def report(title: str, graph: bytes) -> bytes:
        detections, unknown = detect_split(open_graph(graph, options.out), scored)
        print(
            f"{title:<8} {score(detections, scored, options.protocol or usual_protocol(scored), unknown).headline()}",
            flush=True,
        )
        return graph

    report("float32", model.SerializeToString())
    pictures = [record.path for record in spread(train.records, CALIBRATION_IMAGES)]
    return report("int8", quantise(model, spec, pictures).SerializeToString())
