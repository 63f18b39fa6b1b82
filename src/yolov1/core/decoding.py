"""Decoding pictures as a viewer shows them: upright, in 8 bits, and on white where they are transparent.

Pillow decodes every format. Colour profiles are not applied.
"""

import functools
import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageFile, ImageOps

from yolov1.core.errors import UserError
from yolov1.core.structures import Array

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".webp", ".tif", ".tiff"),
    *(".avif", ".heic", ".heif", ".ppm", ".pgm"),
)
# Not all that Pillow knows: it would hand an EPS file, under any name, to Ghostscript.
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "AVIF", "HEIF")
THUMBNAIL_SIDE = 32
LARGE_PIXELS = 30e6
MAX_MISSING = 0.05  # of the pixels of a JPEG that ends early
END_OF_JPEG = b"\xff\xd9"
ORIENTATION = 0x0112

_one_large_at_a_time = threading.Lock()


class Decoded(NamedTuple):
    pixels: Array  # (height, width, 3) RGB uint8
    size: tuple[int, int]  # the upright picture's own width and height
    frames: int  # in the file, of which this is the first


def read_image(path: Path) -> Array:
    return decode(path.read_bytes(), path).pixels


def least_side(input_size: int) -> int:
    """The side that a large JPEG may be reduced to for a network. Training and prediction must use the same."""
    return max(input_size * 5 // 6, 320)


def decode(encoded: bytes, name: object, least_side: int | None = None) -> Decoded:
    """Decode a picture. With `least_side`, a JPEG is reduced by 2, 4 or 8 while both its sides stay that long."""
    with _opened(encoded, name, "RGB", least_side) as (image, size):
        frames = 1 if image.format in ("JPEG", "MPO", "HEIF") else getattr(image, "n_frames", 1)
        return Decoded(pixels_of(image), size, frames)


def read_thumbnail(path: Path) -> tuple[Array, tuple[int, int]]:
    """A small grey square of the picture, and its width and height. It goes through all of the file's data."""
    with _opened(path.read_bytes(), path, "L", 2 * THUMBNAIL_SIDE) as (image, size):
        grey = _as_shown(image).convert("L")
        # A reduced JPEG's last row and column stand for fewer pixels than the others.
        scale = round(max(size) / max(grey.size))
        box = (0, 0, min(grey.width, size[0] / scale), min(grey.height, size[1] / scale))
        return np.asarray(grey.resize((THUMBNAIL_SIDE,) * 2, Image.Resampling.BILINEAR, box, reducing_gap=4)), size


def is_plain_picture(path: Path, suffix: str) -> bool:
    """Whether every tool would show the file as we do under this suffix: upright, opaque and of 8 bits."""
    with suppress(OSError), Image.open(path, formats=["PNG" if suffix == ".png" else "JPEG"]) as image:
        is_plain = image.mode in ("RGB", "L") and not image.has_transparency_data
        return is_plain and _orientation(image) == 1
    return False


def pixels_of(image: Image.Image) -> Array:
    """A PIL image as a viewer shows it: (height, width, 3) RGB uint8."""
    shown = _as_shown(image)
    return np.asarray(shown if shown.mode == "RGB" else shown.convert("RGB"))


def _orientation(image: Image.Image) -> int:
    try:
        return image.getexif().get(ORIENTATION, 1)
    except SyntaxError:  # damaged EXIF data, which viewers pass over
        return 1


def _as_shown(image: Image.Image) -> Image.Image:
    if _orientation(image) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):  # which `convert` would clip
        return Image.fromarray(_to_8_bits(np.nan_to_num(np.asarray(image), posinf=0, neginf=0)))
    if image.has_transparency_data:
        shown, image = Image.new("RGB", image.size, "white"), image if image.mode == "RGBA" else image.convert("RGBA")
        shown.paste(image, mask=image)
        return shown
    return image


def _to_8_bits(values: Array) -> Array:
    """Scale by the range that the values use: cameras store 10, 12 or 14 bits in 16, and floats run to 1 or 255."""
    low, high = min(0, values.min().item()), np.percentile(values, 99.9, method="higher").item()  # but for hot pixels
    tops = (1, 255) if values.dtype.kind == "f" else (255, 1023, 4095, 16383, 65535)
    overshoot = 1.1 if values.dtype.kind == "f" else 1
    scale = 255 / (next((top for top in tops if high <= top * overshoot), high) - low)
    return cv2.convertScaleAbs(values.astype(np.float32), alpha=scale, beta=-low * scale)


@contextmanager
def _opened(
    encoded: bytes, name: object, mode: str, least_side: int | None
) -> Iterator[tuple[Image.Image, tuple[int, int]]]:
    """The loaded image and its upright size. The header is read first, so that a huge picture never fills memory."""
    try:
        image, stored_size = _open(encoded, mode, least_side)
        is_deep = any(";16" in str(tile.args) for tile in image.tile) and image.mode.startswith("RGB")
        with _one_large_at_a_time if stored_size[0] * stored_size[1] > LARGE_PIXELS else nullcontext():
            try:
                image.load()
            except OSError:
                if image.format not in ("JPEG", "MPO"):
                    raise
                image = _nearly_whole_jpeg(encoded, mode, least_side)
            if is_deep and 0 < np.asarray(image)[..., :3].max() < 16:  # Pillow keeps only the upper 8 bits of colours
                raise UserError(
                    f"{name} uses at most 12 of its 16 bits, so it looks black. Save it with 8 bits a colour."
                )
            size = stored_size if image.format in ("JPEG", "MPO") else image.size
            yield image, size[::-1] if _orientation(image) in (5, 6, 7, 8) else size
            image.close()
    except Image.DecompressionBombError as error:
        raise UserError(f"{name} has more than 178 megapixels. Scale it down, or cut it into tiles.") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        is_tiff = encoded.startswith((b"II", b"MM"))
        kind = "of a bit depth that we don't read, such as 32-bit colour" if is_tiff else "of another kind"
        raise UserError(f"{name} is not a readable image. It is damaged, cut short, or {kind}.") from error


def _open(encoded: bytes, mode: str, least_side: int | None) -> tuple[ImageFile.ImageFile, tuple[int, int]]:
    if is_boxed := encoded[4:8] == b"ftyp":
        _register_heif()
    image = Image.open(io.BytesIO(encoded), formats=FORMATS if is_boxed else FORMATS[:-2])
    size = image.size
    if least_side and image.format in ("JPEG", "MPO"):
        image.draft(mode, (least_side, least_side))
    return image, size


@functools.cache
def _register_heif() -> None:
    import pillow_heif  # only when it is needed: a first prediction shouldn't wait for it

    pillow_heif.register_heif_opener()


def _nearly_whole_jpeg(encoded: bytes, mode: str, least_side: int | None) -> ImageFile.ImageFile:
    """Decode a JPEG that lacks only its last bytes. The pixels that are missing depend on what it is padded with."""
    image, padded = (
        _open(encoded + padding + END_OF_JPEG, mode, least_side)[0] for padding in (b"", b"\x55" * len(encoded))
    )
    grey = np.asarray(image.convert("L"))
    blank_rows = np.minimum.accumulate((grey == grey[-1, -1]).all(axis=1)[::-1]) & (grey[-1, -1] == 128)
    if max((grey != np.asarray(padded.convert("L"))).mean(), blank_rows.mean()) > MAX_MISSING:
        raise EOFError
    return image
