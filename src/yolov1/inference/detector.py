"""One call from pictures to boxes."""

from __future__ import annotations

import copy
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from operator import length_hint
from pathlib import Path
from typing import overload

import numpy as np

from yolov1.core.decoding import Decoded, decode, least_side
from yolov1.core.detections import Detections, Origin, Picture, as_pixels
from yolov1.core.errors import UserError
from yolov1.core.images import resize, size_of
from yolov1.core.names import labels_of
from yolov1.core.structures import Array
from yolov1.core.threads import DEPTH, in_threads
from yolov1.inference.loading import load_runtime
from yolov1.inference.nms import DEFAULT_SCORE, EVALUATION_THRESHOLD, NMS_IOU, select_detections
from yolov1.inference.runtime import Device, Precision, Runtime
from yolov1.inference.sources import Source, find_sources
from yolov1.inference.tiling import MIN_TILE, detect_in_tiles

MANY = 16  # pictures, from which a runtime that is made for throughput repays its loading


class Detector:
    """Finds objects that score above `score`, dropping those that overlap a better one of their class by over `nms`.

    `classes` keeps only those. `tile` also looks at overlapping tiles of that many pixels. Threads may share one.
    """

    def __init__(
        self,
        runtime: Runtime,
        score: float = DEFAULT_SCORE,
        nms: float = NMS_IOU,
        classes: Sequence[str] | None = None,
        tile: int | None = None,
    ) -> None:
        if not (0 <= score <= 1 and 0 <= nms <= 1):
            raise UserError(f"score and nms lie between 0 and 1, unlike {score} and {nms}.")
        if tile is not None and tile < MIN_TILE:
            raise UserError(f"A tile has at least {MIN_TILE} pixels a side, unlike {tile}.")
        self.runtime, self.spec, self.classes = runtime, runtime.header.spec, runtime.header.spec.classes
        self.score, self.nms, self.tile = score, nms, tile
        self.wanted = None if classes is None else sorted(set(labels_of(classes, self.classes, "classes")))

    @classmethod
    def load(
        cls,
        weights: str | Path | None = None,
        score: float = DEFAULT_SCORE,
        nms: float = NMS_IOU,
        device: Device = "auto",
        *,
        classes: Sequence[str] | None = None,
        size: int | None = None,
        tile: int | None = None,
        trust: Collection[str] = (),
        precision: Precision = "auto",
    ) -> Detector:
        """`weights` is a run folder, a .safetensors or an .onnx; left out, the shipped detector of VOC's 20 classes.

        `size` is another input size, for a network without a connected head. `trust` names the user's own modules.
        `precision` is the arithmetic: `auto` is the fastest that is known to cost at most 0.2 mAP.
        """
        return cls(load_runtime(weights, device, trust, size, nms, precision), score, nms, classes, tile)

    @classmethod
    def for_evaluation(cls, runtime: Runtime) -> Detector:
        """A detector that keeps the whole precision-recall curve."""
        return cls(runtime, EVALUATION_THRESHOLD)

    @overload
    def __call__(self, pictures: Picture, bgr: bool = False) -> Detections: ...
    @overload
    def __call__(self, pictures: list[Picture], bgr: bool = False) -> list[Detections]: ...
    def __call__(self, pictures: Picture | list[Picture], bgr: bool = False) -> Detections | list[Detections]:
        """A picture is a path, a PIL image or a (height, width, 3) uint8 array: RGB, or OpenCV's order with `bgr`."""
        if isinstance(pictures, list | tuple):
            return list(self.stream(pictures, bgr))
        if isinstance(pictures, str | Path):
            return self.read(Path(pictures))[0]
        pixels = as_pixels(pictures)
        return self._detect(pixels, size_of(pixels), bgr and isinstance(pictures, np.ndarray))

    def stream(
        self, source: str | Path | int | Iterable[Picture], bgr: bool = False, track: bool = False
    ) -> Iterator[Detections]:
        """Detections for each picture or frame in order, holding only a few at a time.

        `source` is a video, a folder, a glob, a camera's number or a URL, as for `yolov1 predict`, or any iterable of
        pictures. `track` gives ids within each video, or across an iterable's pictures.
        """
        if isinstance(source, str | Path | int):
            return self._stream_sources(find_sources(str(source), None), track)
        # Pixels are copied at once: a reader may fill the same array again, or move on in the same PIL image.
        pictures = (
            each if isinstance(each, str | Path) else each.copy() if hasattr(each, "copy") else each for each in source
        )
        found = self.in_parallel(partial(type(self).__call__, bgr=bgr), pictures, length_hint(source, MANY))
        if not track:
            return found
        from yolov1.inference.tracking import USUAL_SECONDS, Tracker

        tracker = Tracker()
        return (tracker.update(each, number * USUAL_SECONDS) for number, each in enumerate(found))

    def in_parallel[Item, Result](
        self, work: Callable[[Detector, Item], Result], items: Iterable[Item], count: int | None = None
    ) -> Iterator[Result]:
        """`work(detector, item)` for each of about `count` items, in order, with all the cores busy."""
        detector = copy.copy(self)
        if count is None or count >= MANY:
            detector.runtime = self.runtime.for_throughput()
        return in_threads(partial(work, detector), items, max(DEPTH, 2 * detector.runtime.streams))

    def read(self, path: Path) -> tuple[Detections, Decoded]:
        """The detections in a picture's file, and the pixels that they come from, which may be reduced."""
        decoded = decode(path.read_bytes(), path, None if self.tile else least_side(self.spec.input_size))
        return replace(self._detect(decoded.pixels, decoded.size), origin=Origin(str(path))), decoded

    def prepare(self, pixels: Array, bgr: bool = False) -> Array:
        """The network's input for a (height, width, 3) uint8 picture."""
        resized = resize(pixels, self.spec.input_size, self.spec.resize)
        return np.ascontiguousarray(resized[..., ::-1]) if bgr else resized

    def select(self, boxes: Array, scores: Array, size: tuple[int, int], score: float | None = None) -> Detections:
        """The detections in what the runtime gives for a picture of this width and height."""
        if self.wanted is not None:
            scores = np.where(np.isin(np.arange(len(self.classes)), self.wanted), scores, -1)
        return select_detections(boxes, scores, [size], self.classes, self.score if score is None else score, self.nms)[
            0
        ]

    def _detect(self, pixels: Array, size: tuple[int, int], bgr: bool = False) -> Detections:
        def detect(part: Array, score: float) -> Detections:
            return self.select(*self.runtime(self.prepare(part, bgr)), size if part is pixels else size_of(part), score)

        if self.tile and max(size) > self.tile:
            return detect_in_tiles(detect, pixels, self.tile, self.score, self.nms)
        return detect(pixels, self.score)

    def _stream_sources(self, sources: list[Source], track: bool) -> Iterator[Detections]:
        for are_pictures, group in groupby(sources, key=lambda source: source.kind == "picture"):
            if are_pictures:
                yield from self.stream([source.address for source in group], track=track)
                continue
            from yolov1.inference.frames import detect_frames, open_source  # a photo needn't wait for FFmpeg

            for source in group:
                for frame, found in detect_frames(self, open_source(source), track):
                    yield replace(found, origin=(origin := Origin(source.name, frame.number, frame.image)))
                    origin.pixels = None  # or a list of a video's detections would hold the whole video
