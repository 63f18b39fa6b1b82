"""The files that `yolov1 predict` writes: annotated copies, or a data set, and crops."""

import itertools
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self

import numpy as np

from yolov1.core.decoding import is_plain_picture
from yolov1.core.detections import Detections
from yolov1.core.files import file_safe
from yolov1.core.images import size_of, write_image
from yolov1.core.structures import Array
from yolov1.data.checking import LEAST_SIDE
from yolov1.data.formats.labels import LabelledBox
from yolov1.data.formats.writing import DatasetWriter, WrittenFormat

MAX_STEM_BYTES = 200  # which leaves room in a file name for a number and a suffix


class Outputs:
    """The --out folder, in which no file is ever overwritten. With `labels`, it becomes a data set."""

    def __init__(
        self, folder: Path, classes: list[str], labels: WrittenFormat | None = None, crops: bool = False
    ) -> None:
        self.folder, self.crops = folder, crops
        self.dataset = DatasetWriter(folder, labels, classes) if labels else None
        self._stems = {"classes"}  # YOLO's list of classes lies among the label files
        folder.mkdir(parents=True, exist_ok=True)

    def reserve_picture(self, stem: str, suffix: str) -> Path:
        """The new, empty file for a picture whose source has this stem and suffix."""
        suffix = suffix.lower()
        if not self.dataset:
            return reserve(self.folder, stem, suffix if suffix in (".png", ".jpeg", ".webp") else ".jpg")
        # a.jpg and a.png would share a label file.
        unique = next(each for each in _numbered(stem) if each.casefold() not in self._stems)
        self._stems.add(unique.casefold())
        (
            path := self.dataset.images / f"{unique}{'.png' if suffix in ('.png', '.bmp', '.tif', '.tiff') else '.jpg'}"
        ).touch(exist_ok=False)
        return path

    def save_picture(self, path: Path, pixels: Array, detections: Detections, original: Path | None = None) -> None:
        """Fill a file from `reserve_picture`."""
        if not self.dataset:
            write_image(path, detections.draw(pixels))
            return
        if original and is_plain_picture(original, path.suffix):
            shutil.copyfile(original, path)
        else:  # upright, since labelling tools differ on EXIF's rotation
            write_image(path, pixels)
        objects = [LabelledBox(each["label"], tuple(each["box"])) for each in detections.as_json()]
        usable = [
            each for each in objects if min(each.box[2] - each.box[0], each.box[3] - each.box[1]) > LEAST_SIDE + 0.01
        ]
        self.dataset.add(path, size_of(pixels), usable)

    def save_crops(self, stem: str, pixels: Array, detections: Detections) -> None:
        corners = np.hstack([np.floor(detections.boxes[:, :2]), np.ceil(detections.boxes[:, 2:])]).astype(int)
        for number, (name, (x0, y0, x1, y1)) in enumerate(
            zip(detections.names, corners, strict=True) if self.crops else (), 1
        ):
            if x0 < x1 and y0 < y1:
                (folder := self.folder / "crops" / file_safe(name)).mkdir(parents=True, exist_ok=True)
                suffix = number if detections.ids is None else f"id{detections.ids[number - 1]}"
                write_image(reserve(folder, f"{stem}_{suffix}", ".jpg"), pixels[y0:y1, x0:x1])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.dataset:
            for file in self.dataset.images.iterdir():
                if not file.stat().st_size:  # reserved when the command was stopped
                    file.unlink()
            self.dataset.close()


def reserve(folder: Path, stem: str, suffix: str) -> Path:
    """A new, empty file: stem.jpg, or else stem-2.jpg and so on."""
    for name in _numbered(stem):
        with suppress(FileExistsError):
            (path := folder / f"{name}{suffix}").touch(exist_ok=False)
            break
    return path


def _numbered(stem: str) -> Iterator[str]:
    stem = stem.encode(errors="replace")[:MAX_STEM_BYTES].decode(errors="ignore")
    return (f"{stem}{f'-{number}' * (number > 1)}" for number in itertools.count(1))
