"""Darknet's and Ultralytics' labels: a .txt for each image, with rows of `class x y width height` in fractions."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from yolov1.core.errors import UserError
from yolov1.core.files import read_text
from yolov1.data.formats import yolo_config
from yolov1.data.formats.file_index import FileIndex, split_in_name
from yolov1.data.formats.labels import ImageLabels, LabelledBox, Labels, box_around, refuse_if_huge

MAX_FRACTION = 1.5  # boxes overshoot a little; a larger number counts pixels
OTHER_ROWS = {15: "KITTI's", 16: "KITTI's", 10: "DOTA's"}  # by their number of fields, one of which is a word

Row = tuple[int, list[str]]  # the line's number, and its fields


def label_files(index: FileIndex) -> list[Path]:
    """The .txt files, without the lists of classes and of images, and read-me files."""
    stems = {key[-1] for key in index.keys.values()}
    others = (*yolo_config.NAMES_FILES, "readme", "license")
    return [
        file
        for file in index.ending(".txt")
        if file.stem in stems
        or not (file.name.lower().startswith(others) or (split_in_name(file) and not _has_rows(file)))
    ]


def read_yolo_txt(index: FileIndex) -> Labels:
    config_file, config = yolo_config.find_config(index)
    labels = Labels(splits=yolo_config.stated_splits(config_file, config, index) if config_file else {})
    files, kinds = index.pair(label_files(index)), Counter[str]()
    for file in list(files.values())[:20]:
        _refuse_other_rows(file)
    names = yolo_config.class_names(config_file, config, index)
    labels.classes, doubtful = list(names.values()), []
    for image, file in files.items():
        labels.images[image] = ImageLabels(file, [], in_fractions=True)
        with index.problems.reading(file):
            for number, fields in _rows(file):
                kinds[kind := _kind_of(fields := fields[:5] if "kpt_shape" in config else fields)] += 1
                labels.images[image].objects.append(_read_row(file, number, fields, kind, names))
                if kind in ("joined", "tracked"):
                    doubtful.append((file, number, kind))
    # Among real polygons, such rows are polygons too.
    for file, number, kind in () if kinds["polygon"] else doubtful:
        if kind == "tracked" and kinds["tracked"] >= kinds["joined"]:
            index.problems.block(
                file, f"Line {number} looks like a prediction with a score and a track id. Keep its first 5 numbers."
            )
        elif kind == "joined" and kinds["joined"] < kinds["box"]:
            index.problems.block(
                file,
                f"Line {number} is a polygon among boxes. If it is rows that lost their line end, part them; if not, "
                "repeat its first corner at its end.",
            )
    return labels


def write_yolo_txt(path: Path, objects: Sequence[LabelledBox], size: tuple[int, int], classes: Sequence[str]) -> None:
    (width, height), label_of = size, {name: label for label, name in enumerate(classes)}
    rows = [
        f"{label_of[name]} {(x0 + x1) / 2 / width:.7f} {(y0 + y1) / 2 / height:.7f} "
        f"{(x1 - x0) / width:.7f} {(y1 - y0) / height:.7f}\n"
        for name, (x0, y0, x1, y1), _ in objects
    ]
    path.write_text("".join(rows))


def _rows(file: Path) -> list[Row]:
    refuse_if_huge(file)
    return [(number, fields) for number, line in enumerate(read_text(file).splitlines(), 1) if (fields := line.split())]


def _has_rows(file: Path) -> bool:
    with file.open("rb") as content:
        return len(content.readline(1000).split()) >= 5 and file.stat().st_size < 1e6


def _refuse_other_rows(file: Path) -> None:
    with file.open("rb") as content:
        fields = content.readline(1000).split()
    if (owner := OTHER_ROWS.get(len(fields))) and sum(field[:1].isalpha() for field in fields) == 1:
        raise UserError(
            f"{file}: these rows are not YOLO's. They look like {owner}, which we don't read: convert them."
        )


def _kind_of(fields: list[str]) -> str:
    """Box, polygon, or one of two kinds of row that can be mistaken for a polygon."""
    if len(fields) == 7 and fields[6].isdecimal():
        return "tracked"
    with_spaces = len(fields) % 5 == 0 and all(field.isdecimal() for field in fields[::5])
    if len(fields) > 5 and (len(fields) % 4 == 1 or with_spaces) and fields[1:3] != fields[-2:]:
        return "joined"
    return "polygon" if len(fields) > 5 else "box"


def _read_row(file: Path, number: int, fields: list[str], kind: str, names: Mapping[int, str]) -> LabelledBox:
    def refusal(cause: str) -> UserError:
        return UserError(f"{file}: line {number}, {' '.join(fields)!r:.60}: {cause}")

    try:
        label, *values = map(float, fields)
    except ValueError:
        raise refusal("expected numbers with decimal points, and spaces between them.") from None
    if len(values) < 4 or len(values) % 2 or not math.isfinite(sum(values)):
        raise refusal("expected `class x y width height`, or a class and the corners of a polygon.")
    if label not in names:
        raise refusal(f"the class id {label:g} is unknown: the {len(names)} names start at id {min(names)}.")
    if len(values) > 4 and len(values) % 3 == 1 and set(values[6::3]) <= {0, 1, 2}:
        raise refusal("this looks like a box with keypoints. If it is, give kpt_shape in a data.yaml.")
    if max(values[:-1] if kind == "tracked" else values) > MAX_FRACTION:
        raise refusal("these look like pixels. Divide them by the image's width and height.")
    if kind == "tracked" and values[-1] > 1:
        raise refusal("this looks like a prediction with a score and a track id. Keep its first 5 numbers.")
    if len(values) > 4:
        return LabelledBox(names[int(label)], box_around(zip(values[::2], values[1::2], strict=True)))
    x, y, width, height = values
    return LabelledBox(names[int(label)], (x - width / 2, y - height / 2, x + width / 2, y + height / 2))
