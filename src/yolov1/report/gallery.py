"""A detector's worst mistakes, as pictures of what it said beside what was true."""

from typing import NamedTuple

import numpy as np

from yolov1.core.boxes import area, iou
from yolov1.core.decoding import read_image
from yolov1.core.drawing import draw_outline
from yolov1.core.images import encode_jpeg, scaled_to, size_of
from yolov1.core.structures import Array, Record, Split
from yolov1.core.threads import in_threads
from yolov1.evaluation.error_types import BACKGROUND, KINDS, LOCALIZATION
from yolov1.evaluation.findings import ANOTHER_CLASS, BADLY_PLACED, Findings
from yolov1.evaluation.matching import gather_ground_truth

EACH_KIND = 6
LONGEST_SIDE = 720
CONTEXT = 4  # a picture is cropped to this many times its boxes
SAID_COLOUR, TRUE_COLOUR = (255, 120, 0), (0, 220, 255)  # orange and cyan, which colour-blind eyes tell apart


class Mistake(NamedTuple):
    """Either box may be missing. Both are (4,) corners in pixels."""

    record: Record
    said: str
    said_box: Array | None
    true: str
    true_box: Array | None

    @property
    def overlap(self) -> float | None:
        return None if self.said_box is None or self.true_box is None else float(iou(self.said_box, self.true_box))


def worst_mistakes(findings: Findings, split: Split) -> dict[str, list[tuple[Mistake, bytes]]]:
    """The most confident false positives and the largest misses of each kind, each with its JPEG."""
    chosen = _false_positives(findings, split) | _misses(findings, split)
    present = {title: [each for each in own if each.record.path.is_file()] for title, own in chosen.items()}
    return {title: list(zip(own, in_threads(_draw, own), strict=True)) for title, own in present.items() if own}


def _false_positives(findings: Findings, split: Split) -> dict[str, list[Mistake]]:
    top, chosen = findings.errors.top, dict[str, list[Mistake]]()
    images, labels = top.images, top.labels
    for kind, name in list(enumerate(KINDS))[1:]:
        chosen[title := f"False positives: {name}"] = []
        for row in np.flatnonzero(findings.errors.kinds == kind)[:EACH_KIND]:
            record, said = split.records[images[row]], f"{split.classes[labels[row]]} {top.scores[row]:.2f}"
            mistake = Mistake(record, said, top.boxes[row], "nothing", None)
            if kind != BACKGROUND:
                true = _nearest(top.boxes[row], record.boxes, (record.labels == labels[row]) == (kind == LOCALIZATION))
                mistake = mistake._replace(true=split.classes[record.labels[true]], true_box=record.boxes[true])
            chosen[title].append(mistake)
    return chosen


def _misses(findings: Findings, split: Split) -> dict[str, list[Mistake]]:
    truth, kept, chosen = gather_ground_truth(split), findings.kept, dict[str, list[Mistake]]()
    images, labels = kept.images, kept.labels
    for kind, missed in findings.misses.items():
        chosen[title := f"Misses: {kind}"] = []
        for row in missed[np.argsort(-area(truth.boxes[missed]))[:EACH_KIND]]:
            box, label = truth.boxes[row], truth.labels[row]
            mistake = Mistake(split.records[truth.images[row]], "nothing", None, split.classes[label], box)
            if kind in (ANOTHER_CLASS, BADLY_PLACED):
                said = _nearest(
                    box, kept.boxes, (images == truth.images[row]) & ((labels == label) == (kind == BADLY_PLACED))
                )
                mistake = mistake._replace(
                    said=f"{split.classes[labels[said]]} {kept.scores[said]:.2f}", said_box=kept.boxes[said]
                )
            chosen[title].append(mistake)
    return chosen


def _nearest(box: Array, boxes: Array, among: Array) -> int:
    """The index of the one of the (K, 4) boxes that overlaps `box` most, `among` those where this mask is true."""
    rows = np.flatnonzero(among)
    return int(rows[iou(box, boxes[rows]).argmax()])


def _draw(mistake: Mistake) -> bytes:
    image = read_image(mistake.record.path)
    boxes = [
        (box, colour)
        for box, colour in ((mistake.true_box, TRUE_COLOUR), (mistake.said_box, SAID_COLOUR))
        if box is not None
    ]
    corners = np.concatenate([box.reshape(2, 2) for box, _ in boxes]).clip(0, size := size_of(image))
    extent = np.minimum(max(160, CONTEXT * np.ptp(corners, axis=0).max()), size)
    x, y = start = ((corners.min(axis=0) + corners.max(axis=0) - extent) / 2).clip(0, size - extent).astype(int)
    crop = image[y : y + int(extent[1]), x : x + int(extent[0])]
    picture = scaled_to(crop, LONGEST_SIDE)
    for (box, colour), line in zip(
        boxes, (11, 6) if len(boxes) > 1 else (6,), strict=True
    ):  # both show if they coincide
        shown = ((box.reshape(2, 2) - start) * LONGEST_SIDE / max(crop.shape[:2])).clip(0, size_of(picture))
        draw_outline(picture, shown.round().astype(int).ravel().tolist(), colour, line)
    return encode_jpeg(picture)
