"""A CSV file with a row for each box, as Roboflow, TensorFlow's tutorials and keras-retinanet write it."""

import csv
import math
import re
from collections import defaultdict
from pathlib import Path

from yolov1.core.errors import UserError
from yolov1.core.files import read_text
from yolov1.core.names import normalised
from yolov1.data.formats.file_index import FileIndex, split_in_name, split_named
from yolov1.data.formats.labels import ImageLabels, LabelledBox, Labels, refuse_if_huge
from yolov1.data.formats.tables import add_table

MAX_MEGABYTES = 2000
CORNERS = ("xmin", "ymin", "xmax", "ymax")
# The headings that stand for each column, in lower case and without punctuation. The first that is present counts.
HEADINGS = {
    "image": ("filename", "imagepath", "filepath", "path", "image", "imagename", "file", "imageid", "img", "frame"),
    "class": ("class", "classname", "label", "labelname", "category", "name", "classid"),
    "xmin": ("xmin", "x1", "left"),
    "ymin": ("ymin", "y1", "top"),
    "xmax": ("xmax", "x2", "right"),
    "ymax": ("ymax", "y2", "bottom"),
    "width": ("imagewidth", "width"),
    "height": ("imageheight", "height"),
    "split": ("split", "set", "subset", "partition"),
    "difficult": ("difficult", "iscrowd", "isgroupof"),
    "third corner": ("x3",),
}
NEEDED = ("image", "class", *CORNERS)
WITHOUT_HEADINGS = {"image": 0, "xmin": 1, "ymin": 2, "xmax": 3, "ymax": 4, "class": 5}  # keras-retinanet's
ROW_WITHOUT_HEADINGS = re.compile(r"[^,]+\.[A-Za-z]{3,4}(, *[\d.]+){4}, *[^,\d][^,]*")


def label_files(index: FileIndex) -> list[Path]:
    if index.named and index.named.suffix.lower() in (".csv", ".tsv"):
        return [index.named]
    return [file for file in index.ending(".csv", ".tsv") if _layout(file)]


def read_csv_boxes(index: FileIndex) -> Labels:
    labels = Labels()
    for file in (files := label_files(index)):
        with index.problems.reading(file):
            add_table(labels, file, _read(file), index)
    if unread := [file for file in index.ending(".csv", ".tsv") if file not in files and split_in_name(file)]:
        for file in () if index.named else unread:
            index.problems.note(file, "It has no boxes under headings that we know, so it is not used.")
        return labels  # the images without a row may be that file's
    # Most tables have no row for an image without objects, so it goes with the others of its folder.
    splits_of = defaultdict(set)
    for split, images in labels.splits.items():
        for image in images:
            splits_of[image.parent].add(split)
    for image in index.images:
        if image not in labels.images and len(own := splits_of[image.parent]) == 1:
            labels.splits[next(iter(own))].append(image)
    return labels


def _layout(file: Path) -> tuple[str, int, dict[str, int]] | None:
    """The delimiter, the number of lines before the first box, and the columns by their meaning."""
    with file.open("rb") as content:
        lines = content.read(10_000).replace(b"\0", b"").decode("utf-8-sig", "ignore").splitlines()
    for number, line in enumerate(lines[:10], 1):
        for delimiter in ",;\t|":
            cells = [re.sub(r"[\W_]", "", cell.lower()) for cell in next(csv.reader([line], delimiter=delimiter), [])]
            columns = {
                key: cells.index(name) for key, names in HEADINGS.items() for name in reversed(names) if name in cells
            }
            if {"class", "name", "confidence"} <= set(cells):  # YOLOv5's table, whose `class` is an id
                columns["class"] = cells.index("name")
            if columns.keys() >= set(NEEDED):
                return delimiter, number, columns
    return (",", 0, WITHOUT_HEADINGS) if any(map(ROW_WITHOUT_HEADINGS.fullmatch, lines[:10])) else None


def _read(file: Path) -> list[tuple[str, ImageLabels, str | None]]:
    """Each image's name, labels and split."""
    refuse_if_huge(file, MAX_MEGABYTES)
    if not (layout := _layout(file)):
        raise UserError(f"{file} needs the columns filename, class, xmin, ymin, xmax and ymax.")
    (delimiter, skipped, columns), images = layout, dict[str, tuple[ImageLabels, str | None]]()
    if "third corner" in columns:
        raise UserError(f"{file} has four corners for each object. Give xmin, ymin, xmax and ymax.")
    lines, split_words = read_text(file).splitlines(keepends=True), set()
    try:
        for cells in (rows := csv.reader(lines[skipped:], delimiter=delimiter, skipinitialspace=True)):
            row = {key: cells[column].strip() if column < len(cells) else "" for key, column in columns.items()}
            if not any(row.values()) or (skipped and delimiter.join(cells).strip() == lines[skipped - 1].strip()):
                continue
            width, height = (_number(row.get(key) or "0") for key in ("width", "height"))
            box = tuple(_number(row[key]) for key in CORNERS) if any(row[key] for key in CORNERS) else None
            is_box_size = box and abs(width - box[2] + box[0]) <= 1 and abs(height - box[3] + box[1]) <= 1
            if row["image"] not in images:
                empty = ImageLabels(file, [], (0, 0) if is_box_size else (width, height))
                images[row["image"]] = empty, split_named([row.get("split", "")]) or split_in_name(file)
            own, _ = images[row["image"]]
            if not row["image"] or bool(box) != bool(name := normalised(row["class"])):
                raise ValueError("a row needs an image, and a class with its box or neither")
            split_words.add(row.get("split", ""))
            if box:
                is_difficult = row.get("difficult", "").lower() in ("1", "true", "yes")
                own.objects.append(LabelledBox(name, box, is_difficult))  # type: ignore[arg-type]
    except (ValueError, csv.Error) as error:
        raise UserError(f"{file}: line {skipped + rows.line_num}: {error}.") from None
    if split_named(split_words) and (
        unknown := sorted(each for each in split_words if each and not split_named([each]))
    ):
        raise UserError(f"{file}: {unknown[0]!r:.40} is not a split. Write train, val or test.")
    in_fractions = all(max(each.box) < 1.1 for own, _ in images.values() for each in own.objects)  # as Open Images
    return [(name, own._replace(in_fractions=in_fractions), split) for name, (own, split) in images.items()]


def _number(text: str) -> float:
    if re.fullmatch(r"\d{1,3},\d{3}", text):
        raise ValueError(f"{text!r} could be a decimal or thousands. Write it with a decimal point")
    if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?", text, re.IGNORECASE) or not math.isfinite(
        number := float(text.replace(",", "."))
    ):
        raise ValueError(f"{text!r:.40} is not a number")
    return number
