"""Which detections are right, by the rules of the VOC devkit."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from yolov1.core.boxes import iou
from yolov1.core.structures import Array, Split
from yolov1.evaluation.table import DetectionTable

MIN_IOU = 0.5
PAIRS_AT_ONCE = 1 << 17  # a crowded set has hundreds of millions


class GroundTruth(NamedTuple):
    """All the true boxes of a split as columns."""

    images: Array
    labels: Array
    boxes: Array  # (objects, 4) corners in pixels
    difficult: Array


def gather_ground_truth(split: Split) -> GroundTruth:
    records = split.records
    return GroundTruth(
        np.repeat(np.arange(len(records)), [len(record.labels) for record in records]),
        np.concatenate([record.labels for record in records]),
        np.concatenate([record.boxes for record in records]),
        np.concatenate([record.difficult for record in records]),
    )


def match(ranked: DetectionTable, truth: GroundTruth, class_count: int) -> tuple[Array, Array]:
    """Two masks over detections in descending score: the true positives, and those that count at all.

    A detection's object is the one of its class and image that it overlaps most, even if that is taken: there is
    no second choice. The first to reach MIN_IOU takes it. One whose object is difficult doesn't count.
    """
    detection, candidate, _ = overlapping(
        ranked.images * class_count + ranked.labels,
        ranked.boxes,
        truth.images * class_count + truth.labels,
        truth.boxes,
    )
    hits, best = np.unique(detection, return_index=True)
    objects = candidate[best]

    counts = np.ones(len(ranked.rows), bool)
    counts[hits[truth.difficult[objects]]] = False
    correct = np.zeros_like(counts)
    correct[hits[np.unique(objects, return_index=True)[1]]] = True
    return correct & counts, counts


def overlapping(
    groups: Array, boxes: Array, other_groups: Array, other_boxes: Array, least: float = MIN_IOU
) -> tuple[Array, Array, Array]:
    """Each pair of a box and another of its group that reach an IoU of `least`: their indices and that IoU.

    The boxes are (K, 4) corners. The pairs are ordered by the first box, and then by descending IoU.
    """
    found = [(np.empty(0, int), np.empty(0, int), np.empty(0))]
    (left, _, right, _), (other_left, _, other_right, _) = boxes.T.copy(), other_boxes.T.copy()
    for first, second in _pairs(groups, other_groups):
        if least > 0:  # most pairs in a crowded image are apart, which two edges each are enough to show
            near = (left[first] < other_right[second]) & (other_left[second] < right[first])
            first, second = first[near], second[near]
        overlap = iou(boxes[first], other_boxes[second])
        close = np.flatnonzero(overlap >= least)
        close = close[np.lexsort((-overlap[close], first[close]))]
        found.append((first[close], second[close], overlap[close]))
    first, second, overlap = map(np.concatenate, zip(*found, strict=True))
    return first, second, overlap


def _pairs(left: Array, right: Array) -> Iterator[tuple[Array, Array]]:
    """Every (i, j) with left[i] == right[j], ordered by i and then j, about PAIRS_AT_ONCE at a time."""
    order = np.argsort(right, kind="stable")
    start = np.searchsorted(right[order], left, "left")
    matches = np.searchsorted(right[order], left, "right") - start
    chunk_starts = np.flatnonzero(np.diff(matches.cumsum() // PAIRS_AT_ONCE)) + 1
    for rows in np.split(np.arange(len(left)), chunk_starts):
        counts = matches[rows]
        offsets = np.repeat(start[rows] - (counts.cumsum() - counts), counts)
        yield np.repeat(rows, counts), order[offsets + np.arange(len(offsets))]
