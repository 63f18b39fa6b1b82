"""What the arguments of `yolov1 predict` stand for."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from yolov1.core.decoding import IMAGE_SUFFIXES
from yolov1.core.errors import UserError
from yolov1.core.files import walk

VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".wmv", ".flv", ".gif", ".3gp", ".ogv"),
    *(".mpg", ".mpeg", ".ts", ".mts", ".m2ts"),
)


class Source(NamedTuple):
    kind: Literal["picture", "video", "stream", "camera"]
    address: str
    name: str  # to show: of a stream, only the host
    stem: str  # for its annotated copy


def find_sources(argument: str, out: Path | None) -> list[Source]:
    """A file, a folder, a glob, a camera's number or a URL. Earlier results in `out` are not taken for input."""
    if os.path.exists(argument):  # noqa: PTH110  Path.exists raises on a long URL
        paths = [Path(argument)]
    elif argument.isdecimal():
        return [Source("camera", argument, f"camera {argument}", f"camera-{argument}")]
    elif "://" in argument:
        # Cameras take their passwords before the host, in the path and in the query.
        scheme, _, rest = argument.partition("://")
        host = re.split(r"[/?#;&]", rest.rpartition("@")[2])[0]
        return [Source("stream", argument, f"{scheme}://{host}", "stream")]
    else:
        matches = map(Path, sorted(glob.glob(argument, recursive=True)))  # noqa: PTH207
        paths = [path for path in matches if (path.is_dir() or _is_media(path)) and not _is_within(path, out)]
    if not (files := [file for path in paths for file in _files_at(path, out)]):
        raise UserError(f"There are no pictures or videos at {argument}.")
    return [
        Source("picture" if file.suffix.lower() in IMAGE_SUFFIXES else "video", str(file), str(file), file.stem)
        for file in files
    ]


def _files_at(path: Path, out: Path | None) -> Iterator[Path]:
    if path.is_dir():
        yield from filter(
            _is_media, walk(path, skip=lambda folder: _is_within(folder, out) and not _is_within(path, out))
        )
    else:
        yield path


def _is_media(path: Path) -> bool:
    return path.suffix.lower() in (*IMAGE_SUFFIXES, *VIDEO_SUFFIXES)


def _is_within(path: Path, folder: Path | None) -> bool:
    """Results in the working folder itself can't be told from input."""
    return (
        folder is not None
        and not Path.cwd().is_relative_to(folder.resolve())
        and path.resolve().is_relative_to(folder.resolve())
    )
