"""COCO's AP (101 recall points, averaged over IoU 0.5 to 0.95), computed by faster-coco-eval."""

from typing import Any

from faster_coco_eval import COCO, COCOeval_faster

from yolov1.evaluation.matching import gather_truth
from yolov1.evaluation.table import DetectionTable
from yolov1.structures import Array, Split


def coco_ap(detections: DetectionTable, split: Split) -> dict[str, float]:
    """By class name, for the classes that have objects to find."""
    truth, found = as_coco(detections, split)
    evaluation = COCOeval_faster(COCO(truth), COCO(found), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    precision = evaluation.eval["precision"][..., 0, -1]  # (IoU, recall, class), for all sizes and 100 detections
    return {
        name: float(precision[..., label].mean())
        for label, name in enumerate(split.classes)
        if precision[..., label].min() >= 0
    }


def as_coco(detections: DetectionTable, split: Split) -> tuple[dict[str, Any], dict[str, Any]]:
    """The truth and the detections in COCO's format. Difficult objects become crowds, which it ignores."""
    truth = gather_truth(split)
    return (
        _dataset(split, truth.images, truth.labels, truth.boxes, iscrowd=truth.difficult.astype(int)),
        _dataset(split, detections.images, detections.labels, detections.boxes, score=detections.scores),
    )


def _dataset(split: Split, images: Array, labels: Array, boxes: Array, **extra: Array) -> dict[str, Any]:
    sides = boxes[:, 2:] - boxes[:, :2]
    columns: dict[str, Any] = {
        "id": range(1, len(boxes) + 1),
        "image_id": images.tolist(),
        "category_id": labels.tolist(),
        "bbox": [corner + size for corner, size in zip(boxes[:, :2].tolist(), sides.tolist(), strict=True)],
        "area": sides.prod(axis=1).tolist(),
        **{name: column.tolist() for name, column in extra.items()},
    }
    return {
        "images": [{"id": index} for index in range(len(split.records))],
        "categories": [{"id": label, "name": name} for label, name in enumerate(split.classes)],
        "annotations": [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)],
    }
