"""Ids that follow objects from frame to frame, by ByteTrack (Zhang et al., 2022) from edgefirst-tracker."""

import itertools
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from yolov1.core.detections import Detections
from yolov1.core.errors import missing_extra

try:
    from edgefirst.tracker import ByteTrack
except ImportError as error:
    raise missing_extra("Tracking", "track") from error

USUAL_SECONDS = 1 / 30  # between pictures that have no times
MEMORY_SECONDS = 1.5  # for which an object that isn't seen keeps its id
MIN_IOU = 0.2
MIN_FRAMES = 5  # to count: most false boxes last for fewer


class Tracker:
    """Tracks one video, each class by itself. Ids count from 1."""

    def __init__(self) -> None:
        self._of_label: dict[int, ByteTrack] = {}
        self._ids: dict[str, int] = defaultdict(itertools.count(1).__next__)
        self._clock = self._previous = 0.0

    def update(self, detections: Detections, seconds: float) -> Detections:
        """The next frame's detections, with their ids."""
        # A source's clock may start anywhere, and starts again where two recordings were joined.
        self._clock += seconds - self._previous if self._of_label and seconds > self._previous else USUAL_SECONDS
        self._previous = seconds
        for label in set(detections.labels.tolist()) - self._of_label.keys():
            self._of_label[label] = ByteTrack(0, MIN_IOU, lifespan_ns=int(MEMORY_SECONDS * 1e9))
        ids = np.zeros(len(detections), np.int64)
        for label, tracker in self._of_label.items():
            own = detections[rows := np.flatnonzero(detections.labels == label)]
            arrays = own.boxes.astype(np.float32), own.scores.astype(np.float32), np.zeros(len(own), np.uint64)
            tracks = tracker.update(*arrays, int(self._clock * 1e9))
            ids[rows] = [
                self._ids[track.uuid if track else f"{self._clock} {row}"]
                for row, track in zip(rows, tracks, strict=True)
            ]
        return replace(detections, ids=ids)


def describe_counts(sightings: Counter[tuple[str, int]]) -> str:
    """The number of objects of each class, from the number of frames that each class name and id was seen in."""
    counts = Counter(name for (name, _), frames in sightings.items() if frames >= MIN_FRAMES)
    listed = ", ".join(f"{count} {name}" for name, count in counts.most_common()) or "nothing"
    return f"{listed} tracked for {MIN_FRAMES} frames or more"
