"""Writing a data set, laid out as labelling tools and our own readers expect."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import yaml

from yolov1.core.errors import UserError
from yolov1.core.files import write_file
from yolov1.data.formats.coco_json import write_coco_json
from yolov1.data.formats.labels import LabelledBox
from yolov1.data.formats.voc_xml import write_voc_xml
from yolov1.data.formats.yolo_txt import write_yolo_txt

WrittenFormat = Literal["voc", "yolo", "coco"]

FOLDERS = {"voc": ("JPEGImages", "Annotations"), "yolo": ("images", "labels"), "coco": ("images", "annotations")}


class DatasetWriter:
    """Writes the labels of the pictures that are put in `images`. COCO's are written by `close`."""

    def __init__(self, root: Path, format: WrittenFormat, classes: Sequence[str]) -> None:
        for name in ("data.yaml", *(name for pair in FOLDERS.values() for name in pair)):
            if (root / name).exists():
                raise UserError(f"{root} already has {name}, and a data set is never overwritten. Give another --out.")
        self.format, self.classes = format, classes
        self.images, self._labels = (root / name for name in FOLDERS[format])
        self._entries: list[tuple[str, tuple[int, int], Sequence[LabelledBox]]] = []
        for folder in (self.images, self._labels):
            folder.mkdir(parents=True)
        if format == "yolo":
            write_file(self._labels / "classes.txt", "".join(f"{name}\n" for name in classes))  # for labelImg
            content = {"train": self.images.name, "names": dict(enumerate(classes))}
            write_file(root / "data.yaml", yaml.safe_dump(content, allow_unicode=True, sort_keys=False))

    def add(self, image: Path, size: tuple[int, int], objects: Sequence[LabelledBox]) -> None:
        if self.format == "voc":
            write_voc_xml(self._labels / f"{image.stem}.xml", objects, size, image.name)
        elif self.format == "yolo":
            write_yolo_txt(self._labels / f"{image.stem}.txt", objects, size, self.classes)
        else:
            self._entries.append((image.name, size, objects))

    def close(self) -> None:
        if self.format == "coco":
            write_coco_json(self._labels / "instances_default.json", sorted(self._entries), self.classes)
