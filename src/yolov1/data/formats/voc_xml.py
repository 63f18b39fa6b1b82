"""PASCAL VOC's XML: one file for each image."""

import itertools
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from yolov1.core.errors import UserError
from yolov1.core.names import normalised
from yolov1.data.formats.file_index import FileIndex
from yolov1.data.formats.labels import ImageLabels, LabelledBox, Labels, box_around_turned, refuse_if_huge

CORNER_TAGS = ("xmin", "ymin", "xmax", "ymax")
DIFFICULT = re.compile(r"[1-9][\d.]*|true|yes", re.IGNORECASE)  # tools write 0, Unspecified or None for the rest


def read_voc_xml(index: FileIndex) -> Labels:
    return Labels.from_files(index.pair(index.ending(".xml")), read_annotation, index.problems)


def read_annotation(path: Path) -> ImageLabels:
    """<filename> is ignored: tools leave stale ones there, and the file's own name says which image it is for."""
    refuse_if_huge(path)
    content = path.read_bytes().lstrip()
    if b"<!ENTITY" in content.replace(b"\0", b""):  # in UTF-16 too
        raise UserError(f"{path} declares XML entities, which are never expanded. Write the text out.")
    try:
        root = ElementTree.fromstring(content)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        if "multi-byte" in str(error) or (b"\0" not in content and content.decode(errors="ignore").encode() != content):
            raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
        raise UserError(f"{path} is not readable XML: {error}") from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    if root.tag != "annotation":
        raise UserError(f"{path} is not a VOC annotation: it starts with <{root.tag}>, not <annotation>.")
    size = (0, 0)
    if (stated := root.find("size")) is not None:
        with suppress(ValueError, OverflowError):
            size = (int(float(stated.findtext("width", ""))), int(float(stated.findtext("height", ""))))
    objects = [_read_object(element, path) for element in root.iter("object")]
    if len(list(root.iter("xmin"))) > len(objects) + len(root.findall(".//part//xmin")):
        raise UserError(f"{path} has a box outside of any <object>. Put each in one.")
    is_kept = (element.findtext("deleted", "").strip() != "1" for element in root.iter("object"))
    return ImageLabels(path, list(itertools.compress(objects, is_kept)), size)


def _read_object(element: ElementTree.Element, path: Path) -> LabelledBox:
    # Direct children only: a person's <part> has a <name> and a <bndbox> too.
    name, boxes = normalised(element.findtext("name", "")), element.findall("bndbox")
    if element.find("robndbox") is not None:
        raise UserError(f"{path} has roLabelImg's turned boxes, which we don't read. Save upright ones.")
    if not name or len(boxes) != 1:
        raise UserError(f"{path}: every <object> needs a <name> and one <bndbox>.")
    (box,) = boxes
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
    corners = (xmin - 1, ymin - 1, xmax, ymax)
    turn = (
        element.findtext("attributes/attribute[name='rotation']/value") or element.findtext("rotation") or "0"
    )  # CVAT's
    try:
        return LabelledBox(name, box_around_turned(corners, float(turn)), difficult)
    except ValueError:
        raise UserError(f"{path}: the rotation of a {name} must be a number of degrees, not {turn!r}.") from None


def write_voc_xml(path: Path, objects: Sequence[LabelledBox], size: tuple[int, int], image_name: str) -> None:
    def add(parent: ElementTree.Element, tag: str, **children: object) -> ElementTree.Element:
        element = ElementTree.SubElement(parent, tag)
        for child, text in children.items():
            ElementTree.SubElement(element, child).text = f"{text:.10g}" if isinstance(text, float) else str(text)
        return element

    root = add(ElementTree.Element(""), "annotation", folder="JPEGImages", filename=normalised(image_name))
    add(root, "size", width=size[0], height=size[1], depth=3)
    for name, (x0, y0, x1, y1), difficult in objects:
        element = add(root, "object", name=name, pose="Unspecified", truncated=0, difficult=int(difficult))
        add(element, "bndbox", xmin=x0 + 1, ymin=y0 + 1, xmax=x1, ymax=y1)
    ElementTree.indent(root)
    path.write_bytes(ElementTree.tostring(root, "utf-8"))
