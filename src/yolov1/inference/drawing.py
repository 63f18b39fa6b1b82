"""Boxes on pictures, and pictures on a sheet."""

import colorsys
import functools
import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from yolov1.structures import Array, Detections

GOLDEN_TURN = 0.618034  # steps around the colour wheel that keep neighbouring classes far apart

_font = functools.cache(ImageFont.load_default)


def draw_detections(image: Array, detections: Detections, with_scores: bool = True) -> Array:
    """A copy of the (height, width, 3) RGB image with a labelled rectangle for each detection."""
    canvas = Image.fromarray(image)
    pen = ImageDraw.Draw(canvas)
    line = max(2, round(max(canvas.size) / 300))
    font = _font(6 * line)
    for index in reversed(range(len(detections))):  # the best ends up on top
        label = detections.labels[index]
        colour = tuple(round(255 * part) for part in colorsys.hsv_to_rgb(label * GOLDEN_TURN % 1, 0.65, 1))
        x0, y0, x1, y1 = detections.boxes[index].tolist()
        caption = detections.classes[label] + (f" {detections.scores[index]:.2f}" if with_scores else "")
        corner = (x0 + line, max(0, y0 - 7 * line))
        left, _, right, _ = pen.textbbox(corner, caption, font)
        pen.rectangle((x0, y0, x1, y1), outline=colour, width=line)
        pen.rectangle((left - line, corner[1], right + line, corner[1] + 7 * line), fill=colour)
        pen.text(corner, caption, "black", font)
    return np.asarray(canvas)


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
