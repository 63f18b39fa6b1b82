"""The paper's augmentation, as darknet performs it, with our mosaic before it and the user's transforms after it."""

import random
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from yolov1.core.decoding import least_side
from yolov1.core.errors import UserError
from yolov1.core.images import ResizeRule, resize
from yolov1.core.parts import Part, instantiate, name_of
from yolov1.core.process import stop_calls_home
from yolov1.core.spec import ModelSpec
from yolov1.core.structures import Array
from yolov1.data.transforms.mirroring import is_directional
from yolov1.data.transforms.mosaic import Mosaic
from yolov1.data.transforms.settings import AugmentSettings

stop_calls_home()  # albumentations asks PyPI for updates as it is imported, whoever imports this file

import albumentations as A  # noqa: E402

EMPTY_SIDE = 1e-5  # of a box that a crop has left nothing of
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


class HorizontalFlip(A.HorizontalFlip):
    """Flips half of the images, but none that shows one of the `directional` labels."""

    def __init__(self, directional: Sequence[int]) -> None:
        super().__init__(p=0.5)
        self.directional = directional

    def __call__(self, *args: Any, **targets: Any) -> Any:
        if self.directional and "bboxes" in targets and np.isin(targets["bboxes"][:, 4], self.directional).any():
            return targets
        return super().__call__(*args, **targets)


class Extra:
    """A user's transforms. They go through `A.Compose`, which some of them rely on, and end at the input size."""

    def __init__(self, parts: Sequence[Part], stretch: Stretch, with_boxes: bool) -> None:
        self.transforms = [instantiate(part, f"augment.extra.{index}") for index, part in enumerate(parts)]
        boxes = A.BboxParams("albumentations", clip=True, filter_invalid_bboxes=True) if with_boxes else None
        with warnings.catch_warnings(action="ignore"):  # it warns if no transform moves boxes
            self.compose = A.Compose([*self.transforms, stretch], boxes)

    def set_random_state(self, rng: np.random.Generator, py_rng: random.Random) -> None:
        self.compose.set_random_state(rng, py_rng)
        # A user's own transform may draw from the global generators.
        random.seed(seed := py_rng.getrandbits(31))
        np.random.seed(seed)  # noqa: NPY002
        cv2.setRNGSeed(seed)

    def __call__(self, image: Array, **targets: Any) -> dict[str, Array]:
        result = self.compose(image=image, **targets)
        if not (
            isinstance(image := result["image"], np.ndarray) and image.dtype == np.uint8 and image.shape[2:] == (3,)
        ):
            raise UserError("augment.extra must leave images as RGB uint8 arrays. The network normalises them itself.")
        boxes = {key: np.asarray(result[key], np.float32).reshape(-1, 5) for key in targets}
        return {"image": np.ascontiguousarray(image), **boxes}


@dataclass(frozen=True)
class Pipeline:
    """Transforms whose randomness comes from a generator given with each sample, whichever worker runs them."""

    transforms: Sequence[Any]
    with_boxes: bool = False
    mosaic: Mosaic | None = None  # `DetectionDataset` applies it, since it needs other images
    min_box_side: float = 0
    description: str = "none"
    least_side: int | None = None  # that a large JPEG may be decoded at

    def __call__(
        self, image: Array, boxes: Array, labels: Array, rng: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        """image: (height, width, 3) RGB uint8. boxes: (objects, 4) corners in fractions of it. labels: (objects,)."""
        if not self.with_boxes:
            return self._transform(rng, image=image)["image"], boxes, labels
        # Each label travels with its box, since a transform may drop or repeat boxes.
        rows = np.column_stack([boxes.clip(0, 1), labels]).astype(np.float32)
        # A cell learns the first of its objects, so shuffling gives each its turn.
        result = self._transform(rng, image=image, bboxes=rows[rng.permutation(len(rows))])
        boxes, labels = result["bboxes"][:, :4].clip(0, 1), result["bboxes"][:, 4].astype(np.int64)
        keep = (boxes[:, 2:] - boxes[:, :2] >= max(self.min_box_side, EMPTY_SIDE)).all(axis=1)
        return result["image"], boxes[keep], labels[keep]

    def _transform(self, rng: np.random.Generator, **targets: Any) -> dict[str, Array]:
        # Not through `A.Compose`, whose checks of the boxes after each transform take as long as the transforms.
        shared = random.Random(int(rng.integers(1 << 62)))
        for transform in self.transforms:
            transform.set_random_state(rng, shared)
            targets = transform(**targets)
        return targets


def training_pipeline(spec: ModelSpec, augment: AugmentSettings) -> Pipeline:
    side, rule, with_boxes = spec.input_size, spec.resize, not spec.is_classifier
    steps: dict[str, Any] = {}  # by their descriptions; resizing and cropping to size have none
    if jitter := augment.jitter:
        steps[f"edges moved by up to {jitter:.0%}"] = A.CropAndPad(
            percent=[-jitter, jitter], keep_size=False, sample_independently=True
        )
    steps[""] = Stretch(side if with_boxes else round(side * CLASSIFIER_MARGIN), rule)
    if not with_boxes:
        steps["random crop"] = A.RandomCrop(side, side)
    steps |= flip_step(spec, augment)
    if max(augment.saturation, augment.exposure) > 1:
        colour = SaturationExposure(augment.saturation, augment.exposure)
        steps[f"saturation x{augment.saturation:g}, exposure x{augment.exposure:g}"] = colour
    if augment.extra:
        steps[", ".join(map(name_of, augment.extra))] = Extra(augment.extra, Stretch(side, rule), with_boxes)
    zoom, fraction, close = augment.zoom, augment.mosaic, augment.close_mosaic
    mosaic = Mosaic(side, rule, zoom, fraction, close) if zoom > 1 or fraction else None
    until = f" until {1 - close:.0%} of the run" if fraction and close else ""
    first = [f"zoom x{zoom:g}, mosaic {fraction:.0%}{until}"] if mosaic else []
    description = ", ".join(filter(None, [*first, *steps])) or "none"
    return Pipeline(list(steps.values()), with_boxes, mosaic, augment.min_box_side, description, least_side(side))


def flip_step(spec: ModelSpec, augment: AugmentSettings) -> dict[str, HorizontalFlip]:
    """The flip by its description, or nothing."""
    looks_at_names = augment.flip == "auto" and not spec.is_classifier
    directional = [label for label, name in enumerate(spec.classes) if looks_at_names and is_directional(name)]
    names = ", ".join(spec.classes[label] for label in directional[:4]) + " ..." * (len(directional) > 4)
    description = f"flip (not of pictures with {names}; augment.flip=true flips all)" if directional else "flip"
    return {description: HorizontalFlip(directional)} if augment.flip else {}


def evaluation_pipeline(spec: ModelSpec) -> Pipeline:
    side, rule = spec.input_size, spec.resize
    if spec.is_classifier:
        return Pipeline([Stretch(round(side * CLASSIFIER_MARGIN), rule), A.CenterCrop(side, side)])
    return Pipeline([Stretch(side, rule)], least_side=least_side(side))
