"""Precision-recall curves and the two VOC ways to sum one up."""

from typing import NamedTuple

import numpy as np

from yolov1.evaluation.matching import gather_truth, match
from yolov1.evaluation.table import DetectionTable
from yolov1.structures import Array, Split

# As in the devkit, three of these are one rounding step above a tenth.
ELEVEN_POINTS = np.arange(0, 1.1, 0.1)


class Curve(NamedTuple):
    """One point for each detection of a class, in descending score."""

    recall: Array
    precision: Array

    def best_precision(self, recalls: Array) -> Array:
        """The highest precision at each of these recalls or beyond; 0 where it is never reached."""
        envelope = np.maximum.accumulate(np.append(self.precision, 0)[::-1])[::-1]
        return envelope[np.searchsorted(self.recall, recalls)]


def eleven_point_ap(curve: Curve) -> float:
    return float(curve.best_precision(ELEVEN_POINTS).mean())


def all_point_ap(curve: Curve) -> float:
    return float((np.diff(curve.recall, prepend=0) * curve.best_precision(curve.recall)).sum())


def precision_recall_curves(detections: DetectionTable, split: Split) -> dict[str, Curve]:
    """By class name, for the classes that have objects to find. Equal scores keep their order."""
    truth = gather_truth(split)
    ranked = DetectionTable(detections.rows[np.argsort(-detections.scores, kind="stable")])
    correct, counts = match(ranked, truth, len(split.classes))
    correct, labels = correct[counts], ranked.labels[counts]
    positives = np.bincount(truth.labels[~truth.difficult], minlength=len(split.classes))
    curves = {}
    for label in np.flatnonzero(positives):
        found = correct[labels == label].cumsum()
        curves[split.classes[label]] = Curve(found / positives[label], found / np.arange(1, len(found) + 1))
    return curves
