"""The paper's Figure 4: what each class's top detections are, by the method of Hoiem et al. (2012)."""

from collections.abc import Collection, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from tabulate import tabulate

from yolov1.core.names import class_key
from yolov1.core.structures import Array, Split
from yolov1.evaluation.matching import MIN_IOU, gather_ground_truth, overlapping
from yolov1.evaluation.table import DetectionTable

KINDS = ("correct", "localization", "similar", "other", "background")
CORRECT, LOCALIZATION, SIMILAR, OTHER, BACKGROUND = range(len(KINDS))
LEAST_IOU = 0.1

VOC_GROUPS = (
    ("bird", "cat", "cow", "dog", "horse", "sheep", "person"),
    ("aeroplane", "bicycle", "boat", "bus", "car", "motorbike", "train"),
    ("chair", "diningtable", "sofa"),
    ("aeroplane", "bird"),
)


class Errors(NamedTuple):
    top: DetectionTable  # of each class, as many as it has objects; in descending score
    kinds: Array  # (K,) indices into KINDS

    def counts(self) -> dict[int, Array]:
        """The count of each kind by label, for the classes that have detections."""
        labels = self.top.labels
        return {label: np.bincount(self.kinds[labels == label], minlength=len(KINDS)) for label in set(labels.tolist())}

    def pooled(self) -> dict[str, float]:
        fractions = np.bincount(self.kinds, minlength=len(KINDS)) / max(1, len(self.kinds))
        return dict(zip(KINDS, fractions.tolist(), strict=True))

    def averaged(self) -> dict[str, float]:
        fractions = [counts / counts.sum() for counts in self.counts().values()] or [np.zeros(len(KINDS))]
        return dict(zip(KINDS, np.mean(fractions, axis=0).tolist(), strict=True))

    def report(self) -> str:
        rows = {"averaged over classes": self.averaged(), "pooled": self.pooled()}
        body = [[name, *(100 * fraction for fraction in fractions.values())] for name, fractions in rows.items()]
        return tabulate(body, ("top detections, %", *KINDS), floatfmt=".1f")


def analyse_errors(detections: DetectionTable, split: Split, groups: Sequence[Collection[str]] = VOC_GROUPS) -> Errors:
    """Two classes are similar if they share one of `groups`.

    Unlike the devkit, Hoiem's tool clips boxes to the image, gives a detection whose best object is taken the next
    best, and counts a hit on a difficult object as correct. A duplicate is a localization error.
    """
    truth, keys = gather_ground_truth(split), [class_key(name) for name in split.classes]
    groups = [set(map(class_key, group)) for group in groups]
    top = _top_detections(
        detections.ranked(), np.bincount(truth.labels[~truth.difficult], minlength=len(split.classes))
    )
    sizes = np.array([record.size or (np.inf, np.inf) for record in split.records])[top.images]
    boxes = np.hstack([top.boxes[:, :2].clip(min=0), top.boxes[:, 2:].clip(max=sizes)])
    detection, candidate, overlap = overlapping(top.images, boxes, truth.images, truth.boxes, LEAST_IOU)

    labels, kinds = top.labels.tolist(), np.full(len(boxes), BACKGROUND)
    taken: set[tuple[int, int]] = set()  # (the detection's class, object)
    pairs = zip(detection.tolist(), truth.labels[candidate].tolist(), candidate.tolist(), overlap.tolist(), strict=True)
    for index, own_pairs in groupby(pairs, key=lambda pair: pair[0]):
        label = labels[index]
        nearest: dict[int, float] = {}  # by class: the IoU with its best free object, or else with its best
        claimed: set[int] = set()
        for _, its_label, found, its_overlap in own_pairs:
            nearest.setdefault(its_label, its_overlap)
            is_close = its_label != label or its_overlap >= MIN_IOU
            if is_close and its_label not in claimed and (label, found) not in taken:
                taken.add((label, found))
                claimed.add(its_label)
                nearest[its_label] = its_overlap
        if label in nearest:
            kinds[index] = CORRECT if label in claimed else LOCALIZATION
        else:
            both = {keys[label], keys[max(sorted(nearest), key=nearest.__getitem__)]}
            kinds[index] = SIMILAR if any(both.issubset(group) for group in groups) else OTHER
    return Errors(top, kinds)


def _top_detections(ranked: DetectionTable, objects: Array) -> DetectionTable:
    """`objects` is how many each class has."""
    labels = ranked.labels
    chosen = [np.flatnonzero(labels == label)[:count] for label, count in enumerate(objects)]
    return DetectionTable(ranked.rows[np.sort(np.concatenate(chosen))])
