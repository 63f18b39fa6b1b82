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
        window = np.array([[0, 0], [1, 1]]) + rng.uniform(-self.jitter, self.jitter, (2, 2))
        sources = [_source_cells(len(cells), window) for cells in maps]
        columns, rows = sources[0]
        xs, ys = _follow(boxes[:, 0::2], columns), _follow(boxes[:, 1::2], rows)
        if self.flip and rng.random() < 0.5 and not np.isin(labels, self.directional).any():
            xs, sources = 1 - xs[:, ::-1], [(columns[::-1], rows) for columns, rows in sources]
        corners = np.stack([xs, ys], axis=-1)
        is_kept = (corners[:, 1] - corners[:, 0] >= max(self.min_box_side, EMPTY_SIDE)).all(axis=1)
        order = rng.permutation(np.flatnonzero(is_kept))  # a cell learns the first of its objects
        moved = [_gather(cells, *own) for cells, own in zip(maps, sources, strict=True)]
        return moved, corners[order].reshape(-1, 4), labels[order]


def _source_cells(side: int, window: Array) -> tuple[Array, Array]:
    """The column and the row that each new one is taken from. window: (2, 2) corners in fractions of the image."""
    start, end = window[..., None]
    columns, rows = np.floor(start * side + (end - start) * (np.arange(side) + 0.5)).astype(int)
    return columns, rows


def _follow(edges: Array, sources: Array) -> Array:
    """Move edges, in fractions of the image, with the cells that they lie in.

    A cell's features tell where in it an edge is, so scaling the boxes smoothly would be up to half a cell off.
    """
    cells, first, count = np.unique(sources, return_index=True, return_counts=True)
    before, after = np.stack([cells, cells + 1], 1).ravel(), np.stack([first, first + count], 1).ravel()
    return np.interp(edges * len(sources), before, after) / len(sources)


def _gather(cells: Array, columns: Array, rows: Array) -> Array:
    side = len(cells)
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
