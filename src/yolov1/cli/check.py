"""yolov1 check"""

from __future__ import annotations

import argparse
import json
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from yolov1.cli.options import DATA_HELP, DRAWN_SUFFIXES, add_format, add_json
from yolov1.core.errors import UserError
from yolov1.core.files import prepare_new_file

if TYPE_CHECKING:
    from yolov1.data.datasets.custom import Dataset

SHEET_IMAGES, SHEET_SIDE = 24, 400


def add_parser(new_parser: Callable[..., argparse.ArgumentParser]) -> None:
    parser = new_parser("check", help="describe a data set, and list its problems")
    parser.add_argument("data", type=Path, metavar="DATA", help=DATA_HELP)
    add_format(parser)
    parser.add_argument("--out", type=Path, metavar="PATH", help="draw a contact sheet: a .jpg, a .png or a folder")
    parser.add_argument(
        "--size", type=int, default=416, metavar="PIXELS", help="the input size to judge small objects at"
    )
    add_json(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from yolov1.data.datasets.custom import read_dataset
    from yolov1.data.statistics import describe_small_objects

    sheet = options.out
    if sheet and sheet.suffix.lower() not in DRAWN_SUFFIXES:
        sheet = sheet / "contact_sheet.jpg"
    if sheet:
        prepare_new_file(sheet)
    dataset = read_dataset(options.data, options.format)
    small = describe_small_objects((each for own in dataset.splits.values() for each in own.values()), options.size)
    print(json.dumps(_as_json(dataset, small)) if options.json else _report(dataset, small))
    if sheet and any(dataset.splits.values()):
        _draw(dataset, sheet)
        print(f"Contact sheet: {sheet}", file=sys.stderr if options.json else sys.stdout)
    if blocking := sum(problem.blocking for problem in dataset.problems):
        raise UserError(f"{blocking:,} of the problems must be put right before training.")
    if not options.json:
        chosen = [f"data.format={options.format}"] if options.format else []
        print(f"\nNext: yolov1 train {shlex.join(['data=custom', f'data.root={options.data}', *chosen])}")


def _as_json(dataset: Dataset, small: str) -> dict[str, Any]:
    return {
        "format": dataset.format,
        "classes": dataset.classes,
        "splits": {
            name: {"images": len(records), "objects": sum(len(record.labels) for record in records.values())}
            for name, records in dataset.splits.items()
        },
        "small_objects": small or None,
        "problems": [problem._asdict() | {"file": str(problem.file)} for problem in dataset.problems],
    }


def _report(dataset: Dataset, small: str) -> str:
    import numpy as np
    from tabulate import tabulate

    from yolov1.data.statistics import PAPER_GRID, gather_objects

    found = [gather_objects(records.values()) for records in dataset.splits.values()]
    labels, sizes = (np.concatenate([np.empty(0), *(objects[part] for objects in found)]) for part in (0, 1))

    def row(title: str, counts: list[Any], own: Any) -> list[str]:
        spread = [f"{size:.0%}" for size in np.percentile(own, (5, 50, 95))] if len(own) else []
        return [title, *(f"{count:,}" for count in counts), *spread]

    rows = [
        row(name, [np.count_nonzero(objects.labels == label) for objects in found], sizes[labels == label])
        for label, name in enumerate(dataset.classes)
    ]
    rows.append(row("all objects", [len(objects.labels) for objects in found], sizes))
    rows.append(row("images", [len(records) for records in dataset.splits.values()], ()))
    headers = ["class", *dataset.splits, "small", "median", "large"]
    lost = sum(objects.lost_to_grid for objects in found)
    return "\n".join(
        [
            f"{dataset.root}: {dataset.format.upper()} labels, {len(dataset.classes):,} classes\n",
            tabulate(rows, headers, disable_numparse=True, stralign="right"),
            "\nSizes are a box's side as a fraction of its image's: the 5th, 50th and 95th percentiles.",
            *(
                ["There is no validation split, so val is a fifth of train, with copies and clips kept together."]
                * dataset.has_automatic_val
            ),
            f"The paper's {PAPER_GRID}x{PAPER_GRID} grid learns one object a cell, and would lose {lost:,} "
            f"({lost / max(1, len(labels)):.1%}).",
            *filter(None, [small]),
            f"\nProblems: {len(dataset.problems) or 'none'}",
            *(f"{'error' if problem.blocking else 'note'}: {problem}" for problem in dataset.problems),
        ]
    )


def _draw(dataset: Dataset, path: Path) -> None:
    import numpy as np

    from yolov1.core.decoding import read_image
    from yolov1.core.detections import Detections
    from yolov1.core.drawing import contact_sheet
    from yolov1.core.images import resize, write_image
    from yolov1.data.source import spread

    pictures = []
    for record in spread([record for records in dataset.splits.values() for record in records.values()], SHEET_IMAGES):
        boxes = record.boxes * SHEET_SIDE / np.tile(record.size or (), 2)
        truth = Detections(boxes, np.ones(len(boxes)), record.labels, dataset.classes)
        pictures.append(truth.draw(resize(read_image(record.path), SHEET_SIDE, "bilinear"), with_scores=False))
    write_image(path, contact_sheet(pictures, columns=6))
