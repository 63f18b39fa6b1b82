"""What the readers of all label formats give, before it is checked against the images."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from yolov1.core.errors import UserError, explain

MAX_LABEL_MEGABYTES = 20  # of a file for one image

Box = tuple[float, float, float, float]


class LabelledBox(NamedTuple):
    name: str
    box: Box  # corners in pixels, unless the image's labels are `in_fractions`
    difficult: bool = False


class ImageLabels(NamedTuple):
    file: Path
    objects: list[LabelledBox]
    size: tuple[float, float] = (0, 0)  # the width and height that the file states, if it does
    in_fractions: bool = False


class Problem(NamedTuple):
    file: Path
    message: str
    blocking: bool = False  # else the message says what was done about it

    def __str__(self) -> str:
        return f"{self.file}: {self.message}"


class Problems(list[Problem]):
    def note(self, file: Path, message: str) -> None:
        self.append(Problem(file, message))

    def block(self, file: Path, message: str) -> None:
        self.append(Problem(file, message, blocking=True))

    @contextmanager
    def reading(self, file: Path) -> Iterator[None]:
        """Record what goes wrong and carry on, so that one pass finds every broken file."""
        try:
            yield
        except (UserError, OSError) as error:
            self.block(file, explain(error).removeprefix(str(file)).lstrip(": "))


@dataclass
class Labels:
    """The labels of a whole data set."""

    images: dict[Path, ImageLabels] = field(default_factory=dict)
    classes: list[str] | None = None  # where the format lists them
    splits: dict[str, list[Path]] = field(default_factory=dict)  # where the format says; "" holds those in none

    @classmethod
    def from_files(cls, files: dict[Path, Path], read: Callable[[Path], ImageLabels], problems: Problems) -> Labels:
        """Read a format that has a label file for each image."""
        labels = cls({image: ImageLabels(file, []) for image, file in files.items()})
        for image, file in files.items():
            with problems.reading(file):
                labels.images[image] = read(file)
        return labels


def box_around(points: Iterable[tuple[float, float]]) -> Box:
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def box_around_turned(box: Box, degrees: float) -> Box:
    """The upright box around one that is turned about its centre."""
    if not degrees % 180:
        return box
    x, y, width, height = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2, box[2] - box[0], box[3] - box[1]
    cos, sin = (round(abs(function(math.radians(degrees))), 12) for function in (math.cos, math.sin))
    right, down = (width * cos + height * sin) / 2, (width * sin + height * cos) / 2
    return x - right, y - down, x + right, y + down


def refuse_if_huge(path: Path, megabytes: int = MAX_LABEL_MEGABYTES) -> None:
    if path.stat().st_size > megabytes * 1e6:
        raise UserError(f"{path} is larger than {megabytes:,} MB, which is the limit for such a label file.")
