"""yolov1 rescore"""

import argparse
import math
from collections.abc import Callable
from pathlib import Path

from yolov1.cli.options import add_format, add_split, fraction
from yolov1.core.errors import UserError


def add_parser(new_parser: Callable[..., argparse.ArgumentParser]) -> None:
    parser = new_parser("rescore", help="raise a detector's scores where YOLO agrees with it")
    parser.add_argument("--detections", type=Path, required=True, metavar="DIR", help="the result files to rescore")
    parser.add_argument("--with", type=Path, required=True, metavar="DIR", dest="yolo", help="YOLO's result files")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--data", type=Path, help="fit the rule on each half of these images, for the other half")
    add_format(parser)
    add_split(parser)
    parser.add_argument("--weight", type=float, help="without --data: of YOLO's score times the IoU (default: 1)")
    parser.add_argument("--iou", type=fraction, help="without --data: the least overlap that counts (default: 0.5)")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from yolov1.data.loading import load_split
    from yolov1.evaluation.error_types import analyse_errors
    from yolov1.evaluation.rescoring import cross_fit, raised, support
    from yolov1.evaluation.result_files import (
        check_folder_is_free,
        image_ids_in,
        read_result_files,
        split_behind,
        write_result_files,
    )
    from yolov1.evaluation.scores import evaluate

    if options.data and (options.weight, options.iou) != (None, None):
        raise UserError("--weight and --iou are fitted when there is --data. Leave out one or the other.")
    if not math.isfinite(options.weight or 0):
        raise UserError("--weight must be a finite number.")
    check_folder_is_free(options.out)
    if options.data:
        named = {*image_ids_in(options.detections), *image_ids_in(options.yolo)}
        split = load_split(options.data, options.split, options.format, options.protocol, named)[0]
    else:
        split = split_behind(options.detections, options.yolo)
    detections, yolo = (read_result_files(folder, split) for folder in (options.detections, options.yolo))
    if not options.data:
        weight, least_iou = 1 if options.weight is None else options.weight, 0.5 if options.iou is None else options.iou
        write_result_files(options.out, raised(detections, weight * support(detections, yolo, least_iou)), split)
        print(f"Wrote {options.out}, rescored by our rule with --weight {weight:g} --iou {least_iou:g}")
        return

    rescored, rules = cross_fit(detections, yolo, split)
    write_result_files(options.out, rescored, split)
    fitted = " and ".join(f"--weight {rule.weight:g} --iou {rule.least_iou:g}" for rule in rules)
    print(f"Wrote {options.out}. The rule is ours: the paper gives none. The two halves got {fitted}.")
    for title, table in (("alone", detections), ("cross-fitted", rescored)):
        background = analyse_errors(table, split).averaged()["background"]
        print(f"{title:<13} {evaluate(table, split).headline()}; background errors {background:.1%}")
