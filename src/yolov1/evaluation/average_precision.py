"""Precision-recall curves and the two VOC ways to sum one up."""

from typing import NamedTuple

import numpy as np

from yolov1.core.boxes import area
from yolov1.core.structures import Array, Split
from yolov1.evaluation.matching import gather_ground_truth, match
from yolov1.evaluation.table import DetectionTable

# As in the devkit, three of these are one rounding step above a tenth.
ELEVEN_POINTS = np.arange(0, 1.1, 0.1)
SIZES = {"small": (0, 32**2), "medium": (32**2, 96**2), "large": (96**2, np.inf)}  # COCO's, in square pixels


class Curve(NamedTuple):
    """One point for each detection of a class, in descending score."""

    recall: Array
    precision: Array
    scores: Array
    objects: int  # that there are to find

    @property
    def f1(self) -> Array:
        return 2 * self.precision * self.recall / (self.precision + self.recall).clip(min=1e-12)

    def best_precision(self, recalls: Array) -> Array:
        """The highest precision at each of these recalls or beyond; 0 where it is never reached."""
        envelope = np.maximum.accumulate(np.append(self.precision, 0)[::-1])[::-1]
        return envelope[np.searchsorted(self.recall, recalls)]


def eleven_point_ap(curve: Curve) -> float:
    return float(curve.best_precision(ELEVEN_POINTS).mean())


def all_point_ap(curve: Curve) -> float:
    return float((np.diff(curve.recall, prepend=0) * curve.best_precision(curve.recall)).sum())


def precision_recall_curves(
    detections: DetectionTable, split: Split, areas: tuple[float, float] | None = None
) -> dict[str, Curve]:
    """The curves by class name, for the classes that have objects to find.

    With `areas`, in square pixels, only objects in that range count, and only false positives that are as large.
    """
    truth, ranked = gather_ground_truth(split), detections.ranked()
    if areas:
        truth = truth._replace(difficult=truth.difficult | (np.digitize(area(truth.boxes), areas) != 1))
    correct, counts = match(ranked, truth, len(split.classes))
    if areas:
        counts &= correct | (np.digitize(area(ranked.boxes), areas) == 1)
    correct, labels, scores = correct[counts], ranked.labels[counts], ranked.scores[counts]
    positives = np.bincount(truth.labels[~truth.difficult], minlength=len(split.classes))
    curves = {}
    for label in np.flatnonzero(positives):
        own = labels == label
        found = correct[own].cumsum()
        curves[split.classes[label]] = Curve(
            found / positives[label], found / np.arange(1, len(found) + 1), scores[own], int(positives[label])
        )
    return curves
