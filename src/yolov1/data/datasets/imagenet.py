"""ImageNet, or any set like it: a folder for each class under train/, and either the same or a flat folder in val/."""

import csv
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from yolov1.core.decoding import IMAGE_SUFFIXES
from yolov1.core.errors import UserError
from yolov1.core.files import read_text
from yolov1.core.structures import Record, Split
from yolov1.data.source import DataSource

KAGGLE_LABELS = "LOC_val_solution.csv"
NO_BOXES, NOT_DIFFICULT = np.empty((0, 4)), np.zeros(1, bool)


@dataclass(frozen=True)
class ImageNet(DataSource):
    root: Path
    val_labels: Path | None = None

    @cached_property
    def classes(self) -> tuple[str, ...]:  # type: ignore[override]
        if not (classes := _class_folders(self.root / "train")):
            raise UserError(
                f"data.root: {self.root} has no train/<class>/ folders. ImageNet needs a login, so it doesn't "
                "download itself: unpack it, or a subset such as Imagenette, and point data.root at it."
            )
        return tuple(classes)

    def read(self, split: str) -> Split:
        folder = self.root / split
        if subfolders := _class_folders(folder):
            named = [(image, name) for name in subfolders for image in _images(folder / name)]
        else:
            named = self._label_flat_folder(folder)
        if not named:
            raise UserError(f"{folder} holds no images.")
        labels = {name: np.array([label]) for label, name in enumerate(self.classes)}
        if strays := [(image, name) for image, name in named if name not in labels]:
            raise UserError(f"{strays[0][0]} is of the class {strays[0][1]!r}, which {self.root / 'train'} lacks.")
        records = [Record(Path(image), NO_BOXES, labels[name], NOT_DIFFICULT) for image, name in named]
        return Split(self.root.name, split, self.classes, records)

    def _label_flat_folder(self, folder: Path) -> list[tuple[str, str]]:
        if not (images := _images(folder)):
            return []
        file = self.val_labels or self.root / KAGGLE_LABELS
        if not file.is_file():
            raise UserError(
                f"{folder} has no class folders, and there is no {file}. Set data.val_labels to a file of "
                "`image synset` lines, or of one synset a line in the order of the image names."
            )
        rows = [" ".join(row).split() for row in csv.reader(read_text(file).splitlines())]
        rows = [row for row in rows if row]
        if all(len(row) == 1 for row in rows):
            if len(rows) != len(images):
                raise UserError(f"{file} has {len(rows):,} labels for the {len(images):,} images in {folder}.")
            rows = [[image, name] for image, (name,) in zip(images, rows, strict=True)]
        class_of = {Path(row[0]).stem: row[1] for row in rows if len(row) > 1}
        if missing := [image for image in images if Path(image).stem not in class_of]:
            raise UserError(f"{file} has no label for {missing[0]}.")
        if all(name.isdigit() and name not in self.classes for name in class_of.values()):
            raise UserError(
                f"{file} gives classes as numbers, which ImageNet's devkit and Caffe assign differently. "
                f"Give a file with synsets (n01440764), such as {KAGGLE_LABELS}."
            )
        return [(image, class_of[Path(image).stem]) for image in images]


def _visible(folder: Path) -> list[os.DirEntry[str]]:
    entries = os.scandir(folder) if folder.is_dir() else ()
    return sorted((entry for entry in entries if not entry.name.startswith(".")), key=lambda entry: entry.name)


def _class_folders(folder: Path) -> list[str]:
    return [entry.name for entry in _visible(folder) if entry.is_dir()]


def _images(folder: Path) -> list[str]:
    return [entry.path for entry in _visible(folder) if entry.name.lower().endswith(IMAGE_SUFFIXES)]
