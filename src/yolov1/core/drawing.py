"""Boxes on pictures, and pictures on a sheet."""

import colorsys
import functools
import math
from collections.abc import Sequence
from importlib.metadata import distribution

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from yolov1.core.structures import Array

GOLDEN_TURN = 0.618034  # steps around the colour wheel that keep neighbouring classes far apart
DEJAVU = "matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf"


def draw_boxes(image: Array, boxes: Array, labels: Array, captions: Sequence[str]) -> Array:
    """A copy of the (height, width, 3) image with a captioned rectangle at each of the (K, 4) corners in pixels."""
    canvas = image.copy()
    line = max(2, round(max(image.shape) / 300))
    rows = list(zip(boxes.round().astype(int).tolist(), labels.tolist(), captions, strict=True))
    for box, label, caption in reversed(rows):  # the best ends up on top
        draw_outline(canvas, box, colour_of(label), line)
        tag = _tag(caption, label, line)[: len(canvas), : canvas.shape[1]]
        top, left = np.clip(
            (box[1] - len(tag), box[0]), 0, np.subtract(canvas.shape, tag.shape)[:2]
        )  # within the picture
        canvas[top : top + len(tag), left : left + tag.shape[1]] = tag
    return canvas


def draw_outline(canvas: Array, box: Sequence[int], colour: tuple[int, ...], line: int) -> None:
    """Draw a rectangle in place, just inside these corners in pixels."""
    x0, y0, x1, y1 = (max(0, corner) for corner in box)
    area = canvas[y0 : max(y1, y0 + 1), x0 : max(x1, x0 + 1)]
    area[:line] = area[-line:] = area[:, :line] = area[:, -line:] = colour


@functools.lru_cache(256)
def _tag(text: str, label: int, line: int) -> Array:
    """A caption on its class's colour. Only this goes through Pillow, as converting a whole frame takes longer."""
    tag = Image.new("RGB", (round(_font(6 * line).getlength(text)) + 2 * line, 7 * line))
    draw_caption(ImageDraw.Draw(tag), (0, 0), text, colour_of(label), line)
    return np.asarray(tag)


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Pillow's own has only ASCII. matplotlib brings DejaVu, which is found here without its slow import."""
    return ImageFont.truetype(str(distribution("matplotlib").locate_file(DEJAVU)), size)


def colour_of(label: int) -> tuple[int, ...]:
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(label * GOLDEN_TURN % 1, 0.65, 1))


def draw_caption(
    pen: ImageDraw.ImageDraw, corner: tuple[float, float], text: str, colour: tuple[int, ...], line: int
) -> None:
    """Draw text on a colour, seven times as high as a `line` is thick."""
    (left, top), font = corner, _font(6 * line)
    pen.rectangle((left, top, left + font.getlength(text) + 2 * line, top + 7 * line), fill=colour)
    pen.text((left + line, top), text, "black", font)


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
