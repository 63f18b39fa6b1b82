"""A video's frames through a detector."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from yolov1.core.detections import Detections
from yolov1.inference.sources import Source
from yolov1.inference.video import Frame, Video, open_camera, open_video

if TYPE_CHECKING:
    from yolov1.inference.detector import Detector


def open_source(source: Source) -> Video:
    if source.kind == "camera":
        return open_camera(int(source.address))
    return open_video(Path(source.address) if source.kind == "video" else source.address, source.name)


def detect_frames(detector: Detector, video: Video, track: bool) -> Iterator[tuple[Frame, Detections]]:
    tracker = None
    if track:
        from yolov1.inference.tracking import Tracker

        tracker = Tracker()
    found: Iterator[tuple[Frame, Detections]]
    if video.is_live:  # which a queue would make lag
        found = ((frame, detector(frame.image)) for frame in video.frames)
    else:
        found = detector.in_parallel(lambda each, frame: (frame, each(frame.image)), video.frames, video.length)
    for frame, detections in found:
        yield frame, tracker.update(detections, frame.seconds) if tracker else detections
