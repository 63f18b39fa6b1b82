"""A detector's worst mistakes, as pictures."""

from typing import NamedTuple

import cv2
import numpy as np

from yolov1.core.boxes import area
from yolov1.core.decoding import read_image
from yolov1.core.structures import Array, Record, Split
from yolov1.evaluation.error_types import KINDS
from yolov1.evaluation.findings import Findings
from yolov1.evaluation.matching import gather_ground_truth

EACH_KIND = 6
LONGEST_SIDE = 360
TRUE_COLOUR, MISTAKE_COLOUR = (255, 255, 255), (255, 60, 30)


class Example(NamedTuple):
    jpeg: bytes
    caption: str
    image_id: str


def worst_mistakes(findings: Findings, split: Split) -> dict[str, list[Example]]:
    """By kind: the most confident false positives, and the largest misses. Absent images are passed over."""
    top, truth = findings.errors.top, gather_ground_truth(split)
    chosen = {}
    for kind, name in list(enumerate(KINDS))[1:]:
        rows = np.flatnonzero(findings.errors.kinds == kind)[:EACH_KIND]
        chosen[f"False positives: {name}"] = [
            (top.images[row], top.boxes[row], f"{split.classes[top.labels[row]]} {top.scores[row]:.2f}") for row in rows
        ]
    for name, missed in findings.misses.items():
        rows = missed[np.argsort(-area(truth.boxes[missed]))[:EACH_KIND]]
        chosen[f"Misses: {name}"] = [
            (truth.images[row], truth.boxes[row], split.classes[truth.labels[row]]) for row in rows
        ]
    gallery = {
        title: [
            Example(_draw(record, box), caption, record.id)
            for place, box, caption in mistakes
            if (record := split.records[place]).path.is_file()
        ]
        for title, mistakes in chosen.items()
    }
    return {title: examples for title, examples in gallery.items() if examples}


def _draw(record: Record, mistake: Array) -> bytes:
    """mistake: (4,) corners in pixels."""
    image = read_image(record.path)
    scale = LONGEST_SIDE / max(image.shape[:2])
    image = cv2.resize(
        image, [max(1, round(scale * side)) for side in image.shape[1::-1]], interpolation=cv2.INTER_AREA
    )
    for box, colour, thickness in [*((box, TRUE_COLOUR, 1) for box in record.boxes), (mistake, MISTAKE_COLOUR, 3)]:
        x0, y0, x1, y1 = (scale * box).clip(0, LONGEST_SIDE).round().astype(int).tolist()
        cv2.rectangle(image, (x0, y0), (x1, y1), colour, thickness)
    return cv2.imencode(".jpg", image[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, 85))[1].tobytes()
