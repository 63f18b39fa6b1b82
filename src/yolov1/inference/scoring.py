"""A network's detections on a whole split, ready to be scored."""

from tqdm import tqdm

from yolov1.evaluation.table import DetectionTable
from yolov1.inference.detector import Detector
from yolov1.inference.runtime import Runtime
from yolov1.inference.suppression import NMS_IOU, SCORING_THRESHOLD
from yolov1.structures import Split


def detect_split(runtime: Runtime, split: Split, nms: float | None = None) -> tuple[DetectionTable, set[str]]:
    """The detections, matched to the split's classes by name, and those of its classes that the network lacks."""
    detector, count = Detector(runtime, SCORING_THRESHOLD, NMS_IOU if nms is None else nms), len(split.records)
    found = tqdm(detector.stream(r.path for r in split.records), total=count, unit="img", leave=False, disable=None)
    table = DetectionTable.of(range(count), found)
    return table.relabelled(detector.classes, split.classes), set(split.classes) - set(detector.classes)
