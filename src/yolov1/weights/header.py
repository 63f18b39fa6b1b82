"""What a weights file says about itself. It is read without torch, which takes seconds to import."""

import json
from pathlib import Path
from typing import Final

from safetensors import SafetensorError, safe_open

from yolov1.errors import UserError, check_format
from yolov1.spec import ModelSpec, Strict

FORMAT: Final = 1
HEADER_KEY = "yolov1"  # in the metadata of a .safetensors and of an .onnx
NAME_IN_RUN = "model.safetensors"
SHIPPED = Path(__file__).with_name("mobile_yolo.safetensors")


class Header(Strict):
    format: int = FORMAT
    spec: ModelSpec
    step: int = 0  # optimiser steps behind these weights
    scores: dict[str, float] = {}  # on validation images


def find_weights(given: str | Path | None) -> Path:
    """From a weights file, a run folder, or None for the shipped detector."""
    path = SHIPPED if given is None else Path(given)
    file = path / NAME_IN_RUN if path.is_dir() else path
    if not file.is_file():
        raise UserError(f"There are no weights at {file}. Give a run folder or a weights file.")
    return file


def read_header(path: Path) -> Header:
    file = find_weights(path)
    try:
        with safe_open(file, "numpy") as opened:
            return parse_header((opened.metadata() or {})[HEADER_KEY], file)
    except (SafetensorError, KeyError, ValueError) as error:
        raise UserError(f"{file} is not a whole yolov1 weights file. Give a run's {NAME_IN_RUN}.") from error


def parse_header(text: str, file: Path) -> Header:
    header = json.loads(text)
    check_format(file, header, FORMAT)
    return Header.checked(header, file)
