"""Boxes on pictures, and pictures on a sheet."""

import colorsys
import functools
import math
from collections.abc import Sequence
from importlib.metadata import distribution

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from yolov1.core.structures import Array, Detections

GOLDEN_TURN = 0.618034  # steps around the colour wheel that keep neighbouring classes far apart
DEJAVU = "matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf"


def draw_detections(image: Array, detections: Detections, with_scores: bool = True) -> Array:
    """A copy of the (height, width, 3) RGB image with a labelled rectangle for each detection."""
    canvas = Image.fromarray(image)
    pen = ImageDraw.Draw(canvas)
    line = max(2, round(max(canvas.size) / 300))
    for index in reversed(range(len(detections))):  # the best ends up on top
        label = detections.labels[index]
        x0, y0, x1, y1 = detections.boxes[index].tolist()
        caption = detections.classes[label] + (f" {detections.scores[index]:.2f}" if with_scores else "")
        pen.rectangle((x0, y0, x1, y1), outline=colour_of(label), width=line)
        draw_caption(pen, (x0, max(0, y0 - 7 * line)), caption, colour_of(label), line)
    return np.asarray(canvas)


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """Pillow's own has only ASCII. matplotlib brings DejaVu, which is found here without its slow import."""
    return ImageFont.truetype(str(distribution("matplotlib").locate_file(DEJAVU)), size)


def colour_of(label: int) -> tuple[int, ...]:
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(label * GOLDEN_TURN % 1, 0.65, 1))


def draw_caption(
    pen: ImageDraw.ImageDraw, corner: tuple[float, float], text: str, colour: tuple[int, ...], line: int
) -> None:
    """Seven times as high as a `line` is thick."""
    (left, top), font = corner, _font(6 * line)
    pen.rectangle((left, top, left + font.getlength(text) + 2 * line, top + 7 * line), fill=colour)
    pen.text((left + line, top), text, "black", font)


def contact_sheet(images: Sequence[Array], columns: int = 4, gap: int = 4) -> Array:
    """Equally sized RGB images in rows."""
    height, width = images[0].shape[:2]
    columns = min(columns, len(images))
    rows = math.ceil(len(images) / columns)
    sheet = np.full((rows * (height + gap) - gap, columns * (width + gap) - gap, 3), 255, np.uint8)
    for index, image in enumerate(images):
        top, left = index // columns * (height + gap), index % columns * (width + gap)
        sheet[top : top + height, left : left + width] = image
    return sheet
