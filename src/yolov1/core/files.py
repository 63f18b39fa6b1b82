"""Reading text, and writing files that are whole or absent."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from yolov1.core.errors import FREE_SPACE, UserError, is_disk_full


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def read_lines(path: Path) -> list[str]:
    """The file's lines, stripped, and without the blank ones."""
    return list(filter(None, map(str.strip, read_text(path).splitlines())))


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` only once all of it is on the disk."""
    partial = path.with_name(f".{path.name}.partial")  # beside the target: a rename is atomic within one file system
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        remedy = f" {FREE_SPACE}" if is_disk_full(error) else ""
        raise UserError(
            f"Could not write {path}: {error.strerror}. Any earlier version of it is intact.{remedy}"
        ) from error
    finally:
        if os.path.lexists(partial):
            partial.unlink()


def write_file(path: Path, content: bytes | str) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def prepare_new_file(path: Path, option: str = "--out") -> None:
    """Refuse an output path that is taken, and make its folder, before the work starts."""
    if os.path.lexists(path):
        raise UserError(f"{path} exists, and is not overwritten. Delete it, or give another {option}.")
    path.parent.mkdir(parents=True, exist_ok=True)


def file_safe(name: str) -> str:
    """A class name as a file's or folder's name, with what that may not hold written as %XX."""
    return re.sub(r'[%/\\:*?"<>|\x00-\x1f]|^\.', lambda found: f"%{ord(found[0]):02X}", name)


def walk(folder: Path, skip: Callable[[Path], bool], above: frozenset[str] = frozenset()) -> Iterator[Path]:
    """The files in order of name and through links, without hidden ones and the subfolders to `skip`."""
    if (real := os.path.realpath(folder)) in above:
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        path = folder / entry.name
        if entry.name.startswith((".", "__MACOSX", "@eaDir")):
            continue
        if not entry.is_dir():
            yield path
        elif not skip(path):
            yield from walk(path, skip, above | {real})
