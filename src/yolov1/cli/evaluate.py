"""yolov1 eval"""

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path

from yolov1.cli.options import DATA_HELP, WEIGHTS_HELP, add_device, add_format, add_json, fraction
from yolov1.errors import UserError


def add_parser(new_parser: Callable[..., argparse.ArgumentParser]) -> None:
    parser = new_parser("eval", help="score weights, or any detector's result files")
    scored = parser.add_mutually_exclusive_group()
    scored.add_argument("--weights", type=Path, metavar="W", help=f"{WEIGHTS_HELP} (default: the shipped detector)")
    scored.add_argument("--detections", type=Path, metavar="DIR", help="a folder of the VOC devkit's result files")
    parser.add_argument("--data", type=Path, required=True, help=DATA_HELP)
    add_format(parser)
    parser.add_argument("--split", help="train, val, trainval, test, or VOC's holdout (default: test, or else val)")
    parser.add_argument("--protocol", choices=("voc07", "voc12", "coco"), help="default: voc07 on VOC2007, else voc12")
    parser.add_argument("--nms", type=fraction, metavar="IOU", help="with --weights (default: 0.5; 1 turns it off)")
    parser.add_argument("--save-detections", type=Path, metavar="DIR", help="write the detections as result files")
    add_device(parser)
    add_json(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from yolov1.data.opening import open_split
    from yolov1.evaluation.result_files import check_folder_is_free, read_result_files, write_result_files
    from yolov1.evaluation.scores import score, usual_protocol

    if options.detections and options.nms is not None:
        raise UserError("--nms goes with --weights. Result files are scored as they are.")
    if options.save_detections:
        check_folder_is_free(options.save_detections)
    split, notes = open_split(options.data, options.split, options.format)
    if notes:
        print(f"Note: {notes[0]} (`yolov1 check` lists all {len(notes):,}.)", file=sys.stderr)
    if options.detections:
        detections, unknown = read_result_files(options.detections, split), set[str]()
    else:
        from yolov1.inference.runtime import open_runtime
        from yolov1.inference.scoring import detect_split

        detections, unknown = detect_split(open_runtime(options.weights, options.device), split, options.nms)
    if options.save_detections:
        write_result_files(options.save_detections, detections, split)

    protocol = options.protocol or usual_protocol(split)
    scores = score(detections, split, protocol, unknown)
    if options.json:
        fields = {"protocol": protocol, "split": split.name.split()[-1], "images": scores.images, "map": scores.map}
        print(json.dumps({**fields, "ap": scores.ap, "left_out": scores.left_out}))
    else:
        print(scores.report())
