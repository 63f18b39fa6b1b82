"""Augmentation of cached feature maps. Cells can be moved and mirrored, but colours can't be changed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from yolov1.core.errors import UserError
from yolov1.core.spec import ModelSpec
from yolov1.core.structures import Array
from yolov1.data.transforms.pipeline import EMPTY_SIDE, flip_step
from yolov1.data.transforms.settings import AugmentSettings


@dataclass(frozen=True)
class FeaturePipeline:
    """The paper's jitter and flip on feature maps, with the nearest cells inside the image and zeros outside it."""

    jitter: float = 0
    flip: bool = False
    directional: Sequence[int] = ()  # labels whose images are never flipped
    min_box_side: float = 0
    description: str = "none"

    def __call__(
        self, maps: list[Array], boxes: Array, labels: Array, rng: np.random.Generator
    ) -> tuple[list[Array], Array, Array]:
        """maps: (side, side, channels) each. boxes: (objects, 4) corners in fractions of the image."""
        window = np.array([0, 0, 1, 1]) + rng.uniform(-self.jitter, self.jitter, 4)
        if self.flip and rng.random() < 0.5 and not np.isin(labels, self.directional).any():
            window = window[[2, 1, 0, 3]]
        start, extent = window[:2], window[2:] - window[:2]
        corners = np.sort((boxes.reshape(-1, 2, 2) - start) / extent, axis=1).clip(0, 1)
        is_kept = (corners[:, 1] - corners[:, 0] >= max(self.min_box_side, EMPTY_SIDE)).all(axis=1)
        order = rng.permutation(np.flatnonzero(is_kept))  # a cell learns the first of its objects
        return [_resampled(cells, start, extent) for cells in maps], corners[order].reshape(-1, 4), labels[order]


def _resampled(cells: Array, start: Array, extent: Array) -> Array:
    side = len(cells)
    columns, rows = np.floor(start[:, None] * side + extent[:, None] * (np.arange(side) + 0.5)).astype(int)
    result = np.asarray(cells)[rows.clip(0, side - 1)[:, None], columns.clip(0, side - 1)]
    result[(rows < 0) | (rows >= side)] = result[:, (columns < 0) | (columns >= side)] = 0
    return result


def feature_pipeline(spec: ModelSpec, augment: AugmentSettings) -> FeaturePipeline:
    if augment.extra:
        raise UserError("augment.extra needs pixels, so it can't apply with model.cache_features=true.")
    flips = flip_step(spec, augment)
    applied = ", ".join([f"edges moved by up to {augment.jitter:.0%}"] * bool(augment.jitter) + [*flips]) or "none"
    description = f"{applied}, on cached features. Colour changes, zoom and mosaic can't apply to those"
    directional = [label for flip in flips.values() for label in flip.directional]
    return FeaturePipeline(augment.jitter, bool(flips), directional, augment.min_box_side, description)
