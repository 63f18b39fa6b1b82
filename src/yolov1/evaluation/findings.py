"""All that the report says about one detector."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

import numpy as np

from yolov1.core.structures import Array, Split
from yolov1.evaluation.average_precision import SIZES, Curve, precision_recall_curves
from yolov1.evaluation.error_types import LEAST_IOU, Errors
from yolov1.evaluation.matching import GroundTruth, gather_ground_truth, overlapping
from yolov1.evaluation.scores import Scores, voc_ap
from yolov1.evaluation.table import DetectionTable

THRESHOLDS = 200
CONFUSIONS_LISTED = 10
ANOTHER_CLASS, BADLY_PLACED, NOT_SEEN = "taken for another class", "badly placed", "not seen"


class Assessed(NamedTuple):
    name: str
    detections: DetectionTable
    scores: Scores
    errors: Errors


@dataclass(frozen=True)
class Findings:
    name: str
    scores: Scores
    errors: Errors
    map_by_size: dict[str, float]  # at IoU 0.5, for the sizes that there are objects of
    thresholds: Array
    f1: Array  # at each of the thresholds, averaged over the classes
    kept: DetectionTable  # at the best threshold
    confusion: Array  # at the best threshold: (true class, predicted class), with "none" last in both
    misses: dict[str, Array]  # at the best threshold, by kind: indices into `gather_ground_truth`

    @cached_property
    def best_threshold(self) -> float:
        return float(self.thresholds[self.f1.argmax()])

    @cached_property
    def precision(self) -> dict[str, float]:
        """Each class's precision at the best threshold."""
        return {name: self._at_best(curve, curve.precision) for name, curve in self.scores.curves.items()}

    @cached_property
    def recall(self) -> dict[str, float]:
        """Each class's recall at the best threshold."""
        return {name: self._at_best(curve, curve.recall) for name, curve in self.scores.curves.items()}

    @cached_property
    def commonest_confusions(self) -> list[tuple[int, int, int]]:
        """The true label, the predicted label and their count."""
        between = self.confusion[:-1, :-1] * (1 - np.eye(len(self.confusion) - 1, dtype=int))
        cells = np.unravel_index(np.argsort(-between, axis=None, kind="stable")[:CONFUSIONS_LISTED], between.shape)
        return [(true, said, between[true, said]) for true, said in zip(*cells, strict=True) if between[true, said]]

    def _at_best(self, curve: Curve, values: Array) -> float:
        return float(np.append(0, values)[np.count_nonzero(curve.scores >= self.best_threshold)])


def investigate(assessed: Assessed, split: Split) -> Findings:
    name, detections, scores, errors = assessed
    by_size = {}
    for size, areas in SIZES.items():
        curves = precision_recall_curves(detections, split, areas)
        if aps := [voc_ap(curve, split.protocol) for label, curve in curves.items() if label in scores.ap]:
            by_size[size] = fmean(aps)
    thresholds, f1 = _mean_f1(scores.curves.values())
    kept = DetectionTable(detections.rows[detections.scores >= thresholds[f1.argmax()]]).ranked()
    # Objects of a class that is not in the mean are treated as difficult ones are.
    truth, in_the_mean = gather_ground_truth(split), np.isin(split.classes, list(scores.ap))
    truth = truth._replace(difficult=truth.difficult | ~in_the_mean[truth.labels])
    return Findings(name, scores, errors, by_size, thresholds, f1, kept, *_confusion(kept, truth, split.classes))


def _mean_f1(curves: Collection[Curve]) -> tuple[Array, Array]:
    """The thresholds are scores of true positives, evenly spread among them: only there does F1 rise."""
    hits = np.concatenate([curve.scores[np.diff(curve.recall, prepend=0) > 0] for curve in curves])
    thresholds = np.quantile(hits if len(hits) else [0.0], np.linspace(0, 1, THRESHOLDS), method="nearest")
    f1 = [np.append(0, curve.f1)[np.searchsorted(-curve.scores, -thresholds, "right")] for curve in curves]
    return thresholds, np.mean(f1, axis=0)


def _confusion(ranked: DetectionTable, truth: GroundTruth, classes: Sequence[str]) -> tuple[Array, dict[str, Array]]:
    """Detections take objects of their own class first, and then of any. Difficult objects are left out."""
    none, labels = len(classes), ranked.labels
    detection, candidate, _ = overlapping(ranked.images, ranked.boxes, truth.images, truth.boxes)
    seen_as, is_used = np.full(len(truth.labels), none), np.zeros(len(labels), bool)
    for pair in np.argsort(labels[detection] != truth.labels[candidate], kind="stable"):
        if not is_used[detection[pair]] and seen_as[candidate[pair]] == none:
            seen_as[candidate[pair]], is_used[detection[pair]] = labels[detection[pair]], True
    counted = ~truth.difficult
    matrix = np.zeros((none + 1, none + 1), int)
    np.add.at(matrix, (truth.labels[counted], seen_as[counted]), 1)
    np.add.at(matrix[none], labels[~is_used], 1)

    _, touched, _ = overlapping(
        ranked.images * none + labels, ranked.boxes, truth.images * none + truth.labels, truth.boxes, LEAST_IOU
    )
    is_touched, is_missed = np.isin(np.arange(len(seen_as)), touched), counted & (seen_as == none)
    return matrix, {
        ANOTHER_CLASS: np.flatnonzero(counted & (seen_as != none) & (seen_as != truth.labels)),
        BADLY_PLACED: np.flatnonzero(is_missed & is_touched),
        NOT_SEEN: np.flatnonzero(is_missed & ~is_touched),
    }
