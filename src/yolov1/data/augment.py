"""The paper's augmentation, as darknet performs it, with our collage before it as an option."""

import random
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from yolov1.data.collage import Collage
from yolov1.images import ResizeRule, resize
from yolov1.process import stop_calls_home
from yolov1.structures import Array

stop_calls_home()  # albumentations asks PyPI for updates as it is imported, whoever imports this file

import albumentations as A  # noqa: E402

MIN_SIDE = 0.01  # darknet drops a box that is thinner than this fraction of the image
CLASSIFIER_MARGIN = 256 / 224


class Stretch(A.DualTransform):
    """Our one resize as a transform. Boxes are in fractions of the image, so they stay as they are."""

    def __init__(self, side: int, rule: ResizeRule) -> None:
        super().__init__(p=1)
        self.side, self.rule = side, rule

    def apply(self, img: Array, *args: Any, **params: Any) -> Array:
        return img if img.shape[:2] == (self.side, self.side) else resize(img, self.side, self.rule)

    def apply_to_bboxes(self, bboxes: Array, *args: Any, **params: Any) -> Array:
        return bboxes


class SaturationExposure(A.ImageOnlyTransform):
    """Multiply or divide HSV's S and V, each by a factor of its own between 1 and its limit."""

    def __init__(self, saturation: float, exposure: float) -> None:
        super().__init__(p=1)
        self.saturation, self.exposure = saturation, exposure

    def get_params(self) -> dict[str, float]:
        s, v = (
            self.py_random.uniform(1, top) ** self.py_random.choice((-1, 1)) for top in (self.saturation, self.exposure)
        )
        return {"s": s, "v": v}

    def apply(self, img: Array, *args: Any, **params: Any) -> Array:
        # V is a pixel's largest channel, and S scales each channel's distance from it: no trip through HSV is needed.
        s, v = params["s"], params["v"]
        red, green, blue = cv2.split(img)
        value = cv2.cvtColor(cv2.max(cv2.max(red, green), blue), cv2.COLOR_GRAY2RGB)
        return cv2.addWeighted(img, v * s, value, v * (1 - s), 0)


class Pipeline:
    """Transforms whose randomness comes from a generator given with each sample, whichever worker runs them."""

    def __init__(
        self, transforms: Sequence[A.BasicTransform], with_boxes: bool, collage: Collage | None = None
    ) -> None:
        """`Samples` applies the collage, since that needs other images."""
        self.transforms, self.with_boxes, self.collage = transforms, with_boxes, collage

    def __call__(
        self, image: Array, boxes: Array, labels: Array, rng: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        """image: (height, width, 3) RGB uint8. boxes: (objects, 4) corners in fractions of it. labels: (objects,)."""
        if not self.with_boxes:
            return self._transform(rng, image=image)["image"], boxes, labels
        # A cell learns the first of its objects, so shuffling gives each its turn.
        order = rng.permutation(len(labels))
        result = self._transform(rng, image=image, bboxes=boxes[order].clip(0, 1).astype(np.float32))
        boxes = result["bboxes"].clip(0, 1)
        keep = (boxes[:, 2:] - boxes[:, :2] >= MIN_SIDE).all(axis=1)
        return result["image"], boxes[keep], labels[order][keep]

    def _transform(self, rng: np.random.Generator, **targets: Any) -> dict[str, Array]:
        """Not through `A.Compose`, whose checks of the boxes after each transform take as long as the transforms."""
        shared = random.Random(int(rng.integers(1 << 62)))
        for transform in self.transforms:
            transform.set_random_state(rng, shared)
            targets = transform(**targets)
        return targets


def training_pipeline(
    side: int,
    rule: ResizeRule,
    *,
    classifier: bool,
    jitter: float,
    flip: bool,
    saturation: float,
    exposure: float,
    zoom: float = 1,
    mosaic: float = 0,
) -> Pipeline:
    """`jitter` moves each edge of the image in or out by up to that fraction, with black outside."""
    transforms: list[A.BasicTransform] = []
    if jitter:
        transforms.append(A.CropAndPad(percent=[-jitter, jitter], keep_size=False, sample_independently=True))
    if classifier:
        transforms += [Stretch(round(side * CLASSIFIER_MARGIN), rule), A.RandomCrop(side, side)]
    else:
        transforms.append(Stretch(side, rule))
    if flip:
        transforms.append(A.HorizontalFlip(p=0.5))
    if max(saturation, exposure) > 1:
        transforms.append(SaturationExposure(saturation, exposure))
    return Pipeline(transforms, not classifier, Collage(side, rule, zoom, mosaic) if zoom > 1 or mosaic else None)


def scoring_pipeline(side: int, rule: ResizeRule, *, classifier: bool) -> Pipeline:
    if classifier:
        return Pipeline([Stretch(round(side * CLASSIFIER_MARGIN), rule), A.CenterCrop(side, side)], with_boxes=False)
    return Pipeline([Stretch(side, rule)], with_boxes=False)
