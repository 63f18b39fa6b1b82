"""What the arguments of `yolov1 predict` stand for."""

import glob
import itertools
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from yolov1.errors import UserError
from yolov1.files import walk
from yolov1.images import IMAGE_SUFFIXES

PICTURE_SUFFIXES = (*IMAGE_SUFFIXES, ".heic", ".avif")  # a phone's is reported if it can't be read, not passed over
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".wmv", ".flv", ".gif")
LONGEST_STEM = 200  # bytes, which leaves room in a file name for a number and a suffix


class Source(NamedTuple):
    kind: Literal["picture", "video", "stream", "camera"]
    address: str
    name: str  # to show: a stream's password and query are left out
    stem: str  # for its annotated copy


def find_sources(argument: str, out: Path | None) -> list[Source]:
    """A file, a folder, a glob, a camera's number or a URL. Earlier results in `out` are not taken for input."""
    if os.path.exists(argument):  # noqa: PTH110  Path.exists raises on a long URL
        paths = [Path(argument)]
    elif argument.isdecimal():
        return [Source("camera", argument, f"camera {argument}", f"camera-{argument}")]
    elif "://" in argument:
        url = urlsplit(argument)
        name = f"{url.scheme}://{(url.netloc + url.path).rpartition('@')[2]}"
        return [Source("stream", argument, name, Path(url.path).stem or "stream")]
    else:
        paths = [path for name in sorted(glob.glob(argument, recursive=True)) if _is_media(path := Path(name))]  # noqa: PTH207
    if not (files := [file for path in paths for file in _files_at(path, out)]):
        raise UserError(f"There are no pictures or videos at {argument}.")
    return [
        Source("picture" if file.suffix.lower() in PICTURE_SUFFIXES else "video", str(file), str(file), file.stem)
        for file in files
    ]


def reserve(folder: Path, stem: str, suffix: str) -> Path:
    """A new, empty file: stem.jpg, or else stem-2.jpg and so on. So nothing is ever overwritten."""
    stem = stem.encode(errors="replace")[:LONGEST_STEM].decode(errors="ignore")
    for number in itertools.count(1):
        path = folder / f"{stem}{f'-{number}' * (number > 1)}{suffix}"
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
            break
    return path


def _files_at(path: Path, out: Path | None) -> Iterator[Path]:
    if path.is_dir():
        yield from filter(_is_media, walk(path, skip=lambda folder: bool(out and folder.resolve() == out.resolve())))
    else:
        yield path


def _is_media(path: Path) -> bool:
    return path.suffix.lower() in (*PICTURE_SUFFIXES, *VIDEO_SUFFIXES)
