"""Reading, resizing and writing pictures. In memory a picture is (height, width, 3) RGB uint8."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from PIL import Image

from yolov1.core.errors import UserError
from yolov1.core.files import write_file
from yolov1.core.structures import Array

ResizeRule = Literal["bilinear", "aligned_corners"]

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".webp", ".tif", ".tiff", ".avif", ".ppm", ".pgm", ".heic")
"""HEIC can't be read, but it is better reported than passed over."""


def read_image(path: Path) -> Array:
    return decode_image(path.read_bytes(), path)


def decode_image(encoded: bytes, name: object) -> Array:
    """The picture turned upright by its EXIF orientation, whatever its colour mode and depth."""
    with _decoding(encoded, name):
        return _decode(encoded, cv2.IMREAD_COLOR_RGB)


def read_size(path: Path) -> tuple[int, int]:
    """`size_of(read_image(path))`, and faster. It still goes through the file: one cut short has a sound header."""
    with _decoding(encoded := path.read_bytes(), path) as header:
        short, long = sorted(header.size)
        if header.format not in ("JPEG", "MPO") or long - short < 8:
            return size_of(_decode(encoded, cv2.IMREAD_COLOR_RGB))
        # An eighth of the size is enough to show whether the picture stands or lies.
        width, height = size_of(_decode(encoded, cv2.IMREAD_REDUCED_GRAYSCALE_8))
        return (long, short) if width > height else (short, long)


@contextmanager
def _decoding(encoded: bytes, name: object) -> Iterator[Image.Image]:
    """Gives the header, which is read alone so that a huge picture is refused before it fills memory."""
    try:
        yield Image.open(io.BytesIO(encoded))
    except Image.DecompressionBombError as error:
        raise UserError(f"{name} has more than 178 megapixels. Scale it down, or cut it into tiles.") from error
    except (OSError, ValueError, cv2.error) as error:
        raise UserError(f"{name} is not a readable image. It is damaged, cut short, or of another kind.") from error


def _decode(encoded: bytes, flags: int) -> Array:
    if (image := cv2.imdecode(np.frombuffer(encoded, np.uint8), flags)) is None:
        raise ValueError
    return image


def size_of(image: Array) -> tuple[int, int]:
    """Width and height."""
    return image.shape[1], image.shape[0]


def write_image(path: Path, image: Array) -> None:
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
