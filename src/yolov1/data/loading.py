"""One split of whatever data a path holds, for the commands that evaluate."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from yolov1.core.decoding import IMAGE_SUFFIXES
from yolov1.core.files import walk
from yolov1.core.structures import APProtocol, Split
from yolov1.data.datasets.custom import ALL, read_dataset
from yolov1.data.datasets.devkit import SPLIT_LISTS, Devkit
from yolov1.data.datasets.people_art import is_people_art, read_people_art
from yolov1.data.datasets.voc import VOC_CLASSES, YEAR_FOLDERS, YEARS, year_folder
from yolov1.data.formats.labels import Problem
from yolov1.data.formats.recognising import Format


def load_split(
    root: Path,
    split: str | None,
    chosen: Format | None = None,
    protocol: APProtocol | None = None,
    named_ids: Collection[str] = (),
) -> tuple[Split, list[Problem]]:
    """The split, with notes on what was done to its labels.

    None stands for test, or else for val. In a set that states neither it stands for all the images, unless result
    files name `named_ids` and those are all in the automatic validation split.

    PASCAL VOC, in its earliest year there, is read as its devkit reads it. So is a folder like it that has no images
    to check against. Any other data is read as `data=custom` reads it.
    """
    found, notes = _read(root, split, chosen, named_ids)
    return replace(found, protocol=protocol or found.protocol), notes


def _read(
    root: Path, split: str | None, chosen: Format | None, named_ids: Collection[str]
) -> tuple[Split, list[Problem]]:
    def pick(stated: Collection[str]) -> str:
        return split or next((name for name in ("test", "val") if name in stated), ALL)

    if is_people_art(root):
        return read_people_art(root, split or "test")
    for folder in () if chosen else (root, *(year_folder(root, year) for year in YEARS)):
        if (folder / SPLIT_LISTS).is_dir():
            devkit = Devkit(folder)
            if found := _as_benchmark(devkit, split or ("test" if "test" in devkit.splits() else "val")):
                return found, []
    dataset = read_dataset(root, chosen, only=pick)
    dataset.refuse_if_broken()
    name = pick(dataset.splits.keys() - ({"val"} if dataset.has_automatic_val else set()))
    if not split and name == ALL and named_ids and dataset.splits.get("val", {}).keys() >= set(named_ids):
        name = "val"
    return dataset.read(name), dataset.problems


def _as_benchmark(devkit: Devkit, split: str) -> Split | None:
    """The split as the devkit reads it, or None for someone's own data in VOC's layout or under VOC's name."""
    if devkit.name not in YEAR_FOLDERS:
        return None if _has_images(devkit.folder) else devkit.read(split)
    if devkit.has_private_labels(split):
        return devkit.read_unlabelled(split, VOC_CLASSES)
    found = devkit.read(split)
    return _relabelled(found, VOC_CLASSES) if set(found.classes) <= set(VOC_CLASSES) else None


def _has_images(folder: Path) -> bool:
    return any(file.suffix.lower() in IMAGE_SUFFIXES for file in walk(folder, skip=lambda _: False))


def _relabelled(split: Split, classes: tuple[str, ...]) -> Split:
    labels = np.array([classes.index(name) for name in split.classes], int)
    return replace(
        split, classes=classes, records=[replace(each, labels=labels[each.labels]) for each in split.records]
    )
