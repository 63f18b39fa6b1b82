"""Labels held against their images, whatever format they came in."""

import difflib
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from yolov1.core.decoding import read_thumbnail
from yolov1.core.names import class_key
from yolov1.core.structures import Array, Record
from yolov1.data.formats.labels import ImageLabels, Problems

SLIGHT_OVERSHOOT = 0.05  # of the image's side: clipped without a word
MAX_SLIPS = 10  # objects of a class, above which its name is no slip of the hand
LEAST_SIDE = 1.01  # pixels. A stray click makes a box of none, or of one where pixels are counted as VOC does


def inspect_image(image: Path, problems: Problems) -> tuple[Array, tuple[int, int]] | None:
    """The thumbnail, and the upright width and height. None if the image can't be read."""
    with problems.reading(image):
        return read_thumbnail(image)
    return None


def to_record(
    image: Path, size: tuple[int, int], labels: ImageLabels, label_of: Mapping[str, int], problems: Problems
) -> Record:
    """The record with the usable boxes, in pixels and inside the image."""
    if min(labels.size) > 0 and labels.size != size and labels.objects:
        cause = "turned, as by its EXIF orientation," if labels.size == size[::-1] else "resized"
        problems.block(
            labels.file,
            f"It labels {image.name} as {labels.size[0]:g}x{labels.size[1]:g}, but that is {size[0]}x{size[1]}. "
            f"If it was {cause} since, label it again; else correct the size.",
        )
    extent = np.array(size * 2)
    stated = np.array([found.box for found in labels.objects], np.float64).reshape(-1, 4)
    stated *= extent if labels.in_fractions else 1
    boxes = stated.clip(0, extent)
    usable = (boxes[:, 2:] - boxes[:, :2] > LEAST_SIDE).all(axis=1)
    overshoots = (np.abs(stated - boxes) > 1 + SLIGHT_OVERSHOOT * extent).any(axis=1)
    for row in np.flatnonzero(overshoots | ~usable):
        box = f"The {labels.objects[row].name!r} at {stated[row].round(1).tolist()} in {image.name}"
        if (stated[row, 2:] < stated[row, :2]).any():
            problems.block(labels.file, f"{box} has a negative width or height.")
        elif usable[row]:
            problems.note(labels.file, f"{box} reaches well past its {size[0]}x{size[1]} pixels, and is clipped.")
        elif overshoots[row]:
            problems.block(labels.file, f"{box} lies outside its {size[0]}x{size[1]} pixels.")
        else:
            problems.note(labels.file, f"{box} is a pixel wide or high at most, and is left out.")
    return Record(
        image,
        boxes[usable],
        np.array([label_of[found.name] for found in labels.objects], np.int64)[usable],
        np.array([found.difficult for found in labels.objects], bool)[usable],
        size,
    )


def check_classes(splits: Mapping[str, Sequence[Path]], labels: Mapping[Path, ImageLabels], problems: Problems) -> None:
    """A misspelt class would score 0 and pull the mean down, with nothing to show why."""
    counts: Counter[str] = Counter()
    first_file: dict[str, Path] = {}
    for split, images in splits.items():
        for own in filter(None, map(labels.get, images)):
            for found in own.objects:
                counts[found.name] += split == "train"
                first_file.setdefault(found.name, own.file)
    trained = [name for name, count in counts.most_common() if count]
    spellings = {class_key(name): name for name in reversed([*trained, *first_file])}
    for name, file in first_file.items():
        if (usual := spellings[class_key(name)]) != name:
            problems.note(file, f"The class {name!r} counts as another than {usual!r}. Is it misspelt?")
        elif trained and not counts[name]:
            hint = "".join(f" Is it {close!r} misspelt?" for close in difflib.get_close_matches(name, trained, 1, 0.8))
            problems.note(file, f"No training image has the class {name!r}, so it will score 0.{hint}")
        elif counts[name] <= MAX_SLIPS:
            common = [
                other
                for other in trained[:200]
                if counts[other] >= 5 * counts[name] and _letters(other) != _letters(name)
            ]
            for close in difflib.get_close_matches(name, common, 1, 0.8):
                problems.note(
                    file, f"The class {name!r} has only {counts[name]} in training. Is it {close!r} misspelt?"
                )


def _letters(name: str) -> str:
    return "".join(filter(str.isalpha, name))
