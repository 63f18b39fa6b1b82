"""yolov1 eval"""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from yolov1.cli.options import DATA_HELP, WEIGHTS_HELP, add_device, add_format, add_json, add_split, fraction
from yolov1.errors import UserError
from yolov1.files import prepare_new_file

if TYPE_CHECKING:
    from yolov1.evaluation.findings import Assessed
    from yolov1.evaluation.table import DetectionTable
    from yolov1.structures import Split

FOR_THE_SERVER = Path("results/VOC2012/Main")


def add_parser(new_parser: Callable[..., argparse.ArgumentParser]) -> None:
    parser = new_parser("eval", help="score weights, or any detector's result files")
    several = {"type": Path, "action": "extend", "nargs": "+", "default": []}
    parser.add_argument("--weights", metavar="W", help=f"{WEIGHTS_HELP} (default: the shipped detector)", **several)  # type: ignore[arg-type]
    parser.add_argument("--detections", metavar="DIR", help="a folder of the VOC devkit's result files", **several)  # type: ignore[arg-type]
    parser.add_argument("--data", type=Path, required=True, help=DATA_HELP)
    add_format(parser)
    add_split(parser)
    parser.add_argument("--nms", type=fraction, metavar="IOU", help="with --weights (default: 0.5; 1 turns it off)")
    parser.add_argument(
        "--similar", action="append", nargs="+", metavar="CLASS", help="a group of similar classes; repeat for more"
    )
    parser.add_argument("--save-detections", type=Path, metavar="DIR", help="write the detections as result files")
    parser.add_argument("--report", type=Path, metavar="DIR", help="write a page with figures, as index.html")
    add_device(parser)
    add_json(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from yolov1.data.opening import open_split
    from yolov1.evaluation.error_types import VOC_GROUPS, analyse_errors
    from yolov1.evaluation.findings import Assessed
    from yolov1.evaluation.result_files import write_result_files
    from yolov1.evaluation.scores import score, usual_protocol

    _check(options)
    split, notes = open_split(options.data, options.split, options.format)
    if notes:
        print(
            f"Note: {notes[0]}" + f" `yolov1 check` lists {len(notes) - 1:,} more." * (len(notes) > 1), file=sys.stderr
        )
    if strays := [name for group in options.similar or () for name in group if name not in split.classes]:
        raise UserError(f"--similar: {strays[0]!r} is not one of {', '.join(split.classes)}.")
    if not split.is_labelled:
        _submit(options, split)
        return

    assessed = []
    for name, detections, unknown in _detectors(options, split):
        if options.save_detections:
            write_result_files(options.save_detections, detections, split)
        scores = score(detections, split, options.protocol or usual_protocol(split), unknown)
        assessed.append(
            Assessed(name, detections, scores, analyse_errors(detections, split, options.similar or VOC_GROUPS))
        )
        print(
            _as_json(assessed[-1])
            if options.json
            else f"{name}\n\n{assessed[-1].errors.report()}\n\n{scores.report()}\n"
        )
    if options.report:
        from yolov1.report.page import write_report

        write_report(options.report / "index.html", assessed, split, [note.message for note in notes[:3]])
        print(f"Report: {options.report / 'index.html'}", file=sys.stderr if options.json else sys.stdout)


def _check(options: argparse.Namespace) -> None:
    from yolov1.evaluation.result_files import check_folder_is_free

    if options.detections and not options.weights and options.nms is not None:
        raise UserError("--nms goes with --weights. Result files are scored as they are.")
    if options.save_detections:
        if len(options.weights + options.detections) > 1:
            raise UserError("--save-detections takes one detector at a time.")
        check_folder_is_free(options.save_detections)
    for name in ("index.html", "figures") if options.report else ():
        prepare_new_file(options.report / name, "--report")


def _detectors(options: argparse.Namespace, split: Split) -> Iterator[tuple[str, DetectionTable, set[str]]]:
    """Each one's name, detections, and the split's classes that it doesn't know."""
    from yolov1.evaluation.result_files import read_result_files

    paths = options.weights + options.detections
    are_distinct = len({path.name for path in paths} - {""}) == len(paths)
    names = {path: path.name if are_distinct else str(path) for path in paths} | {None: "shipped mobile_yolo"}
    for weights in options.weights if paths else [None]:
        from yolov1.inference.runtime import open_runtime
        from yolov1.inference.scoring import detect_split

        yield names[weights], *detect_split(open_runtime(weights, options.device), split, options.nms)
    for folder in options.detections:
        yield names[folder], read_result_files(folder, split), set()


def _submit(options: argparse.Namespace, split: Split) -> None:
    from yolov1.evaluation.result_files import check_folder_is_free, write_result_files

    if not options.save_detections or options.report:
        raise UserError(f"{split.name} has no public labels. Give just --save-detections, for the evaluation server.")
    folder = options.save_detections / FOR_THE_SERVER
    check_folder_is_free(folder)
    write_result_files(folder, next(_detectors(options, split))[1], split)
    print(
        f"Wrote {folder}. For the evaluation server, run in {options.save_detections}: tar czf results.tgz results",
        file=sys.stderr,
    )


def _as_json(assessed: Assessed) -> str:
    name, _, scores, errors = assessed
    return json.dumps(
        {
            "detector": name,
            "protocol": scores.protocol,
            "split": scores.split.split()[-1],
            "images": scores.images,
            "map": scores.map,
            "ap": scores.ap,
            "best_f1": scores.best_f1,
            "left_out": scores.left_out,
            "errors": errors.averaged(),
            "errors_pooled": errors.pooled(),
        }
    )
