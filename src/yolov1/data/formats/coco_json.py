"""COCO's JSON: one file for each split, in the standard layout or Roboflow's."""

import re
from collections import defaultdict
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from yolov1.core.errors import UserError
from yolov1.core.files import read_text
from yolov1.data.formats.file_index import FileIndex, split_named
from yolov1.data.formats.labels import ImageLabels, LabelledBox, Labels, Problems, refuse_if_huge

MOST_MEGABYTES = 2000
OTHER_TASKS = ("captions_", "person_keypoints_", "panoptic_", "stuff_")  # they lie beside the boxes


class _Entry(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True, str_strip_whitespace=True)


class _Image(_Entry):
    id: str
    file_name: str
    width: float | None = None
    height: float | None = None


class _Category(_Entry):
    id: str
    name: str = Field(min_length=1)
    supercategory: str | None = None


class _Annotation(_Entry):
    image_id: str
    category_id: str
    bbox: tuple[float, float, float, float]  # left, top, width, height
    iscrowd: bool | None = None


class _Coco(_Entry):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation] = []


def label_files(index: FileIndex) -> list[Path]:
    files = [file for file in index.ending(".json") if not file.name.startswith(OTHER_TASKS)]
    if index.named in files:
        return [index.named]
    for file in files:
        refuse_if_huge(file, MOST_MEGABYTES)
    return [file for file in files if re.search(rb'"(annotations|images)"\s*:\s*\[', file.read_bytes())]


def read_coco_json(index: FileIndex, problems: Problems) -> Labels:
    labels = Labels(classes=[])
    for file in label_files(index):
        with problems.reading(file):
            _add_file(labels, file, index, problems)
    return labels


def _add_file(labels: Labels, file: Path, index: FileIndex, problems: Problems) -> None:
    coco = _parse(file)
    if not coco.annotations:
        problems.note(file, "It has no annotations, so it is not used.")
        return
    objects = _objects_by_image(coco, file)
    # Roboflow lists the project itself as a category, above the real ones.
    used = {annotation.category_id for annotation in coco.annotations}
    parents = {category.supercategory for category in coco.categories if category.supercategory != category.name}
    names = [category.name for category in coco.categories if category.id in used or category.name not in parents]
    labels.classes = list(dict.fromkeys([*(labels.classes or []), *names]))

    split = split_named(re.split(r"[\W_]", re.sub("train[_-]val", "trainval", file.stem))) or index.split_by_folder(
        file
    )
    for entry in coco.images:
        if (image := index.find_image(entry.file_name, file, split)) is None:
            problems.note(file, f"There is no image {entry.file_name!r}, so its labels are left out.")
            continue
        own = ImageLabels(file, objects[entry.id], (entry.width or 0, entry.height or 0))
        if (first := labels.images.setdefault(image, own)).objects != own.objects:
            problems.block(file, f"{entry.file_name!r} has other labels in {index.relative(first.file)}. Keep one.")
        labels.splits.setdefault(split or index.split_by_folder(image) or "", []).append(image)


def _parse(file: Path) -> _Coco:
    refuse_if_huge(file, MOST_MEGABYTES)
    try:
        return _Coco.model_validate_json(read_text(file))
    except ValidationError as error:
        first = error.errors()[0]
        where = f" at {'.'.join(map(str, first['loc']))}" if first["loc"] else ""
        raise UserError(f"{file}: not COCO's JSON{where}: {first['msg']}.") from error


def _objects_by_image(coco: _Coco, file: Path) -> dict[str, list[LabelledBox]]:
    """A crowd is difficult: neither taught nor counted."""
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
        box = LabelledBox(names[annotation.category_id], (x, y, x + width, y + height), bool(annotation.iscrowd))
        objects[annotation.image_id].append(box)
    return objects
