"""Recognising images by their content, whatever their names and wherever they are moved."""

import base64
import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from yolov1.core.structures import Split

BYTES = 5  # of a fingerprint: among a million trained images, one unseen image in a million is taken for seen
SAMPLED_BYTES = 4096


def fingerprint(image: Path) -> bytes:
    digest = hashlib.sha256()
    with suppress(OSError), image.open("rb") as file:  # whatever reads its pixels reports a missing file
        digest.update(start := file.read(SAMPLED_BYTES))
        if start.startswith(b"\xff\xd8"):
            # Any change to a JPEG shifts the bits after it, so a few samples tell it from all others.
            size = os.fstat(file.fileno()).st_size
            for offset in (size // 2, max(0, size - SAMPLED_BYTES)):
                file.seek(offset)
                digest.update(file.read(SAMPLED_BYTES))
        else:
            digest.update(file.read())
    return digest.digest()[:BYTES]


def fingerprints_of(split: Split) -> set[bytes]:
    return {fingerprint(record.path) for record in split.records}


def pack(fingerprints: Iterable[bytes]) -> str:
    """Fingerprints as text for a weights file's header: under 7 characters an image."""
    return base64.b64encode(b"".join(sorted(fingerprints))).decode()


def unpack(text: str | None) -> set[bytes]:
    with suppress(ValueError):
        packed = base64.b64decode(text or "")
        return {packed[start : start + BYTES] for start in range(0, len(packed), BYTES)}
    return set()


def digest_of(split: Split) -> str:
    """A digest of the images, their labels and the protocol. Scores compare only where it is the same."""
    rows = [
        repr(
            (
                fingerprint(each.path),
                [split.classes[label] for label in each.labels],
                each.boxes.round(2).tolist(),
                each.difficult.tolist(),
            )
        )
        for each in split.records
    ]
    return hashlib.sha256("".join([split.protocol, *sorted(rows)]).encode()).hexdigest()[:16]


def without_seen(split: Split, seen: set[bytes]) -> Split:
    """The split without the images that have one of these fingerprints, unless that leaves none."""
    unseen = [record for record in split.records if not seen or fingerprint(record.path) not in seen]
    if len(unseen) in (0, len(split.records)):
        return split
    return replace(split, records=unseen, remark=f"without the {len(split.records) - len(unseen):,} trained on")


def marked_if_seen(split: Split, seen: set[bytes]) -> Split:
    """The split, with a remark if any of its images has one of these fingerprints."""
    count = sum(fingerprint(record.path) in seen for record in split.records) if seen else 0
    amount = "all" if count == len(split.records) else f"{count:,}"
    return replace(split, remark=f"flattering: the weights were trained on {amount} of these") if count else split
