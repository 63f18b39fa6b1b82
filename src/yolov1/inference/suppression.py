"""From a network's boxes and scores to detections: a threshold, then non-maximum suppression within each class."""

from collections.abc import Sequence

import cv2
import numpy as np

from yolov1.structures import Array, Detections

# Darknet's settings for scoring. A threshold this low keeps the whole precision-recall curve.
SCORING_THRESHOLD = 0.001
NMS_IOU = 0.5

# A fine grid has a long tail of faint scores that only costs time. All that the paper's grids can give fits in this.
MOST_CANDIDATES = 3000


def select_detections(
    boxes: Array,
    scores: Array,
    sizes: Sequence[tuple[int, int]],
    classes: tuple[str, ...],
    threshold: float = SCORING_THRESHOLD,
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
    pixels = boxes * extent
    rectangles = np.hstack([pixels[:, :2], pixels[:, 2:] - pixels[:, :2]]).astype(np.float64)
    passes = (scores > threshold) & np.isfinite(rectangles).all(axis=1, keepdims=True)
    if np.count_nonzero(passes) > (most := max(MOST_CANDIDATES, len(boxes))):
        passes &= scores >= np.partition(scores[passes], -most)[-most]
    kept = np.zeros_like(passes)
    for label in np.flatnonzero(passes.any(axis=0)):
        rows = np.flatnonzero(passes[:, label])
        survivors = cv2.dnn.NMSBoxes(rectangles[rows], scores[rows, label], 0, nms_iou)  # type: ignore[arg-type]
        kept[rows[np.asarray(survivors, int)], label] = True
    rows, labels = np.nonzero(kept)
    order = np.argsort(-scores[rows, labels], kind="stable")
    rows, labels = rows[order], labels[order]
    return pixels[rows].clip(0, extent), scores[rows, labels], labels
