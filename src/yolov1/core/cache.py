"""The cache folder, for what can be made again. An entry is never trusted unless its digest is right."""

import hashlib
import importlib.machinery
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from yolov1.core.errors import UserError
from yolov1.core.files import replacing
from yolov1.core.parts import targets_in

MAX_BYTES = 4e9
DIGEST_BYTES = 32


def cache_folder() -> Path:
    return Path(os.environ.get("YOLOV1_CACHE") or user_cache_path("yolov1"))


def entry_path(suffix: str, *keys: object) -> Path:
    return cache_folder() / f"{hashlib.sha256(repr(keys).encode()).hexdigest()}{suffix}"


def read_entry(path: Path) -> bytes | None:
    """The content of an entry, or None if it is missing or damaged."""
    with suppress(OSError), path.open("rb") as file:
        digest, content = file.read(DIGEST_BYTES), file.read()
        if hashlib.sha256(content).digest() == digest:
            with suppress(OSError):
                path.touch()
            return content
    return None


def write_entry(path: Path, content: bytes) -> None:
    """Store an entry, and drop the least recently used past MAX_BYTES. A failure to write only costs time."""
    from filelock import FileLock  # a prediction with a warm cache needn't import it

    with suppress(OSError, UserError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(".lock"), timeout=0):
            with replacing(path) as file:
                file.write(hashlib.sha256(content).digest())
                file.write(content)
            total = 0
            for entry in sorted(path.parent.glob(f"{'?' * 64}.*"), key=lambda entry: -entry.stat().st_mtime):
                total += entry.stat().st_size
                if total > MAX_BYTES and entry != path:
                    entry.unlink()


def code_digests(parts: Any) -> list[str]:
    """The digests of the user's own modules that these parts name, whose code may change at any time."""
    return [_code_digest(name) for name in sorted({each.partition(".")[0] for each in targets_in(parts)} - {"yolov1"})]


def _code_digest(module: str) -> str:
    """A digest of a top-level module's or package's Python files, which are found without importing them."""
    found = importlib.machinery.PathFinder.find_spec(module, [*sys.path, str(Path.cwd())])
    origin = getattr(sys.modules.get(module), "__file__", None) or (found and found.origin)
    folders = (found and found.submodule_search_locations) or ()
    files = sorted(file for folder in folders for file in Path(folder).rglob("*.py")) or [Path(origin or "")]
    if not files[0].is_file():  # code from a notebook, say, which may be anything next time
        return os.urandom(16).hex()
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
