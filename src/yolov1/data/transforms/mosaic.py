"""Our recipe's geometry: one image, or a mosaic of four, each zoomed and shifted behind a window of the canvas."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from yolov1.core.boxes import area
from yolov1.core.images import ResizeRule, resize
from yolov1.core.structures import Array

GREY = (114, 114, 114)
ASPECT = 1.2  # each side is also multiplied or divided by up to this
MOSAIC_SCALE = 0.65  # at full size, a quarter of the canvas would show little more than part of one object
MIN_VISIBLE = 0.25  # less of an object than this is not trained on


class Labelled(NamedTuple):
    image: Array  # (height, width, 3) RGB uint8
    boxes: Array  # (objects, 4) corners in fractions of the image
    labels: Array


@dataclass(frozen=True)
class Mosaic:
    side: int
    rule: ResizeRule
    zoom: float  # images are enlarged or shrunk by up to this
    probability: float  # the fraction of samples that are made of four images
    close: float  # the last fraction of the run has none, so that it ends on images like those it will be shown

    def prepare(self, image: Array) -> Array:
        """Do the part that isn't random, whose result can be cached."""
        return resize(image, self.side, self.rule)

    def __call__(
        self, first: Labelled, another: Callable[[], Labelled], rng: np.random.Generator, progress: float
    ) -> Labelled:
        """Make a sample from images that have been through `prepare`, once this fraction of the run is over."""
        side = self.side
        canvas = np.empty((side, side, 3), np.uint8)
        if rng.random() >= self.probability or (self.close and progress >= 1 - self.close):
            return Labelled(canvas, *self._paste(first, canvas, np.array([0, 0, side, side]), 1, rng))
        x, y = (side * rng.uniform(0.3, 0.7, 2)).astype(int)
        windows = rng.permutation([(0, 0, x, y), (x, 0, side, y), (0, y, x, side), (x, y, side, side)])
        pieces = [first, another(), another(), another()]
        pasted = [
            self._paste(piece, canvas, window, MOSAIC_SCALE, rng) for piece, window in zip(pieces, windows, strict=True)
        ]
        return Labelled(canvas, *map(np.concatenate, zip(*pasted, strict=True)))

    def _paste(
        self, piece: Labelled, canvas: Array, window: Array, scale: float, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Fill the window, which is corners in pixels. Returns the boxes that show in it, and their labels."""
        factors = scale * self.zoom ** rng.uniform(-1, 1) * ASPECT ** rng.uniform(-1, 1, 2)
        room = window[2:] - window[:2]
        shift = rng.random(2) * (room - factors * self.side)  # a large image covers its window; a small one stays in it
        # OpenCV maps the centres of pixels, and boxes count from their corners.
        to_window = np.column_stack([np.diag(factors), shift + (factors - 1) / 2])
        x0, y0, x1, y1 = window
        canvas[y0:y1, x0:x1] = cv2.warpAffine(piece.image, to_window, tuple(room), borderValue=GREY)

        whole = piece.boxes * np.tile(factors * self.side, 2) + np.tile(shift + window[:2], 2)
        visible = whole.clip(np.tile(window[:2], 2), np.tile(window[2:], 2))
        keep = area(visible) > MIN_VISIBLE * area(whole)
        return visible[keep] / self.side, piece.labels[keep]
