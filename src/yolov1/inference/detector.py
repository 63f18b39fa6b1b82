"""One call from pictures to boxes."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import overload

import numpy as np
from PIL import Image, ImageOps

from yolov1.core.errors import UserError
from yolov1.core.images import read_image, resize, size_of
from yolov1.core.structures import Array, Detections
from yolov1.core.threads import in_threads
from yolov1.inference.loading import load_runtime
from yolov1.inference.nms import EVALUATION_THRESHOLD, NMS_IOU, select_detections
from yolov1.inference.runtime import Device, Runtime

Picture = str | Path | Image.Image | Array

DEFAULT_SCORE = 0.25


class Detector:
    """Finds objects that score above `score`, dropping those that overlap a better one of their class by over `nms`.

    Threads may share one.
    """

    def __init__(self, runtime: Runtime, score: float = DEFAULT_SCORE, nms: float = NMS_IOU) -> None:
        if not (0 <= score <= 1 and 0 <= nms <= 1):
            raise UserError(f"score and nms lie between 0 and 1, unlike {score} and {nms}.")
        self.runtime, self.classes = runtime, runtime.header.spec.classes
        self.score, self.nms = score, nms

    @classmethod
    def load(
        cls,
        weights: str | Path | None = None,
        score: float = DEFAULT_SCORE,
        nms: float = NMS_IOU,
        device: Device = "auto",
        trust: Collection[str] = (),
    ) -> Detector:
        """`weights` is a run folder, a .safetensors or an .onnx; left out, the shipped detector of VOC's 20 classes."""
        return cls(load_runtime(weights, device, trust, nms=nms), score, nms)

    @classmethod
    def for_evaluation(cls, runtime: Runtime) -> Detector:
        """A detector that keeps the whole precision-recall curve."""
        return cls(runtime, EVALUATION_THRESHOLD)

    @overload
    def __call__(self, pictures: Picture) -> Detections: ...
    @overload
    def __call__(self, pictures: list[Picture]) -> list[Detections]: ...
    def __call__(self, pictures: Picture | list[Picture]) -> Detections | list[Detections]:
        """A picture is a path, a PIL image or a (height, width, 3) RGB uint8 array."""
        if isinstance(pictures, list | tuple):
            return list(self.stream(pictures))
        image, size = self.prepare(pictures)
        return self.select(*self.runtime(image), size)

    def stream(self, pictures: Iterable[Picture]) -> Iterator[Detections]:
        """Detections in the pictures' order, holding only a few of them at a time."""
        # Pixels are copied at once: a reader may fill the same array again, or move on in the same PIL image.
        return in_threads(
            self, (each if isinstance(each, str | Path) else _pixels_of(each).copy() for each in pictures)
        )

    def prepare(self, picture: Picture) -> tuple[Array, tuple[int, int]]:
        """The network's input, and the picture's own width and height."""
        pixels = read_image(Path(picture)) if isinstance(picture, str | Path) else _pixels_of(picture)
        spec = self.runtime.header.spec
        return resize(pixels, spec.input_size, spec.resize), size_of(pixels)

    def select(self, boxes: Array, scores: Array, size: tuple[int, int]) -> Detections:
        """From what the runtime gives for a picture of this width and height."""
        return select_detections(boxes, scores, [size], self.classes, self.score, self.nms)[0]


def _pixels_of(picture: object) -> Array:
    if isinstance(picture, Image.Image):
        upright = ImageOps.exif_transpose(picture)
        if upright.mode.startswith("I;16"):  # which `convert` would clip to white
            upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
        picture = np.asarray(upright.convert("RGB"))
    if not isinstance(picture, np.ndarray):
        raise UserError(f"A picture is a path, a PIL image or an array, not a {type(picture).__name__}.")
    if picture.dtype != np.uint8 or picture.shape[2:] != (3,) or not picture.size:
        raise UserError(f"An image array must be (height, width, 3) uint8, not {picture.shape} {picture.dtype}.")
    return picture
