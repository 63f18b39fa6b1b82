"""A folder laid out like VOC2007: Annotations, JPEGImages, and lists of image ids in ImageSets/Main."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from yolov1.data.splitting import lot
from yolov1.data.voc_xml import read_annotation
from yolov1.errors import UserError
from yolov1.files import read_lines
from yolov1.structures import Record, Split

SPLIT_LISTS = Path("ImageSets/Main")

HOLDOUT = "holdout"
"""Our own split: a fixed tenth of trainval, for choosing checkpoints and settings without the test split."""


@dataclass(frozen=True)
class Devkit:
    folder: Path

    def split_list(self, split: str) -> Path:
        return self.folder / SPLIT_LISTS / f"{'trainval' if split == HOLDOUT else split}.txt"

    def ids(self, split: str) -> list[str]:
        path = self.split_list(split)
        if not path.is_file():
            present = [
                name for name in ("train", "val", "trainval", HOLDOUT, "test") if self.split_list(name).is_file()
            ]
            raise UserError(f"There is no split {split!r}: {path} is missing. Present: {', '.join(present) or 'none'}.")
        ids = list(dict.fromkeys(read_lines(path)))
        if split == HOLDOUT:
            ids = [image_id for image_id in ids if lot(image_id, 10) == 0]
        if not ids:
            raise UserError(f"The split {split!r} has no images: see {path}.")
        return ids

    def read(self, split: str, ids: Sequence[str], classes: Sequence[str] | None = None) -> Split:
        """Without `classes`, they are the names that these images use, sorted."""
        annotations, images = self.folder / "Annotations", self.folder / "JPEGImages"
        objects = {image_id: read_annotation(annotations / f"{image_id}.xml").objects for image_id in ids}
        if classes is None:
            classes = sorted({found.name for image_objects in objects.values() for found in image_objects})
        label_of = {name: label for label, name in enumerate(classes)}
        records = []
        for image_id, found in objects.items():
            if unknown := [name for name, _, _ in found if name not in label_of]:
                raise UserError(f"{annotations / image_id}.xml: {unknown[0]!r} is not one of {', '.join(classes)}.")
            records.append(
                Record(
                    images / f"{image_id}.jpg",
                    np.array([box for _, box, _ in found], np.float64).reshape(-1, 4),
                    np.array([label_of[name] for name, _, _ in found], np.int64),
                    np.array([difficult for _, _, difficult in found], bool),
                )
            )
        return Split(f"{self.folder.resolve().name} {split}", tuple(classes), records)
