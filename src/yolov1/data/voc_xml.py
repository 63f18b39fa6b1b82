"""One annotation file in PASCAL VOC's XML."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from yolov1.errors import UserError

CORNER_TAGS = ("xmin", "ymin", "xmax", "ymax")
DIFFICULT = {"1": True, "1.0": True, "true": True, "yes": True}
DIFFICULT |= dict.fromkeys(("0", "0.0", "false", "no", "unspecified", ""), False)


class LabelledBox(NamedTuple):
    name: str
    box: tuple[float, float, float, float]  # corners in pixels
    difficult: bool = False


def read_objects(path: Path) -> list[LabelledBox]:
    try:
        root = ElementTree.fromstring(path.read_bytes().lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise UserError(f"{path} is not readable XML: {error}") from error
    if root.tag != "annotation":
        raise UserError(f"{path} is not a VOC annotation: it starts with <{root.tag}>, not <annotation>.")
    # Direct children only: a person's <part> has a <name> and a <bndbox> too.
    return [_read_object(element, path) for element in root.findall("object")]


def _read_object(element: ElementTree.Element, path: Path) -> LabelledBox:
    name, box = element.findtext("name", "").strip(), element.find("bndbox")
    if not name or box is None:
        raise UserError(f"{path}: every <object> needs a <name> and a <bndbox>.")
    texts = [box.findtext(tag, "") for tag in CORNER_TAGS]
    try:
        xmin, ymin, xmax, ymax = map(float, texts)
    except ValueError:
        raise UserError(f"{path}: the box of a {name} needs numbers in {CORNER_TAGS}, not {texts}.") from None
    if not (math.isfinite(xmin + ymin + xmax + ymax) and xmin <= xmax and ymin <= ymax):
        raise UserError(f"{path}: the box of a {name}, {texts}, needs xmin <= xmax and ymin <= ymax.")
    difficult = element.findtext("difficult", "").strip().lower()
    if difficult not in DIFFICULT:
        raise UserError(f"{path}: <difficult> must be 0 or 1, not {difficult!r}.")
    # VOC counts pixels from 1 and includes both ends. Taking 1 from the minima makes plain IoU equal the devkit's.
    # `evaluation/result_files.py` does the same for detections.
    return LabelledBox(name, (xmin - 1, ymin - 1, xmax, ymax), DIFFICULT[difficult])


def write_objects(path: Path, objects: Sequence[LabelledBox]) -> None:
    root = ElementTree.Element("annotation")
    for name, (x0, y0, x1, y1), difficult in objects:
        element = ElementTree.SubElement(root, "object")
        ElementTree.SubElement(element, "name").text = name
        ElementTree.SubElement(element, "difficult").text = str(int(difficult))
        box = ElementTree.SubElement(element, "bndbox")
        for tag, value in zip(CORNER_TAGS, (x0 + 1, y0 + 1, x1, y1), strict=True):
            ElementTree.SubElement(box, tag).text = str(value)
    ElementTree.ElementTree(root).write(path, encoding="utf-8")
