"""A folder laid out like VOC2007: Annotations, JPEGImages, and lists of image ids in ImageSets/Main."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from yolov1.data.labels import ImageLabels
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

    def splits(self) -> list[str]:
        return [name for name in ("train", "val", "trainval", HOLDOUT, "test") if self.split_list(name).is_file()]

    def ids(self, split: str) -> list[str]:
        path = self.split_list(split)
        if not path.is_file():
            present = ", ".join(self.splits()) or "none"
            raise UserError(f"There is no split {split!r}: {path} is missing. Present: {present}.")
        ids = list(dict.fromkeys(read_lines(path)))
        if split == HOLDOUT:
            ids = [image_id for image_id in ids if lot(image_id, 10) == 0]
        if not ids:
            raise UserError(f"The split {split!r} has no images: see {path}.")
        return ids

    def read(self, split: str, ids: Sequence[str], classes: Sequence[str] | None = None) -> Split:
        """Without `classes`, they are the names that these images use, sorted."""
        labels = {image_id: read_annotation(self.annotation(image_id)) for image_id in ids}
        if classes is None:
            classes = sorted({found.name for own in labels.values() for found in own.objects})
        records = [as_stated(self.image(image_id), own, classes) for image_id, own in labels.items()]
        return Split(self.name_of(split), tuple(classes), records)

    def has_private_labels(self, split: str) -> bool:
        return self.name_of(split) == "VOC2012 test" and not all(
            self.annotation(id_).exists() for id_ in self.ids(split)
        )

    def read_unlabelled(self, split: str, classes: tuple[str, ...]) -> Split:
        records = [as_stated(self.image(id_), ImageLabels(self.folder, []), ()) for id_ in self.ids(split)]
        return Split(self.name_of(split), classes, records, is_labelled=False)

    def annotation(self, image_id: str) -> Path:
        return self.folder / "Annotations" / f"{image_id}.xml"

    def image(self, image_id: str) -> Path:
        return self.folder / "JPEGImages" / f"{image_id}.jpg"

    def name_of(self, split: str) -> str:
        return f"{self.folder.resolve().name} {split}"


def as_stated(image: Path, labels: ImageLabels, classes: Sequence[str], name: str | None = None) -> Record:
    """Without a look at the image, and with every box: a benchmark's labels are scored as they are."""
    if unknown := [found.name for found in labels.objects if found.name not in classes]:
        raise UserError(f"{labels.file}: {unknown[0]!r} is not one of {', '.join(classes)}.")
    return Record(
        image,
        np.array([found.box for found in labels.objects], np.float64).reshape(-1, 4),
        np.array([classes.index(found.name) for found in labels.objects], np.int64),
        np.array([found.difficult for found in labels.objects], bool),
        (int(labels.size[0]), int(labels.size[1])) if min(labels.size) > 0 else None,
        name,
    )
