"""You Only Look Once: Unified, Real-Time Object Detection (Redmon et al., 2016)."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from yolov1.inference.detector import Detector
    from yolov1.structures import Detections

__all__ = ["Detections", "Detector"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that commands which need no torch start at once.
    if name == "Detector":
        from yolov1.inference.detector import Detector

        return Detector
    if name == "Detections":
        from yolov1.structures import Detections

        return Detections
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
