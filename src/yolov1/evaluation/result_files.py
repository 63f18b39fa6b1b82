"""The devkit's result files: one for each class, with lines of `image_id score xmin ymin xmax ymax`."""

import math
import re
from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from yolov1.core.errors import UserError
from yolov1.core.files import file_safe, read_lines, read_text, write_file
from yolov1.core.names import match_classes, normalised
from yolov1.core.structures import Array, Record, Split
from yolov1.evaluation.matching import gather_ground_truth, match
from yolov1.evaluation.table import DetectionTable

# The files count pixels from 1 and include both ends, like the labels that `data/formats/voc_xml.py` reads.
TO_DEVKIT = np.array([1, 1, 0, 0])
HINT_ROWS = 2000


def read_result_files(folder: Path, split: Split, chosen: Collection[str] | None = None) -> DetectionTable:
    """Every class that has true boxes, or every `chosen` one, needs a file."""
    files = {path: _class_of(path, split.classes) for path in _files_in(folder)}
    indices = {record.id: index for index, record in enumerate(split.records)}
    needed = {label for record in split.records for label in record.labels[~record.difficult].tolist()}
    rows = [np.empty(0)]
    for label, name in enumerate(split.classes):
        own = [path for path, its_class in files.items() if its_class == name]
        if len(own) > 1:
            raise UserError(f"{own[0]} and {own[1].name} both hold detections of {name}. Keep one of them.")
        if own:
            rows.append(np.fromiter(chain.from_iterable(_read_rows(own[0], label, indices, split.title)), float))
        elif label in needed and (chosen is None or name in chosen):
            raise UserError(
                f"{folder} has no file for the class {name!r}, such as comp4_det_test_{file_safe(name)}.txt. "
                "If the detector found none, add an empty one. --classes leaves a class out."
            )
    table = DetectionTable.from_flat(np.concatenate(rows))
    table.boxes[:] -= TO_DEVKIT
    return table


def image_ids_in(folder: Path) -> list[str]:
    return list(dict.fromkeys(line.rsplit(maxsplit=5)[0] for file in _files_in(folder) for line in read_lines(file)))


def coordinate_hint(detections: DetectionTable, split: Split) -> str | None:
    """A note if the boxes of result files seem not to be corners in pixels."""
    rows = detections.ranked().rows[:HINT_ROWS]
    truth, stated = gather_ground_truth(split), rows[:, 3:] + TO_DEVKIT
    start, size = stated[:, :2], stated[:, 2:]

    def hits(boxes: Array) -> int:
        return int(match(DetectionTable(np.hstack([rows[:, :3], boxes])), truth, len(split.classes))[0].sum())

    readings = {
        "x, y, width and height": np.hstack([start, start + size]),
        "a centre, width and height": np.hstack([start - size / 2, start + size / 2]),
    }
    best = max(readings, key=lambda name: hits(readings[name]))
    if len(rows) and stated.max() <= 2:
        best = "fractions of the image"
    elif hits(readings[best]) <= 1.2 * hits(rows[:, 3:]) and (size < start).any(axis=1).sum() <= len(rows) / 10:
        return None
    return f"The boxes look like {best}, but result files hold `xmin ymin xmax ymax` in pixels. Convert them."


def split_behind(*folders: Path) -> Split:
    """An unlabelled split of the classes and images that result files name, for reading them without their data."""
    files = [file for folder in folders for file in _files_in(folder)]
    names = [found for file in files if (found := re.fullmatch(r"comp\d.*?_det_([^_]+)_(.+)", file.stem))]
    if not files or len(names) < len(files):
        raise UserError("Without --data, the files in both folders need names like comp4_det_test_dog.txt.")
    ids = [image_id for folder in folders for image_id in image_ids_in(folder)]
    records = [
        Record(Path(), np.empty((0, 4)), np.empty(0, int), np.empty(0, bool), name=image_id)
        for image_id in dict.fromkeys(ids)
    ]
    return Split("", names[0][1], tuple(dict.fromkeys(unquote(name[2]) for name in names)), records, is_labelled=False)


def check_folder_is_free(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.glob("*.txt"))):
        raise UserError(f"{folder} is in use, and result files are never overwritten. Give a new folder.")


def write_result_files(folder: Path, detections: DetectionTable, split: Split) -> None:
    check_folder_is_free(folder)
    folder.mkdir(parents=True, exist_ok=True)
    ids = [record.id for record in split.records]
    for label, name in enumerate(split.classes):
        own = DetectionTable(detections.rows[detections.labels == label])
        # Nine digits keep a float32 score exactly, and with it the order that the AP depends on.
        lines = [
            f"{ids[image]} {score:.9g} {x0:.6f} {y0:.6f} {x1:.6f} {y1:.6f}\n"
            for image, score, (x0, y0, x1, y1) in zip(
                own.images.tolist(), own.scores.tolist(), (own.boxes + TO_DEVKIT).tolist(), strict=True
            )
        ]
        write_file(folder / f"comp4_det_{file_safe(split.name)}_{file_safe(name)}.txt", "".join(lines))


def _files_in(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder. Give the one that holds comp4_det_test_<class>.txt.")
    return sorted(path for path in folder.iterdir() if path.suffix.lower() == ".txt" and not path.name.startswith("."))


def _class_of(path: Path, classes: tuple[str, ...]) -> str | None:
    """The longest class name that the file's name ends with, so that hot_dog's file isn't taken for dog's."""
    words = normalised(unquote(path.stem)).split("_")
    labels = (match_classes(["_".join(words[start:])], classes)[0] for start in range(len(words)))
    return next((classes[label] for label in labels if label is not None), None)


def _read_rows(path: Path, label: int, indices: dict[str, int], split_name: str) -> Iterator[tuple[float, ...]]:
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not (fields := line.strip().rsplit(maxsplit=5)):
            continue
        try:
            score, x0, y0, x1, y1 = map(float, fields[1:])
            if not math.isfinite(score + x0 + y0 + x1 + y1):
                raise ValueError
            yield indices[fields[0]], label, score, x0, y0, x1, y1
        except ValueError:
            raise UserError(
                f"{path}:{number}: expected `image_id score xmin ymin xmax ymax`, not {line!r:.80}"
            ) from None
        except KeyError:
            raise UserError(f"{path}:{number}: {split_name} has no image {fields[0]!r}. Is --split right?") from None
