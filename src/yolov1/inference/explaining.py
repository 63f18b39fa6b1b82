"""The paper's Figure 2, for any picture: the grid, every box by its confidence, the class map and the detections."""

from collections import Counter

import numpy as np
import torch
from PIL import Image, ImageDraw

from yolov1.core.drawing import colour_of, contact_sheet, draw_caption
from yolov1.core.errors import UserError
from yolov1.core.images import resize
from yolov1.core.structures import Array
from yolov1.inference.nms import select_detections
from yolov1.models.network import Network

SIDE = 560
THICKEST = 8  # pixels, for a box of confidence 1


@torch.no_grad()
def explain_picture(network: Network, picture: Array, score: float) -> Array:
    """Four panels in a row, from a (height, width, 3) RGB uint8 picture. They show it stretched to a square."""
    spec = network.spec
    if not hasattr(network.head, "describe_cells"):
        raise UserError("Figure 2 needs a head with a `describe_cells` method, as ours have.")
    output = network(torch.from_numpy(resize(picture, spec.input_size, spec.resize))[None])
    boxes, scores = (part.numpy() for part in network.head.decode(output))
    confidence, likeliest = (part[0].numpy() for part in network.head.describe_cells(output))
    shown = resize(picture, SIDE, "bilinear")
    (found,) = select_detections(boxes, scores, [(SIDE, SIDE)], spec.classes, score)
    panels = [
        _with_grid(shown, len(likeliest)),
        _with_boxes(shown, boxes[0], confidence),
        _with_classes(shown, likeliest, spec.classes),
    ]
    return contact_sheet([*map(np.asarray, panels), found.draw(shown)])


def _with_grid(image: Array, cells: int) -> Image.Image:
    pen = ImageDraw.Draw(canvas := Image.fromarray(image), "RGBA")
    for offset in np.linspace(0, SIDE, cells + 1).tolist():
        pen.line((offset, 0, offset, SIDE), "#000000a0")
        pen.line((0, offset, SIDE, offset), "#000000a0")
    return canvas


def _with_boxes(image: Array, boxes: Array, confidence: Array) -> Image.Image:
    """boxes: (K, 4) corners in fractions of the image."""
    pen = ImageDraw.Draw(canvas := Image.fromarray(image // 2 + 128), "RGBA")
    faintest = min(0.5, 50 / len(boxes))  # a fine grid's boxes would black the picture out
    for box, own in zip((SIDE * boxes).clip(0, SIDE).tolist(), confidence.clip(0, 1).tolist(), strict=True):
        pen.rectangle(box, outline=(0, 0, 0, round(255 * min(1, faintest + own))), width=max(1, round(THICKEST * own)))
    return canvas


def _with_classes(image: Array, likeliest: Array, classes: tuple[str, ...]) -> Array:
    """likeliest: (S, S) labels. The commonest are named."""
    colours = Image.fromarray(np.array([colour_of(label) for label in range(len(classes))], np.uint8)[likeliest])
    tinted = Image.blend(Image.fromarray(image), colours.resize((SIDE, SIDE), Image.Resampling.NEAREST), 0.7)
    canvas = np.array(_with_grid(np.asarray(tinted), len(likeliest)))
    for row, (label, _) in enumerate(Counter(likeliest.flatten().tolist()).most_common(8)):
        draw_caption(canvas, (0, 21 * row), classes[label], label, 3)
    return canvas
