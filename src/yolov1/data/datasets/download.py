"""Fetching and unpacking archives, so that one cut short is never taken for a whole one."""

import hashlib
import http.client
import shutil
import tarfile
import tempfile
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from tqdm import tqdm

from yolov1.core.errors import UserError
from yolov1.core.files import replacing

CHUNK_BYTES = 1 << 20
TIMEOUT_SECONDS = 30


def download(url: str, path: Path, md5: str | None) -> None:
    """`path` appears only once the whole file has arrived and has the right checksum."""
    path.parent.mkdir(parents=True, exist_ok=True)
    digest = hashlib.md5(usedforsecurity=False)
    with replacing(path) as file:
        for chunk in _fetch(url):
            file.write(chunk)
            digest.update(chunk)
        if md5 and digest.hexdigest() != md5:
            raise UserError(f"Could not download {url}: it arrived with MD5 {digest.hexdigest()}, not {md5}.")


def _fetch(url: str) -> Iterator[bytes]:
    try:
        with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            size, received = int(response.headers.get("Content-Length", 0)), 0
            with tqdm(total=size, desc=url.rpartition("/")[2], unit="B", unit_scale=True) as progress:
                while chunk := response.read(CHUNK_BYTES):
                    received += len(chunk)
                    progress.update(len(chunk))
                    yield chunk
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise UserError(f"Could not download {url}: {error}.") from error
    if received < size:
        raise UserError(f"Could not download {url}: it was cut off after {received:,} of {size:,} bytes.")


def verify(path: Path, md5: str | None) -> None:
    with path.open("rb") as file:
        if md5 and hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest() != md5:
            raise UserError(f"{path} is cut short or damaged: its MD5 is not {md5}. Delete it, or replace it.")


def extract_files(tar: tarfile.TarFile, folder: Path) -> None:
    """Write the archive's plain files under `folder`, and nothing else: no links, devices or permissions.

    `extractall` is safe only with its `filter`, which Debian 12's Python 3.11.2 lacks.
    """
    for member in tqdm(tar, f"Unpacking {Path(str(tar.name)).name}", unit=" files"):
        if not (path := (folder / member.name).resolve()).is_relative_to(folder.resolve()):
            raise UserError(f"{tar.name!s} holds {member.name!r}, which would land outside its folder. Replace it.")
        if member.isfile() and (content := tar.extractfile(member)):
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                shutil.copyfileobj(content, file)


def unpack(archive: Path, inner: str, target: Path, last: Path) -> None:
    """Put the archive's folder `inner` at `target`, beside what is there, and overwriting nothing.

    The file `last` marks the data as present. It arrives after all others, so an interrupted unpacking is done again.
    """
    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target, prefix=".unpacking-") as scratch:
        try:
            with tarfile.open(archive) as tar:
                extract_files(tar, Path(scratch))
        except (tarfile.TarError, EOFError) as error:
            raise UserError(f"{archive} is cut short or damaged. Delete it, or replace it.") from error
        unpacked = Path(scratch, inner)
        files = [path for path in unpacked.rglob("*") if path.is_file()]
        if unpacked / last not in files:
            raise UserError(f"{archive} doesn't hold {inner}/{last}. Delete it, or replace it.")
        for file in sorted(files, key=(unpacked / last).__eq__):
            destination = target / file.relative_to(unpacked)
            if not destination.exists():
                destination.parent.mkdir(parents=True, exist_ok=True)
                file.rename(destination)
