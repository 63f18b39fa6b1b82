"""yolov1 eval"""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from yolov1.cli import options as common
from yolov1.core.errors import UserError
from yolov1.core.files import prepare_new_file

if TYPE_CHECKING:
    from yolov1.core.structures import Split
    from yolov1.data.formats.labels import Problem
    from yolov1.evaluation.findings import Assessed
    from yolov1.inference.detector import Detector
    from yolov1.inference.runtime import Runtime

FOR_THE_SERVER = Path("results/VOC2012/Main")
NOTES_SHOWN = 5


def add_parser(new_parser: Callable[..., argparse.ArgumentParser]) -> None:
    parser = new_parser("eval", help="score weights, or any detector's result files")
    several: dict[str, Any] = {"type": Path, "action": "extend", "nargs": "+", "default": []}
    parser.add_argument(
        "--weights", metavar="W", help=f"{common.WEIGHTS_HELP} (default: the shipped detector)", **several
    )
    parser.add_argument("--detections", metavar="DIR", help="a folder of the VOC devkit's result files", **several)
    parser.add_argument("--data", type=Path, help=f"{common.DATA_HELP} (default: the data of the run in --weights)")
    common.add_format(parser)
    common.add_split(parser)
    common.add_classes(parser, "average over these classes alone")
    common.add_nms(parser)
    common.add_size(parser)
    common.add_tile(parser)
    parser.add_argument(
        "--similar", action="append", nargs="+", metavar="CLASS", help="a group of similar classes; repeat for more"
    )
    parser.add_argument("--save-detections", type=Path, metavar="DIR", help="write the detections as result files")
    parser.add_argument("--report", type=Path, metavar="DIR", help="write a page with figures, as index.html")
    common.add_trust(parser)
    common.add_device(parser)
    common.add_precision(parser)
    common.add_json(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from yolov1.core.names import labels_of
    from yolov1.evaluation.result_files import write_result_files

    _check(options)
    paths = options.weights + options.detections
    are_distinct = len({path.name for path in paths} - {""}) == len(paths)
    names = {path: path.name if are_distinct else str(path) for path in paths} | {None: "shipped mobile_yolo"}
    detectors = {names[weights]: _load(weights, options) for weights in (options.weights if paths else [None])}
    split, notes = _split_for(list(detectors.values()), options)
    if notes:
        more = f" `yolov1 check` lists {len(notes) - 1:,} more." * (len(notes) > 1)
        print(f"Note: {notes[0]}{more}", file=sys.stderr)
    if not split.is_labelled:
        _submit(list(detectors.values()), split, options)
        return
    options.classes = options.classes and [
        split.classes[n] for n in labels_of(options.classes, split.classes, "--classes")
    ]
    options.similar = [
        [split.classes[n] for n in labels_of(group, split.classes, "--similar")] for group in options.similar or ()
    ]

    assessed = []
    for name, source in [*detectors.items(), *((names[folder], folder) for folder in options.detections)]:
        assessed.append(each := _assess(name, source, split, options))
        if options.save_detections:
            write_result_files(options.save_detections, each.detections, split)
        runtime = None if isinstance(source, Path) else source.runtime
        title = f"{name}, in {runtime.name} and {runtime.precision}" if runtime else name
        print(
            _as_json(each, runtime)
            if options.json
            else f"{title}\n\n{each.errors.report()}\n\n{each.scores.report()}\n"
        )
    if options.report:
        from yolov1.report.page import write_report

        shown = [f"{note.file.parent.name}/{note.file.name}: {note.message}" for note in notes[:NOTES_SHOWN]]
        write_report(options.report / "index.html", assessed, split, shown)
        print(f"Report: {options.report / 'index.html'}", file=sys.stderr if options.json else sys.stdout)


def _check(options: argparse.Namespace) -> None:
    from yolov1.evaluation.result_files import check_folder_is_free

    for name in ("nms", "size", "tile", "precision") if options.detections and not options.weights else ():
        if getattr(options, name) is not None:
            raise UserError(f"--{name} goes with --weights. Result files are scored as they are.")
    if options.save_detections:
        if len(options.weights + options.detections) > 1:
            raise UserError("--save-detections takes one detector at a time.")
        check_folder_is_free(options.save_detections)
    if options.report:
        # Without its page, `figures` is what an earlier report left behind, and is made again.
        prepare_new_file(options.report / "index.html", "--report")


def _load(weights: Path | None, options: argparse.Namespace) -> Detector:
    from yolov1.inference.nms import EVALUATION_THRESHOLD

    return common.load_detector(weights, options, EVALUATION_THRESHOLD)


def _split_for(detectors: list[Detector], options: argparse.Namespace) -> tuple[Split, list[Problem]]:
    """The split to score. In a set that states none, it is all the images that no detector was trained on."""
    from yolov1.data import fingerprints
    from yolov1.data.datasets.custom import ALL
    from yolov1.data.loading import load_split
    from yolov1.evaluation.result_files import image_ids_in

    if not options.data:
        return _split_of_run(options), []
    named = {image_id for folder in options.detections for image_id in image_ids_in(folder)}
    split, notes = load_split(options.data, options.split, options.format, options.protocol, named)
    if split.name != ALL or options.split:
        return split, notes
    if named and (silent := sum(record.id not in named for record in split.records)):
        print(
            f"Note: no result file names {silent:,} of the images, so their objects count as missed.", file=sys.stderr
        )
    headers = [detector.runtime.header for detector in detectors]
    if any(each.step and each.trained_on is None and each.spec.classes == split.classes for each in headers):
        print(
            "Note: these weights don't record their training images, so only the automatic validation split is "
            "scored. If they haven't seen this set, add --split all.",
            file=sys.stderr,
        )
        return load_split(options.data, "val", options.format, options.protocol)
    return fingerprints.without_seen(
        split, set().union(*(fingerprints.unpack(each.trained_on) for each in headers))
    ), notes


def _split_of_run(options: argparse.Namespace) -> Split:
    """The test split of the first run's own data, or else its validation split."""
    from yolov1.config.source import build_source
    from yolov1.config.stored import NAME_IN_RUN, read_config
    from yolov1.core.trust import check_trust
    from yolov1.data.source import read_split

    runs = [path if path.is_dir() else path.parent for path in options.weights[:1]]
    if not (runs and (runs[0] / NAME_IN_RUN).is_file()):
        raise UserError("--data is needed, unless --weights is a run's folder.")
    data = read_config(runs[0]).data
    check_trust({"data": data.source}, options.trust, runs[0] / NAME_IN_RUN)
    source = build_source(data)
    for name in filter(None, [options.split] if options.split else [data.test_split, data.val_split]):
        if (split := read_split(source, name, options.protocol or data.protocol)).records:
            return split
    raise UserError(f"{runs[0]} has no split to score. Name one with --split, or give --data.")


def _assess(name: str, source: Detector | Path, split: Split, options: argparse.Namespace) -> Assessed:
    """Evaluate a detector, or a folder of result files."""
    from yolov1.data.fingerprints import marked_if_seen, unpack
    from yolov1.evaluation.error_types import VOC_GROUPS, analyse_errors
    from yolov1.evaluation.findings import Assessed
    from yolov1.evaluation.result_files import coordinate_hint, read_result_files
    from yolov1.evaluation.scores import evaluate

    if isinstance(source, Path):
        detections, unknown = read_result_files(source, split, options.classes), []
        if hint := coordinate_hint(detections, split):
            print(f"Note: {source}: {hint}", file=sys.stderr)
    else:
        from yolov1.inference.evaluating import detect_split, unknown_classes

        split = marked_if_seen(split, unpack(source.runtime.header.trained_on))
        detections, unknown = detect_split(source, split), unknown_classes(source, split)
    scores = evaluate(detections, split, unknown, options.classes)
    in_the_mean = detections.relabelled(
        [label if each in scores.ap else None for label, each in enumerate(split.classes)]
    )
    return Assessed(name, detections, scores, analyse_errors(in_the_mean, split, options.similar or VOC_GROUPS))


def _submit(detectors: list[Detector], split: Split, options: argparse.Namespace) -> None:
    from yolov1.evaluation.result_files import check_folder_is_free, write_result_files
    from yolov1.inference.evaluating import detect_split

    if not (options.save_detections and detectors) or options.report:
        raise UserError(f"{split.title} has no public labels. Give just --save-detections, for the evaluation server.")
    folder = options.save_detections / FOR_THE_SERVER
    check_folder_is_free(folder)
    write_result_files(folder, detect_split(detectors[0], split), split)
    print(
        f"Wrote {folder}. For the evaluation server, run in {options.save_detections}: tar czf results.tgz results",
        file=sys.stderr,
    )


def _as_json(assessed: Assessed, runtime: Runtime | None) -> str:
    name, _, scores, errors = assessed
    return json.dumps(
        {
            "detector": name,
            "runtime": runtime and runtime.name,
            "precision": runtime and runtime.precision,
            "protocol": scores.split.protocol,
            "split": scores.split.name,
            "remark": scores.split.remark or None,
            "images": len(scores.split.records),
            "map": scores.map,
            "classes": len(scores.ap),
            "ap": scores.ap,
            "best_f1": scores.best_f1,
            "unknown": scores.unknown,
            "left_out": scores.left_out,
            **({"coco": scores.coco, "cut_off": scores.cut_off} if scores.coco else {}),
            "errors": errors.averaged(),
            "errors_pooled": errors.pooled(),
        }
    )
