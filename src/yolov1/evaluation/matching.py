"""Which detections are right, by the rules of the VOC devkit."""

from typing import NamedTuple

import numpy as np

from yolov1.boxes import iou
from yolov1.evaluation.table import DetectionTable
from yolov1.structures import Array, Split

MIN_IOU = 0.5


class Truth(NamedTuple):
    """All the true boxes of a split as columns."""

    images: Array
    labels: Array
    boxes: Array  # (objects, 4) corners in pixels
    difficult: Array


def gather_truth(split: Split) -> Truth:
    records = split.records
    return Truth(
        np.repeat(np.arange(len(records)), [len(record.labels) for record in records]),
        np.concatenate([record.labels for record in records]),
        np.concatenate([record.boxes for record in records]),
        np.concatenate([record.difficult for record in records]),
    )


def match(ranked: DetectionTable, truth: Truth, class_count: int) -> tuple[Array, Array]:
    """For detections in descending score: which are true positives, and which count at all.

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
    first, second = _pairs(groups, other_groups)
    overlap = iou(boxes[first], other_boxes[second])
    close = np.flatnonzero(overlap >= least)
    close = close[np.lexsort((-overlap[close], first[close]))]
    return first[close], second[close], overlap[close]


def _pairs(left: Array, right: Array) -> tuple[Array, Array]:
    """Every (i, j) with left[i] == right[j], ordered by i and then j."""
    order = np.argsort(right, kind="stable")
    start = np.searchsorted(right[order], left, "left")
    matches = np.searchsorted(right[order], left, "right") - start
    i = np.repeat(np.arange(len(left)), matches)
    place_among_matches = np.arange(len(i)) - (matches.cumsum() - matches)[i]
    return i, order[start[i] + place_among_matches]
