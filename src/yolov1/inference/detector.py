"""One call from pictures to boxes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import overload

import numpy as np
import torch
from PIL import Image, ImageOps

from yolov1.errors import UserError
from yolov1.images import read_image, resize
from yolov1.inference.suppression import NMS_IOU, select_detections
from yolov1.models.network import Network
from yolov1.structures import Array, Detections
from yolov1.weights.file import load_network

Picture = str | Path | Image.Image | Array

BATCH_SIZE = 8
DEFAULT_SCORE = 0.25


class Detector:
    """Finds objects that score above `score`, dropping those that overlap a better one of their class by over `nms`."""

    def __init__(self, network: Network, score: float = DEFAULT_SCORE, nms: float = NMS_IOU) -> None:
        if network.spec.is_classifier:
            raise UserError("These are a classifier's weights. Train a detector from them with model.weights=.")
        self.network = network.eval()
        self.classes = network.spec.classes
        self.score = score
        self.nms = nms

    @classmethod
    def load(cls, weights: str | Path, score: float = DEFAULT_SCORE, nms: float = NMS_IOU) -> Detector:
        """`weights` is a run folder or a .safetensors file. Runs on a GPU if there is one."""
        return cls(load_network(Path(weights)).to("cuda" if torch.cuda.is_available() else "cpu"), score, nms)

    @overload
    def __call__(self, pictures: Picture) -> Detections: ...
    @overload
    def __call__(self, pictures: list[Picture]) -> list[Detections]: ...
    def __call__(self, pictures: Picture | list[Picture]) -> Detections | list[Detections]:
        """A picture is a path, a PIL image or a (height, width, 3) RGB uint8 array."""
        if isinstance(pictures, list):
            return list(self.stream(pictures))
        return self._detect([self._prepare(pictures)])[0]

    def stream(self, pictures: Iterable[Picture]) -> Iterator[Detections]:
        """Detections in the pictures' order, holding only a batch of them at a time."""
        remaining = iter(pictures)
        with ThreadPoolExecutor() as pool:
            while prepared := list(pool.map(self._prepare, islice(remaining, BATCH_SIZE))):
                yield from self._detect(prepared)

    def _prepare(self, picture: Picture) -> tuple[Array, tuple[int, int]]:
        """The network's input, and the picture's own width and height."""
        if isinstance(picture, str | Path):
            picture = read_image(Path(picture))
        elif isinstance(picture, Image.Image):
            picture = np.asarray(ImageOps.exif_transpose(picture).convert("RGB"))
        if picture.dtype != np.uint8 or picture.shape[2:] != (3,) or not picture.size:
            raise UserError(f"An image array must be (height, width, 3) uint8, not {picture.shape} {picture.dtype}.")
        spec = self.network.spec
        return resize(picture, spec.input_size, spec.resize), (picture.shape[1], picture.shape[0])

    @torch.inference_mode()
    def _detect(self, prepared: Sequence[tuple[Array, tuple[int, int]]]) -> list[Detections]:
        images, sizes = zip(*prepared, strict=True)
        boxes, scores = self.network.detect(torch.from_numpy(np.stack(images)).to(self.network.backbone.mean.device))
        return select_detections(boxes.cpu().numpy(), scores.cpu().numpy(), sizes, self.classes, self.score, self.nms)
