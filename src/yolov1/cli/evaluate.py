"""yolov1 eval"""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from yolov1.cli.options import DATA_HELP, add_format, add_json, fraction
from yolov1.errors import UserError

if TYPE_CHECKING:
    from yolov1.evaluation.table import DetectionTable
    from yolov1.structures import Split


def add_parser(new_parser: Callable[..., argparse.ArgumentParser]) -> None:
    parser = new_parser("eval", help="score weights, or any detector's result files")
    scored = parser.add_mutually_exclusive_group(required=True)
    scored.add_argument("--weights", type=Path, metavar="W", help="a run folder or a .safetensors file")
    scored.add_argument("--detections", type=Path, metavar="DIR", help="a folder of the VOC devkit's result files")
    parser.add_argument("--data", type=Path, required=True, help=DATA_HELP)
    add_format(parser)
    parser.add_argument("--split", default="test", help="train, val, trainval, test, or VOC's holdout (default: test)")
    parser.add_argument("--protocol", choices=("voc07", "voc12", "coco"), help="default: voc07 on VOC2007, else voc12")
    parser.add_argument("--nms", type=fraction, metavar="IOU", help="with --weights (default: 0.5; 1 turns it off)")
    parser.add_argument("--save-detections", type=Path, metavar="DIR", help="write the detections as result files")
    add_json(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from yolov1.data.opening import open_split
    from yolov1.evaluation.result_files import check_folder_is_free, read_result_files, write_result_files
    from yolov1.evaluation.scores import Protocol, score

    if options.detections and options.nms is not None:
        raise UserError("--nms goes with --weights. Result files are scored as they are.")
    if options.save_detections:
        check_folder_is_free(options.save_detections)
    split, notes = open_split(options.data, options.split, options.format)
    if notes:
        print(f"Note: {notes[0]} (`yolov1 check` lists all {len(notes):,}.)", file=sys.stderr)
    if options.weights:
        detections, unknown = _detect(options.weights, split, options.nms)
    else:
        detections, unknown = read_result_files(options.detections, split), set()
    if options.save_detections:
        write_result_files(options.save_detections, detections, split)

    protocol: Protocol = options.protocol or ("voc07" if split.name.startswith("VOC2007") else "voc12")
    scores = score(detections, split, protocol, unknown)
    if options.json:
        fields = {"protocol": protocol, "split": options.split, "images": scores.images, "map": scores.map}
        print(json.dumps({**fields, "ap": scores.ap, "left_out": scores.left_out}))
    else:
        print(scores.report())


def _detect(weights: Path, split: Split, nms: float | None) -> tuple[DetectionTable, set[str]]:
    """The detections, and the split's classes that these weights don't know."""
    from tqdm import tqdm

    from yolov1.evaluation.table import DetectionTable
    from yolov1.inference.detector import Detector
    from yolov1.inference.suppression import NMS_IOU, SCORING_THRESHOLD
    from yolov1.process import keep_freed_memory

    keep_freed_memory()
    detector = Detector.load(weights, SCORING_THRESHOLD, NMS_IOU if nms is None else nms)
    count = len(split.records)
    found = tqdm(detector.stream(r.path for r in split.records), total=count, unit="img", leave=False, disable=None)
    table = DetectionTable.of(range(count), found)
    return table.relabelled(detector.classes, split.classes), set(split.classes) - set(detector.classes)
