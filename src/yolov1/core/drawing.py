"""Boxes on pictures, and pictures on a sheet."""

import colorsys
import functools
import math
import re
from collections.abc import Sequence
from importlib.metadata import distribution

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from yolov1.core.structures import Array

GOLDEN_TURN = 0.618034  # steps around the colour wheel that keep neighbouring classes far apart
DEJAVU = "matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf"
NUMBER_AHEAD = re.compile(r"(?= (?:#\d+|\d\.\d\d)\b)")  # an id or a score


def draw_boxes(image: Array, boxes: Array, labels: Array, captions: Sequence[str]) -> Array:
    """A copy of the (height, width, 3) image with a captioned rectangle at each of the (K, 4) corners in pixels."""
    canvas = image.copy()
    line = max(2, round(max(image.shape) / 300))
    rows = list(zip(boxes.round().astype(int).tolist(), labels.tolist(), captions, strict=True))
    for box, label, caption in reversed(rows):  # the best ends up on top
        draw_outline(canvas, box, colour_of(label), line)
        draw_caption(canvas, (box[0], box[1] - 7 * line), caption, label, line)
    return canvas


def draw_outline(canvas: Array, box: Sequence[int], colour: tuple[int, ...], line: int) -> None:
    """Draw a rectangle in place, just inside these corners in pixels."""
    x0, y0, x1, y1 = (max(0, corner) for corner in box)
    area = canvas[y0 : max(y1, y0 + 1), x0 : max(x1, x0 + 1)]
    area[:line] = area[-line:] = area[:, :line] = area[:, -line:] = colour


def draw_caption(canvas: Array, corner: tuple[int, int], text: str, label: int, line: int) -> None:
    """Draw text on its class's colour, in place and within the picture, seven times as high as a `line` is thick."""
    margin = np.full((7 * line, line), 255, np.uint8)
    # Lettering is slow. Names, ids and scores recur far more often than whole captions do.
    grey = np.hstack([margin, *(_lettering(part, line) for part in NUMBER_AHEAD.split(text)), margin])
    tag = _shades(label).take(grey[: len(canvas), : canvas.shape[1]], axis=0)
    top, left = (min(max(0, corner[1 - axis]), canvas.shape[axis] - tag.shape[axis]) for axis in (0, 1))
    canvas[top : top + len(tag), left : left + tag.shape[1]] = tag


@functools.lru_cache(1024)
def _lettering(text: str, line: int) -> Array:
    """(height, width) uint8: black on white."""
    image = Image.new("L", (round(_font(6 * line).getlength(text)), 7 * line), "white")
    ImageDraw.Draw(image).text((0, 0), text, "black", _font(6 * line))
    return np.asarray(image)


@functools.cache
def _shades(label: int) -> Array:
    """(256, 3) uint8, from black to the class's colour."""
    return np.linspace(0, colour_of(label), 256).round().astype(np.uint8)


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Pillow's own has only ASCII. matplotlib brings DejaVu, which is found here without its slow import."""
    return ImageFont.truetype(str(distribution("matplotlib").locate_file(DEJAVU)), size)


def colour_of(label: int) -> tuple[int, ...]:
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(label * GOLDEN_TURN % 1, 0.65, 1))


def contact_sheet(images: Sequence[Array], columns: int = 4, gap: int = 4) -> Array:
    """One picture of equally sized RGB images in rows."""
    height, width = images[0].shape[:2]
    columns = min(columns, len(images))
    rows = math.ceil(len(images) / columns)
    sheet = np.full((rows * (height + gap) - gap, columns * (width + gap) - gap, 3), 255, np.uint8)
    for index, image in enumerate(images):
        top, left = index // columns * (height + gap), index % columns * (width + gap)
        sheet[top : top + height, left : left + width] = image
    return sheet
