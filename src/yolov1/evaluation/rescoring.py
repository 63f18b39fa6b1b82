"""The paper's section 4.3: raising a detector's scores where YOLO sees a similar box.

The paper says only that the rise depends on YOLO's probability and on the overlap. This rule is ours:

    score + weight * max(YOLO's score * IoU), over YOLO's boxes of that class with IoU >= least_iou
"""

import itertools
from typing import NamedTuple

import numpy as np

from yolov1.core.structures import Array, Split
from yolov1.evaluation.matching import overlapping
from yolov1.evaluation.scores import evaluate
from yolov1.evaluation.table import DetectionTable

WEIGHTS = (0, 0.125, 0.25, 0.5, 1, 2, 4)
LEAST_IOUS = (0.3, 0.5, 0.7)


class Rule(NamedTuple):
    weight: float
    least_iou: float


def support(detections: DetectionTable, yolo: DetectionTable, least_iou: float) -> Array:
    """(K,): what the weight multiplies."""
    classes = 1 + max(detections.labels.max(initial=0), yolo.labels.max(initial=0))
    ours, its, overlap = overlapping(
        detections.images * classes + detections.labels,
        detections.boxes,
        yolo.images * classes + yolo.labels,
        yolo.boxes,
        least_iou,
    )
    best = np.zeros(len(detections.rows))
    np.maximum.at(best, ours, yolo.scores[its] * overlap)
    return best


def raised(detections: DetectionTable, rises: Array) -> DetectionTable:
    table = DetectionTable(detections.rows.copy())
    table.scores[:] += rises
    return table


def cross_fit(detections: DetectionTable, yolo: DetectionTable, split: Split) -> tuple[DetectionTable, list[Rule]]:
    """Each half of the images gets the rule that does best on the other, so no image's labels shape its own scores."""
    supports = {least: support(detections, yolo, least) for least in LEAST_IOUS}
    rises = {Rule(weight, least): weight * supports[least] for weight, least in itertools.product(WEIGHTS, LEAST_IOUS)}
    rules = []
    for half in (0, 1):
        others = np.arange(1 - half, len(split.records), 2)
        maps = {rule: evaluate(*raised(detections, rise).within(split, others)).map for rule, rise in rises.items()}
        rules.append(max(maps, key=maps.__getitem__))
    return raised(detections, np.where(detections.images % 2, rises[rules[1]], rises[rules[0]])), rules
