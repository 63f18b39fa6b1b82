"""Small objects in large pictures: overlapping tiles and one pass over the whole, merged."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from yolov1.core.boxes import area, iou
from yolov1.core.detections import Detections
from yolov1.core.errors import UserError
from yolov1.core.structures import Array

MIN_TILE = 32
MAX_TILES = 10_000
OVERLAP = 0.5  # so an object of up to half a tile lies whole in at least one
EDGE = 0.01  # of a tile: a box this near to a seam is cut by it
VOTING_FRACTION = 0.4  # of the threshold: fainter boxes don't vote
JOINING = 0.4  # of a cut box, within the rest of its object
PART = 0.95  # of a box, within another
OUTWARDS = np.array([-1, -1, 1, 1])
SCORE, LABEL, VIEW = 4, 5, 6  # the columns after a box's corners


def tile_windows(width: int, height: int, tile: int) -> Array:
    """(tiles, 4) corners in pixels, evenly spread."""
    counts = [math.ceil(max(0, side - tile) / (tile * (1 - OVERLAP))) + 1 for side in (width, height)]
    if math.prod(counts) > MAX_TILES:
        raise UserError(
            f"Tiles of {tile} pixels would cut {width} x {height} into over {MAX_TILES:,}. Use larger ones."
        )
    lefts, tops = (
        np.linspace(0, max(0, side - tile), count).round() for side, count in zip((width, height), counts, strict=True)
    )
    return np.array([(x, y, min(x + tile, width), min(y + tile, height)) for y in tops for x in lefts], int)


def detect_in_tiles(
    detect: Callable[[Array, float], Detections], pixels: Array, tile: int, score: float, nms: float
) -> Detections:
    """`detect` finds the objects above a score in (height, width, 3) pixels.

    So many views would bring many false boxes. So the tiles that hold all of an object vote on its score, and a box
    that a seam cuts counts only as part of an object that no tile holds.
    """
    height, width = pixels.shape[:2]
    windows = tile_windows(width, height, tile)
    # What lies within these is clear of its tile's seams. The picture's own edges cut nothing.
    inner = np.where(windows == [0, 0, width, height], np.inf * OUTWARDS, windows - EDGE * tile * OUTWARDS)
    whole = detect(pixels, VOTING_FRACTION * score)
    rows = [_rows(whole, (0, 0), len(windows))]
    rows += [
        _rows(detect(pixels[y0:y1, x0:x1], VOTING_FRACTION * score), (x0, y0), view)
        for view, (x0, y0, x1, y1) in enumerate(windows)
    ]
    found = np.concatenate(rows)
    found = found[np.argsort(-found[:, SCORE], kind="stable")]
    is_cut = ~_lies_in(found[:, :4], np.vstack([inner, np.inf * OUTWARDS])[found[:, VIEW].astype(int)])

    merged = [np.empty((0, 6))]
    for label in np.unique(found[:, LABEL]):
        own = found[:, LABEL] == label
        voted = [(*_voted(group, inner, tile), label) for group in _groups(found[own & ~is_cut], iou, nms)]
        objects = np.array([row for row in voted if row[SCORE] > score]).reshape(-1, 6)
        for group, box in _joined(found[own & is_cut & (found[:, SCORE] > score)]):
            if (
                len(set(group[:, VIEW])) > 1
                and not _lies_in(box, inner).any()
                and not (iou(box, objects[:, :4]) > min(nms, 0.3)).any()
            ):
                objects = np.vstack([objects, (*box, group[:, SCORE].mean(), label)])
        merged.append(objects if nms == 1 else _without_parts(objects))
    result = np.concatenate(merged).astype(np.float32)
    return Detections(result[:, :4], result[:, SCORE], result[:, LABEL].astype(int), whole.classes)[
        np.argsort(-result[:, SCORE], kind="stable")
    ]


def _rows(found: Detections, corner: tuple[int, int], view: int) -> Array:
    return np.column_stack([found.boxes + corner * 2, found.scores, found.labels, np.full(len(found), view)])


def _groups(rows: Array, overlap: Callable[[Array, Array], Array], threshold: float) -> Iterator[Array]:
    """The groups that NMS makes of rows in descending score: each box that it keeps, with those that it drops."""
    while len(rows):
        is_same = overlap(rows[:, :4], rows[0, :4]) > threshold
        is_same[0] = True
        yield rows[is_same]
        rows = rows[~is_same]


def _joined(parts: Array) -> Iterator[tuple[Array, Array]]:
    """The rows of cut boxes that belong to one object, and the corners around them."""
    while len(parts):
        is_member, box = np.arange(len(parts)) == 0, parts[0, :4]
        while (is_new := ~is_member & (_covered(parts[:, :4], box) > JOINING)).any():
            is_member |= is_new
            box = np.hstack([parts[is_member, :2].min(axis=0), parts[is_member, 2:4].max(axis=0)])
        yield parts[is_member], box
        parts = parts[~is_member]


def _voted(group: Array, inner: Array, tile: int) -> tuple[float, ...]:
    """The corners and the score of the object that these rows show."""
    box = np.average(group[:, :4], axis=0, weights=group[:, SCORE] + 1e-9)
    votes = np.zeros(len(inner) + 1)
    np.maximum.at(votes, group[:, VIEW].astype(int), group[:, SCORE])
    of_tiles = votes[:-1][_lies_in(box, inner) | (votes[:-1] > 0)]
    score = of_tiles.mean() if len(of_tiles) else 0
    # The whole picture is too coarse to speak on a small object.
    return *box, max(score, votes[-1]) if not len(of_tiles) or area(box) > (tile * OVERLAP) ** 2 else score


def _without_parts(objects: Array) -> Array:
    """Drop the boxes that lie within a better one: a tile takes a part of a large object for a whole one."""
    order = np.argsort(-objects[:, SCORE], kind="stable")
    return np.array([group[0] for group in _groups(objects[order], _covered, PART)]).reshape(-1, 6)


def _covered(boxes: Array, box: Array) -> Array:
    """(K, 4) and (4,) corners -> (K,): the intersection over the smaller area."""
    overlap = iou(boxes, box)
    return overlap * (area(boxes) + area(box)) / (1 + overlap) / np.minimum(area(boxes), area(box)).clip(min=1e-9)


def _lies_in(boxes: Array, windows: Array) -> Array:
    """(..., 4) and (..., 4) corners, which broadcast -> (...) bool."""
    return np.asarray((OUTWARDS * boxes <= OUTWARDS * windows).all(-1))
