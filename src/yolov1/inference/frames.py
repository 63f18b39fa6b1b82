"""A video's frames through a detector."""

from collections.abc import Callable, Iterator
from pathlib import Path

from yolov1.core.detections import Detections
from yolov1.core.structures import Array
from yolov1.core.threads import ahead
from yolov1.inference.sources import Source
from yolov1.inference.video import Frame, Video, open_camera, open_video


def open_source(source: Source) -> Video:
    if source.kind == "camera":
        return open_camera(int(source.address))
    return open_video(Path(source.address) if source.kind == "video" else source.address, source.name)


def detect_frames(
    detect: Callable[[Array], Detections], video: Video, track: bool
) -> Iterator[tuple[Frame, Detections]]:
    tracker = None
    if track:
        from yolov1.inference.tracking import Tracker

        tracker = Tracker()
    found = ((frame, detect(frame.image)) for frame in video.frames)
    for frame, detections in found if video.is_live else ahead(found):  # a queue would make a live source lag
        yield frame, tracker.update(detections, frame.seconds) if tracker else detections
