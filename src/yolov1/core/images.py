"""Resizing and writing pictures. In memory a picture is (height, width, 3) RGB uint8."""

from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from yolov1.core.errors import UserError
from yolov1.core.files import write_file
from yolov1.core.structures import Array

ResizeRule = Literal["bilinear", "aligned_corners"]
MAX_SIDES = {".webp": 16_383, ".png": 1_000_000}  # in pixels; any other is a JPEG


def size_of(image: Array) -> tuple[int, int]:
    """Width and height."""
    return image.shape[1], image.shape[0]


def write_image(path: Path, image: Array) -> None:
    if max(image.shape) > MAX_SIDES.get(path.suffix.lower(), 65_500):
        raise UserError(
            f"{path} was not written: its format can't hold {image.shape[1]:,} x {image.shape[0]:,} pixels."
        )
    _, encoded = cv2.imencode(path.suffix, cv2.cvtColor(image, cv2.COLOR_RGB2BGR))
    write_file(path, encoded.tobytes())


def resize(image: Array, side: int, rule: ResizeRule) -> Array:
    """Stretch to a square, as the paper does. Training, validation and prediction all come through here."""
    if rule == "bilinear":
        return cv2.resize(image, (side, side), interpolation=cv2.INTER_LINEAR)
    # Darknet maps the centres of the corner pixels onto each other.
    height, width = image.shape[:2]
    to_source = np.array([[width - 1, 0, 0], [0, height - 1, 0]]) / (side - 1)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, to_source, (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE)


def scaled_to(image: Array, longest_side: int) -> Array:
    """A copy with the same proportions, for people to look at."""
    scale = longest_side / max(image.shape[:2])
    size = [max(1, round(scale * side)) for side in size_of(image)]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)


def encode_jpeg(image: Array) -> bytes:
    """A JPEG for a web page."""
    return cv2.imencode(".jpg", image[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, 85))[1].tobytes()
