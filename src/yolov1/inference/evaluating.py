"""A detector's detections on a whole split, ready to be evaluated."""

from tqdm import tqdm

from yolov1.core.names import match_classes
from yolov1.core.structures import Split
from yolov1.evaluation.table import DetectionTable
from yolov1.inference.detector import Detector


def detect_split(detector: Detector, split: Split) -> DetectionTable:
    """The detections, with their classes matched to the split's by name."""
    count = len(split.records)
    found = tqdm(
        detector.stream([each.path for each in split.records]), total=count, unit="img", leave=False, disable=None
    )
    return DetectionTable.of(range(count), found).relabelled(match_classes(detector.classes, split.classes))


def unknown_classes(detector: Detector, split: Split) -> list[str]:
    """The split's classes that the detector wasn't trained on."""
    known = match_classes(detector.classes, split.classes)
    return [name for label, name in enumerate(split.classes) if label not in known]
