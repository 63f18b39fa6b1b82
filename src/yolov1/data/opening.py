"""One split of whatever data a path holds, for the commands that score."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from yolov1.data.custom import Format, read_dataset
from yolov1.data.devkit import SPLIT_LISTS, Devkit, as_stated
from yolov1.data.labels import ImageLabels, Problem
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
    if is_people_art(root):
        return read_people_art(root, split or "test")
    for folder in () if chosen else (root, *(year_folder(root, year) for year in YEARS)):
        is_voc = folder.resolve().name in YEAR_FOLDERS
        if (folder / SPLIT_LISTS).is_dir() and (is_voc or not _has_images(folder)):
            devkit = Devkit(folder)
            name = split or ("test" if devkit.split_list("test").is_file() else "val")
            if devkit.name_of(name) == "VOC2012 test" and not all(
                devkit.annotation(each).exists() for each in devkit.ids(name)
            ):
                blank = [as_stated(devkit.image(each), ImageLabels(folder, []), ()) for each in devkit.ids(name)]
                return Split(devkit.name_of(name), VOC_CLASSES, blank, is_labelled=False), []
            found = devkit.read(name, devkit.ids(name))
            if not is_voc:
                return found, []
            if set(found.classes) <= set(VOC_CLASSES):  # else it is someone's own data under VOC's name
                return _relabelled(found, VOC_CLASSES), []
    dataset = read_dataset(
        root, chosen, only=("train", "val") if split == "trainval" else [split] if split else ("val", "test")
    )
    dataset.refuse_if_broken()
    name = split or ("test" if "test" in dataset.splits else "val")
    return dataset.read(name, dataset.ids(name)), dataset.problems


def _has_images(folder: Path) -> bool:
    return any(file.suffix.lower() in IMAGE_SUFFIXES for file in walk(folder, skip=lambda _: False))


def _relabelled(split: Split, classes: tuple[str, ...]) -> Split:
    labels = np.array([classes.index(name) for name in split.classes], int)
    return Split(split.name, classes, [replace(record, labels=labels[record.labels]) for record in split.records])
