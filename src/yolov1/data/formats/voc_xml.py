"""PASCAL VOC's XML: one file for each image."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from yolov1.core.errors import UserError
from yolov1.data.formats.file_index import FileIndex
from yolov1.data.formats.labels import ImageLabels, LabelledBox, Labels, Problems, refuse_if_huge

CORNER_TAGS = ("xmin", "ymin", "xmax", "ymax")
DIFFICULT = re.compile(r"[1-9][\d.]*|true|yes", re.IGNORECASE)  # tools write 0, Unspecified or None for the rest


def read_voc_xml(index: FileIndex, problems: Problems) -> Labels:
    labels = Labels()
    for image, file in index.pair(index.ending(".xml"), problems).items():
        labels.images[image] = ImageLabels(file, [])
        with problems.reading(file):
            labels.images[image] = read_annotation(file)
    return labels


def read_annotation(path: Path) -> ImageLabels:
    """<filename> is ignored: tools leave stale ones there, and the file's own name says which image it is for."""
    refuse_if_huge(path)
    content = path.read_bytes().lstrip()
    if b"<!ENTITY" in content.replace(b"\0", b""):  # in UTF-16 too
        raise UserError(f"{path} declares XML entities, which are never expanded. Write the text out.")
    try:
        root = ElementTree.fromstring(content)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise UserError(f"{path} is not readable XML: {error}") from error
    if root.tag != "annotation":
        raise UserError(f"{path} is not a VOC annotation: it starts with <{root.tag}>, not <annotation>.")
    size = (0, 0)
    if (stated := root.find("size")) is not None:
        with suppress(ValueError, OverflowError):
            size = (int(float(stated.findtext("width", ""))), int(float(stated.findtext("height", ""))))
    return ImageLabels(path, [_read_object(element, path) for element in root.iter("object")], size)


def _read_object(element: ElementTree.Element, path: Path) -> LabelledBox:
    # Direct children only: a person's <part> has a <name> and a <bndbox> too.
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
    difficult = DIFFICULT.fullmatch(element.findtext("difficult", "").strip()) is not None
    # VOC counts pixels from 1 and includes both ends. Taking 1 from the minima makes plain IoU equal the devkit's.
    # `evaluation/result_files.py` does the same for detections.
    return LabelledBox(name, (xmin - 1, ymin - 1, xmax, ymax), difficult)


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
