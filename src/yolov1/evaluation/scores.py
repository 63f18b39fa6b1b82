"""The one way in to scoring, for training and for `yolov1 eval`. A score carries its protocol and split."""

from collections.abc import Collection
from statistics import fmean
from typing import Literal, NamedTuple

from tabulate import tabulate

from yolov1.errors import UserError
from yolov1.evaluation.average_precision import Curve, all_point_ap, eleven_point_ap, precision_recall_curves
from yolov1.evaluation.table import DetectionTable
from yolov1.structures import Split

Protocol = Literal["voc07", "voc12", "coco"]

PROTOCOLS: dict[Protocol, str] = {
    "voc07": "11-point AP at IoU 0.5",
    "voc12": "all-point AP at IoU 0.5",
    "coco": "101-point AP over IoU 0.5 to 0.95",
}


class Scores(NamedTuple):
    protocol: Protocol
    split: str
    images: int
    ap: dict[str, float]  # from 0 to 1
    curves: dict[str, Curve]  # at IoU 0.5
    left_out: dict[str, str]  # the classes that are not in the mean, and why

    @property
    def map(self) -> float:
        return fmean(self.ap.values())

    @property
    def best_f1(self) -> dict[str, float]:
        """Each class at its own best threshold."""
        return {name: float(curve.f1.max(initial=0)) for name, curve in self.curves.items()}

    def headline(self) -> str:
        method = f"{self.protocol}: {PROTOCOLS[self.protocol]}"
        return f"mAP {100 * self.map:.1f} on {self.split}, {self.images:,} images ({method})"

    def report(self) -> str:
        rows = [(name, f"{100 * self.ap[name]:.1f}", f"{f1:.3f}") for name, f1 in self.best_f1.items()]
        lines = [tabulate(rows, ("class", "AP", "best F1"), colalign=("left", "right", "right"), disable_numparse=True)]
        for reason in dict.fromkeys(self.left_out.values()):
            names = ", ".join(name for name, why in self.left_out.items() if why == reason)
            lines.append(f"Left out of the mean ({reason}): {names}")
        return "\n".join([*lines, self.headline()])


def voc_ap(curve: Curve, protocol: Protocol) -> float:
    return eleven_point_ap(curve) if protocol == "voc07" else all_point_ap(curve)


def usual_protocol(split: Split) -> Protocol:
    return "voc07" if split.name.startswith("VOC2007") else "voc12"


def score(detections: DetectionTable, split: Split, protocol: Protocol, unknown: Collection[str] = ()) -> Scores:
    """Labels index `split.classes`. `unknown` names the classes that the detector was never taught."""
    curves = {name: curve for name, curve in precision_recall_curves(detections, split).items() if name not in unknown}
    if not curves:
        raise UserError(f"The split {split.name} has no true boxes of the detector's classes, so it has no mAP.")
    if protocol == "coco":
        from yolov1.evaluation.coco import coco_ap  # slow to import

        ap = {name: value for name, value in coco_ap(detections, split).items() if name in curves}
    else:
        ap = {name: voc_ap(curve, protocol) for name, curve in curves.items()}
    left_out = {
        name: "unknown to the detector" if name in unknown else "no true boxes"
        for name in split.classes
        if name not in ap
    }
    return Scores(protocol, split.name, len(split.records), ap, curves, left_out)
