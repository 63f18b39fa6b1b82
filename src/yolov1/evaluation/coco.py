"""COCO's AP (101 recall points, averaged over IoU 0.5 to 0.95), computed by faster-coco-eval."""

from typing import Any

from faster_coco_eval import COCO, COCOeval_faster

from yolov1.core.structures import Array, Split
from yolov1.evaluation.average_precision import SIZES
from yolov1.evaluation.matching import gather_ground_truth
from yolov1.evaluation.table import DetectionTable


def coco_scores(
    detections: DetectionTable, split: Split, labels: list[int]
) -> tuple[dict[str, float], dict[str, float]]:
    """The AP of each of these labels by class name, and COCO's other measures, averaged over them."""
    truth, found = as_coco(detections, split)
    evaluation = COCOeval_faster(COCO(truth), COCO(found), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    precision = evaluation.eval["precision"][..., -1][:, :, labels]  # (IoU, recall, class, size), at 100 detections
    recall = evaluation.eval["recall"][:, labels]  # (IoU, class, size, detections)
    measures = {
        "AP50": precision[0, ..., 0],
        "AP75": precision[5, ..., 0],
        **{f"AP_{size}": precision[..., index] for index, size in enumerate(SIZES, 1)},
        **{f"AR{count}": recall[..., 0, index] for index, count in enumerate((1, 10, 100))},
        **{f"AR_{size}": recall[..., index, -1] for index, size in enumerate(SIZES, 1)},
    }
    return (
        {split.classes[label]: float(precision[:, :, index, 0].mean()) for index, label in enumerate(labels)},
        {name: float(values[values >= 0].mean()) for name, values in measures.items() if values.max() >= 0},
    )


def as_coco(detections: DetectionTable, split: Split) -> tuple[dict[str, Any], dict[str, Any]]:
    """The ground truth and the detections in COCO's format. Difficult objects become crowds, which it ignores."""
    truth = gather_ground_truth(split)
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
