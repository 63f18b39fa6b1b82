"""What a weights file says about itself. It is read without torch, which takes seconds to import."""

import hashlib
import json
from collections.abc import Collection
from pathlib import Path
from typing import BinaryIO, Self

from safetensors import SafetensorError, safe_open

from yolov1.core.errors import UserError
from yolov1.core.migration import FORMAT, migrate_header, up_to_date
from yolov1.core.spec import ModelSpec, Strict
from yolov1.core.trust import check_trust

HEADER_KEY = "yolov1"  # in the metadata of a .safetensors and of an .onnx
NAME_IN_RUN = "model.safetensors"
SHIPPED = Path(__file__).with_name("mobile_yolo.safetensors")
SHIPPED_INT8 = SHIPPED.with_suffix(".int8.onnx")  # the model card says how it is made, and what it costs


class Header(Strict):
    format: int = FORMAT
    spec: ModelSpec
    step: int = 0  # optimiser steps behind these weights
    scores: dict[str, float] = {}  # on validation images
    val_digest: str | None = None  # of those images and their labels
    trained_on: str | None = None  # the training images' fingerprints, packed; None: unknown
    tensor_digest: str | None = None  # SHA-256 of all that follows the header

    def at_size(self, input_size: int | None) -> Self:
        return self if input_size is None else self.model_copy(update={"spec": self.spec.at_size(input_size)})


def find_weights(given: str | Path | None) -> Path:
    """The file that a weights file, a run folder, or None for the shipped detector stands for."""
    path = SHIPPED if given is None else Path(given)
    file = path / NAME_IN_RUN if path.is_dir() else path
    if not file.is_file():
        raise UserError(f"There are no weights at {file}. Give a run folder or a weights file.")
    return file


def read_header(path: Path) -> Header:
    """The header as data. To build its network, use `read_trusted_header`."""
    if (file := find_weights(path)).suffix.lower() == ".onnx":
        raise UserError(f"{file} is an exported file, and this needs the weights it came from: a run's {NAME_IN_RUN}.")
    try:
        with safe_open(file, "numpy") as opened:
            return parse_header((opened.metadata() or {})[HEADER_KEY], file)
    except (SafetensorError, KeyError, ValueError, RecursionError) as error:
        raise UserError(f"{file} is not a whole yolov1 weights file. Give a run's {NAME_IN_RUN}.") from error


def read_trusted_header(path: Path, trust: Collection[str], by_name_only: bool = False) -> Header:
    header = read_header(path)
    check_trust(header.spec.parts, trust, find_weights(path), by_name_only)
    return header


def parse_header(text: str, file: Path) -> Header:
    return Header.checked(up_to_date(file, json.loads(text), migrate_header), file)


def digest_of_tensors(content: BinaryIO) -> str:
    """The SHA-256 of a safetensors file's numbers, which follow its header."""
    content.seek(8 + int.from_bytes(content.read(8), "little"))
    digest = hashlib.sha256()
    while chunk := content.read(1 << 20):
        digest.update(chunk)
    return digest.hexdigest()


def verify_tensors(file: Path, header: Header) -> str:
    """Refuse a file whose numbers are not those that were saved, and return their digest."""
    with file.open("rb") as content:
        digest = digest_of_tensors(content)
    if header.tensor_digest not in (None, digest):
        raise UserError(f"{file} is damaged: its numbers are not those that were saved. Copy or download it again.")
    return digest
