"""One split of whatever data a path holds, for the commands that score."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from yolov1.data.custom import Format, read_dataset
from yolov1.data.devkit import SPLIT_LISTS, Devkit
from yolov1.data.labels import Problem
from yolov1.data.people_art import is_people_art, read_people_art
from yolov1.data.voc import VOC_CLASSES, YEAR_FOLDERS, YEARS, year_folder
from yolov1.files import walk
from yolov1.images import IMAGE_SUFFIXES
from yolov1.structures import Split


def open_split(root: Path, split: str | None, chosen: Format | None = None) -> tuple[Split, list[Problem]]:
    """With notes on what was done to the labels. None stands for test, or for val if there is no test.

    PASCAL VOC, in its earliest year there, is read as its devkit reads it. So is a folder like it that has no images
    to check against. Any other data is read as `data=custom` reads it.
    """

    def pick(present: Collection[str]) -> str:
        return split or ("test" if "test" in present else "val")

    if is_people_art(root):
        return read_people_art(root, split or "test")
    for folder in () if chosen else (root, *(year_folder(root, year) for year in YEARS)):
        if (folder / SPLIT_LISTS).is_dir() and (
            found := _as_benchmark(devkit := Devkit(folder), pick(devkit.splits()))
        ):
            return found, []
    dataset = read_dataset(root, chosen, only=pick)
    dataset.refuse_if_broken()
    name = pick(dataset.splits)
    return dataset.read(name, dataset.ids(name)), dataset.problems


def _as_benchmark(devkit: Devkit, split: str) -> Split | None:
    """None if it is someone's own data in VOC's layout, or even under VOC's name."""
    if devkit.folder.resolve().name not in YEAR_FOLDERS:
        return None if _has_images(devkit.folder) else devkit.read(split, devkit.ids(split))
    if devkit.has_private_labels(split):
        return devkit.read_unlabelled(split, VOC_CLASSES)
    found = devkit.read(split, devkit.ids(split))
    return _relabelled(found, VOC_CLASSES) if set(found.classes) <= set(VOC_CLASSES) else None


def _has_images(folder: Path) -> bool:
    return any(file.suffix.lower() in IMAGE_SUFFIXES for file in walk(folder, skip=lambda _: False))


def _relabelled(split: Split, classes: tuple[str, ...]) -> Split:
    labels = np.array([classes.index(name) for name in split.classes], int)
    return Split(split.name, classes, [replace(record, labels=labels[record.labels]) for record in split.records])
