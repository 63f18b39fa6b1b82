"""A folder laid out like VOC2007: Annotations, JPEGImages, and lists of image ids in ImageSets/Main."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from yolov1.core.errors import UserError
from yolov1.core.files import read_lines
from yolov1.core.structures import Record, Split
from yolov1.data.formats.labels import ImageLabels
from yolov1.data.formats.voc_xml import read_annotation
from yolov1.data.holdout import hash_bucket

SPLIT_LISTS = Path("ImageSets/Main")

# Our own splits: fixed parts of trainval, for choosing checkpoints and settings without the test split.
HOLDOUT = "holdout"  # a tenth
LARGE_HOLDOUT = "large_holdout"  # the same tenth of VOC2007, and a quarter of the images from 2008


@dataclass(frozen=True)
class Devkit:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.resolve().name

    def split_list(self, split: str) -> Path:
        return self.folder / SPLIT_LISTS / f"{'trainval' if split in (HOLDOUT, LARGE_HOLDOUT) else split}.txt"

    def splits(self) -> list[str]:
        return [name for name in ("train", "val", "trainval", HOLDOUT, "test") if self.split_list(name).is_file()]

    def ids(self, split: str) -> list[str]:
        path = self.split_list(split)
        if not path.is_file():
            present = ", ".join(self.splits()) or "none"
            raise UserError(f"There is no split {split!r}: {path} is missing. Present: {present}.")
        ids = list(dict.fromkeys(read_lines(path)))
        if split == LARGE_HOLDOUT and self.name != "VOC2007":
            ids = [image_id for image_id in ids if image_id.startswith("2008_") and hash_bucket(image_id, 4) == 0]
        elif split in (HOLDOUT, LARGE_HOLDOUT):
            ids = [image_id for image_id in ids if hash_bucket(image_id, 10) == 0]
        if not ids:
            raise UserError(f"The split {split!r} has no images: see {path}.")
        return ids

    def read(self, split: str, classes: Sequence[str] | None = None) -> Split:
        """Read a split's labels. Without `classes`, they are the names that its images use, sorted."""
        labels = {image_id: read_annotation(self.annotation(image_id)) for image_id in self.ids(split)}
        if classes is None:
            classes = sorted({found.name for own in labels.values() for found in own.objects})
        records = [as_stated(self.image(image_id), own, classes) for image_id, own in labels.items()]
        return Split(self.name, split, tuple(classes), records, "voc07" if self.name == "VOC2007" else "voc12")

    def has_private_labels(self, split: str) -> bool:
        return (self.name, split) == ("VOC2012", "test") and not all(
            self.annotation(id_).exists() for id_ in self.ids(split)
        )

    def read_unlabelled(self, split: str, classes: tuple[str, ...]) -> Split:
        records = [as_stated(self.image(id_), ImageLabels(self.folder, []), ()) for id_ in self.ids(split)]
        return Split(self.name, split, classes, records, is_labelled=False)

    def annotation(self, image_id: str) -> Path:
        return self.folder / "Annotations" / f"{image_id}.xml"

    def image(self, image_id: str) -> Path:
        return self.folder / "JPEGImages" / f"{image_id}.jpg"


def as_stated(image: Path, labels: ImageLabels, classes: Sequence[str], name: str | None = None) -> Record:
    """The record with every box, and without a look at the image: a benchmark's labels are scored as they are."""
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
