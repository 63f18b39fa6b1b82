"""LabelMe's JSON: one file for each image."""

import math
from collections import defaultdict
from pathlib import Path

from pydantic import Field

from yolov1.data.formats.file_index import FileIndex
from yolov1.data.formats.json_files import Entry, Name, parse_json
from yolov1.data.formats.labels import ImageLabels, LabelledBox, Labels, Problems, box_around

MAX_MEGABYTES = 200  # a file may hold its image too
NO_OBJECTS = ("__ignore__", "_background_")  # the labels that LabelMe reserves
WITHOUT_AREA = ("point", "points", "line", "linestrip")


class _Shape(Entry):
    label: Name
    points: list[tuple[float, float]] = Field(min_length=1)
    shape_type: str | None = None
    group_id: str | None = None
    difficult: bool | None = None


class _File(Entry):
    shapes: list[_Shape]
    width: float | None = Field(None, alias="imageWidth")
    height: float | None = Field(None, alias="imageHeight")


def is_present(index: FileIndex) -> bool:
    return any(b'"shapes"' in file.read_bytes() for file in index.named_like_images(".json")[:5])


def read_labelme_json(index: FileIndex) -> Labels:
    return Labels.from_files(
        index.pair(index.ending(".json")), lambda file: _read(file, index.problems), index.problems
    )


def _read(file: Path, problems: Problems) -> ImageLabels:
    """Shapes with the same label and group are parts of one object."""
    content = parse_json(file, _File, "LabelMe's", MAX_MEGABYTES)
    points: dict[tuple[str, bool, object], list[tuple[float, float]]] = defaultdict(list)
    for number, shape in enumerate(content.shapes):
        if shape.label in NO_OBJECTS:
            continue
        if shape.shape_type in WITHOUT_AREA:
            problems.note(file, f"The {shape.label!r} is a {shape.shape_type}, which has no box, and is left out.")
            continue
        own = shape.points
        if shape.shape_type == "circle":
            (x, y), radius = own[0], math.dist(own[0], own[-1])
            own = [(x - radius, y - radius), (x + radius, y + radius)]
        is_part = shape.group_id is not None and shape.shape_type != "rectangle"
        points[shape.label, bool(shape.difficult), shape.group_id if is_part else number] += own
    objects = [LabelledBox(name, box_around(own), difficult) for (name, difficult, _), own in points.items()]
    return ImageLabels(file, objects, (content.width or 0, content.height or 0))
