"""COCO's JSON: one file for each split, in the standard layout or Roboflow's."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from yolov1.core.errors import UserError
from yolov1.core.files import write_file
from yolov1.data.formats.file_index import FileIndex, split_in_name
from yolov1.data.formats.json_files import Entry, Name, parse_json
from yolov1.data.formats.labels import ImageLabels, LabelledBox, Labels, box_around_turned, refuse_if_huge
from yolov1.data.formats.tables import add_table

MAX_MEGABYTES = 2000
OTHER_TASKS = ("captions_", "person_keypoints_", "panoptic_", "stuff_")  # they lie beside the boxes


class _Attributes(Entry):
    rotation: float | None = None  # CVAT's, in degrees


class _Image(Entry):
    id: str
    file_name: str
    width: float | None = None
    height: float | None = None


class _Category(Entry):
    id: str
    name: Name
    supercategory: str | None = None


class _Annotation(Entry):
    image_id: str
    category_id: str
    bbox: tuple[float, float, float, float]  # left, top, width, height
    bbox_mode: Any = None  # Detectron2's, where 0 means corners
    iscrowd: bool | None = None
    ignore: bool | None = None
    attributes: _Attributes | list[Any] | None = None


class _Coco(Entry):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation] = []


def label_files(index: FileIndex) -> list[Path]:
    files = [file for file in index.ending(".json") if not file.name.startswith(OTHER_TASKS)]
    if index.named and index.named.suffix.lower() == ".json":
        return [index.named]
    for file in files:
        refuse_if_huge(file, MAX_MEGABYTES)
    return [
        file
        for file in files
        if re.search(rb'"(images|categories)"\s*:\s*\[\s*[^"\s]', file.read_bytes().replace(b"\0", b""))
    ]


def read_coco_json(index: FileIndex) -> Labels:
    labels = Labels(classes=[])
    for file in label_files(index):
        with index.problems.reading(file):
            _add_file(labels, file, index)
    return labels


def _add_file(labels: Labels, file: Path, index: FileIndex) -> None:
    coco = parse_json(file, _Coco, "COCO's", MAX_MEGABYTES)
    if not coco.annotations:
        index.problems.note(file, "It has no annotations, so it is not used.")
        return
    objects = _objects_by_image(coco, file)
    # Roboflow lists the project itself as a category, above the real ones.
    used = {annotation.category_id for annotation in coco.annotations}
    parents = {category.supercategory for category in coco.categories if category.supercategory != category.name}
    names = [category.name for category in coco.categories if category.id in used or category.name not in parents]
    labels.classes = list(dict.fromkeys([*(labels.classes or []), *names]))

    split = split_in_name(file)
    sizes = {each.id: (each.width or 0, each.height or 0) for each in coco.images}
    entries = [(each.file_name, ImageLabels(file, objects[each.id], sizes[each.id]), split) for each in coco.images]
    add_table(labels, file, entries, index)


def write_coco_json(
    path: Path, images: Sequence[tuple[str, tuple[int, int], Sequence[LabelledBox]]], classes: Sequence[str]
) -> None:
    """Each of `images` is a file's name, its width and height, and its objects."""
    ids = {name: number for number, name in enumerate(classes, 1)}
    annotations: list[dict[str, Any]] = []
    for image_id, (_, _, objects) in enumerate(images, 1):
        for name, (x0, y0, x1, y1), difficult in objects:
            width, height = round(x1 - x0, 6), round(y1 - y0, 6)
            box = {"bbox": [x0, y0, width, height], "area": round(width * height, 6), "iscrowd": int(difficult)}
            annotations.append(
                {"id": len(annotations) + 1, "image_id": image_id, "category_id": ids[name], **box, "segmentation": []}
            )
    content = {
        "info": {"description": "Model-labelled by yolov1"},
        "licenses": [],
        "categories": [{"id": number, "name": name, "supercategory": ""} for name, number in ids.items()],
        "images": [
            {"id": number, "file_name": name, "width": size[0], "height": size[1]}
            for number, (name, size, _) in enumerate(images, 1)
        ],
        "annotations": annotations,
    }
    write_file(path, json.dumps(content))


def _objects_by_image(coco: _Coco, file: Path) -> dict[str, list[LabelledBox]]:
    """The objects by image id. A crowd is difficult: neither trained on nor scored."""
    names, image_ids = {category.id: category.name for category in coco.categories}, {image.id for image in coco.images}
    if len(names) < len(coco.categories) or len(image_ids) < len(coco.images):
        raise UserError(f"{file}: two categories, or two images, have the same id.")
    objects = defaultdict(list)
    for number, annotation in enumerate(coco.annotations):
        if annotation.category_id not in names:
            raise UserError(f"{file}: annotations.{number} has the unknown category_id {annotation.category_id}.")
        if annotation.image_id not in image_ids:
            raise UserError(f"{file}: annotations.{number} has the unknown image_id {annotation.image_id}.")
        x, y, width, height = annotation.bbox
        if annotation.bbox_mode == 0:
            width, height = width - x, height - y
        box = box_around_turned((x, y, x + width, y + height), getattr(annotation.attributes, "rotation", None) or 0)
        is_difficult = bool(annotation.iscrowd or annotation.ignore)
        objects[annotation.image_id].append(LabelledBox(names[annotation.category_id], box, is_difficult))
    return objects
