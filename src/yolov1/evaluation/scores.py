"""The one way in to evaluation, for training and for `yolov1 eval`. A score carries its split and protocol."""

from collections.abc import Collection
from statistics import fmean
from typing import NamedTuple

import numpy as np
from tabulate import tabulate

from yolov1.core.errors import UserError
from yolov1.core.structures import APProtocol, Split
from yolov1.evaluation.average_precision import Curve, all_point_ap, eleven_point_ap, precision_recall_curves
from yolov1.evaluation.table import DetectionTable

PROTOCOLS: dict[APProtocol, str] = {
    "voc07": "11-point AP at IoU 0.5",
    "voc12": "all-point AP at IoU 0.5",
    "coco": "101-point AP over IoU 0.5 to 0.95",
}
COCO_MAX_DETECTIONS = 100  # of a class in an image


class Scores(NamedTuple):
    split: Split
    ap: dict[str, float]  # from 0 to 1, for each class in the mean
    curves: dict[str, Curve]  # at IoU 0.5
    unknown: list[str]  # the classes in the mean that the detector wasn't trained on, which score 0
    left_out: dict[str, str]  # the classes that are not in the mean, and why
    coco: dict[str, float]  # AP50, AP75, the sizes and recall, under COCO's protocol
    cut_off: int  # the detections that COCO's limit left out

    @property
    def map(self) -> float:
        return fmean(self.ap.values())

    @property
    def best_f1(self) -> dict[str, float]:
        """Each class's F1 at its own best threshold."""
        return {name: float(curve.f1.max(initial=0)) for name, curve in self.curves.items()}

    @property
    def coverage(self) -> str:
        """How many classes the mean is over."""
        unchosen = sum(reason != "no true boxes" for reason in self.left_out.values())
        count = f"{len(self.ap):,}" + (f" of the {len(self.ap) + unchosen:,}" if unchosen else "")
        unknown = f", {len(self.unknown):,} of them unknown to the detector" if self.unknown else ""
        return f"{count} class{'es' * (len(self.ap) + unchosen > 1)}{unknown}"

    def headline(self) -> str:
        protocol = self.split.protocol
        return f"mAP {100 * self.map:.1f} on {self.split} ({protocol}: {PROTOCOLS[protocol]}), over {self.coverage}"

    def report(self) -> str:
        rows = [
            (name, f"{self.curves[name].objects:,}", f"{100 * self.ap[name]:.1f}", f"{f1:.3f}")
            for name, f1 in self.best_f1.items()
        ]
        headers, alignment = ("class", "objects", "AP", "best F1"), ("left", "right", "right", "right")
        lines = [tabulate(rows, headers, colalign=alignment, disable_numparse=True)]
        for reason in dict.fromkeys(self.left_out.values()):
            names = ", ".join(name for name, why in self.left_out.items() if why == reason)
            lines.append(f"Left out of the mean ({reason}): {names}")
        if self.unknown:
            lines.append(f"Unknown to the detector, so 0: {', '.join(self.unknown)}. --classes narrows the mean.")
        if self.coco:
            lines.append("  ".join(f"{name} {100 * value:.1f}" for name, value in self.coco.items()))
        if self.cut_off:
            lines.append(
                f"COCO's limit of {COCO_MAX_DETECTIONS} detections of a class in an image cut off {self.cut_off:,}, "
                "which lowers AP and recall. --protocol voc12 has no limit."
            )
        return "\n".join([*lines, self.headline()])


def voc_ap(curve: Curve, protocol: APProtocol) -> float:
    return eleven_point_ap(curve) if protocol == "voc07" else all_point_ap(curve)


def evaluate(
    detections: DetectionTable, split: Split, unknown: Collection[str] = (), chosen: Collection[str] | None = None
) -> Scores:
    """Score by the split's protocol, over the classes that have true boxes, or over the `chosen` among them.

    Labels index `split.classes`. `unknown` names the classes that the detector wasn't trained on.
    """
    with_objects = precision_recall_curves(detections, split)
    curves = {name: curve for name, curve in with_objects.items() if chosen is None or name in chosen}
    if not curves:
        raise UserError(f"{split.title} has no true boxes{' of those classes' * bool(chosen)}, so it has no mAP.")
    ap, coco, cut_off = {name: voc_ap(curve, split.protocol) for name, curve in curves.items()}, dict[str, float](), 0
    if split.protocol == "coco":
        from yolov1.evaluation.coco import coco_scores  # slow to import

        labels = [label for label, name in enumerate(split.classes) if name in curves]
        ap, coco = coco_scores(detections, split, labels)
        groups = (detections.images * len(split.classes) + detections.labels)[np.isin(detections.labels, labels)]
        cut_off = int((np.unique(groups, return_counts=True)[1] - COCO_MAX_DETECTIONS).clip(min=0).sum())
    left_out = {
        name: "not chosen" if name in with_objects else "no true boxes" for name in split.classes if name not in ap
    }
    return Scores(split, ap, curves, [name for name in ap if name in unknown], left_out, coco, cut_off)
