"""What the readers of all label formats give, before it is checked against the images."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from yolov1.core.errors import UserError, explain

MOST_LABEL_MEGABYTES = 20  # of a file for one image


class LabelledBox(NamedTuple):
    name: str
    box: tuple[float, float, float, float]  # corners in pixels, unless the image's labels are `in_fractions`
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
    """Of a whole data set."""

    images: dict[Path, ImageLabels] = field(default_factory=dict)
    classes: list[str] | None = None  # where the format lists them
    splits: dict[str, list[Path]] = field(default_factory=dict)  # where the format says


def refuse_if_huge(path: Path, megabytes: int = MOST_LABEL_MEGABYTES) -> None:
    if path.stat().st_size > megabytes * 1e6:
        raise UserError(f"{path} is larger than {megabytes:,} MB, which is the limit for such a label file.")
