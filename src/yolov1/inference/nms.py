"""From a network's boxes and scores to detections: a threshold, then non-maximum suppression within each class."""

from collections.abc import Sequence

import cv2
import numpy as np

from yolov1.core.detections import Detections
from yolov1.core.structures import Array

# Darknet's settings for scoring. A threshold this low keeps the whole precision-recall curve.
EVALUATION_THRESHOLD = 0.001
NMS_IOU = 0.5
DEFAULT_SCORE = 0.25  # for prediction

# A finer grid than the paper's has a long tail of faint scores, which adds nothing to the AP but time and memory.
PAPER_BOXES = 7 * 7 * 3
FAINT = 0.1
MAX_CANDIDATES, MAX_DETECTIONS = 1000, 100  # only faint ones are dropped to keep to these


def select_detections(
    boxes: Array,
    scores: Array,
    sizes: Sequence[tuple[int, int]],
    classes: tuple[str, ...],
    threshold: float = EVALUATION_THRESHOLD,
    nms_iou: float = NMS_IOU,
) -> list[Detections]:
    """Every class of every box is a candidate. As in darknet, boxes are clipped to the image only after suppression.

    boxes: (N, K, 4) corners in fractions of the image. scores: (N, K, C). sizes: each image's width and height.
    """
    return [
        Detections(*_select(*image, threshold, nms_iou), classes) for image in zip(boxes, scores, sizes, strict=True)
    ]


def _select(
    boxes: Array, scores: Array, size: tuple[int, int], threshold: float, nms_iou: float
) -> tuple[Array, Array, Array]:
    extent = np.array(size * 2, np.float32)
    rows, labels = np.divmod(np.flatnonzero(scores > threshold), scores.shape[1])
    pixels, own = boxes[rows] * extent, scores[rows, labels]
    rectangles = np.hstack([pixels[:, :2], pixels[:, 2:] - pixels[:, :2]]).astype(np.float64)
    has_tail = len(boxes) > PAPER_BOXES
    passes = np.isfinite(rectangles).all(axis=1)
    passes = _without_tail(passes, own, MAX_CANDIDATES) if has_tail else passes
    kept = np.zeros_like(passes)
    for label in set(labels[passes].tolist()):
        rivals = np.flatnonzero(passes & (labels == label))
        survivors = cv2.dnn.NMSBoxes(rectangles[rivals], own[rivals], 0, nms_iou)  # type: ignore[arg-type]
        kept[rivals[np.asarray(survivors, int)]] = True
    chosen = np.flatnonzero(_without_tail(kept, own, MAX_DETECTIONS) if has_tail else kept)
    chosen = chosen[np.argsort(-own[chosen], kind="stable")]
    return pixels[chosen].clip(0, extent), own[chosen], labels[chosen]


def _without_tail(chosen: Array, scores: Array, most: int) -> Array:
    """chosen: (P,) bool. scores: (P,)."""
    if np.count_nonzero(chosen) <= most:
        return chosen
    return chosen & (scores >= min(FAINT, np.partition(scores[chosen], -most)[-most]))
