"""Sources through a detector and into the outputs. Reading and writing overlap the network."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from yolov1.core.decoding import read_image
from yolov1.core.detections import Detections
from yolov1.core.errors import UserError, explain, is_disk_full
from yolov1.core.images import size_of
from yolov1.inference.detector import Detector
from yolov1.inference.outputs import Outputs, reserve
from yolov1.inference.sources import Source


class Seen(NamedTuple):
    """A picture, or one frame."""

    source: Source
    frame: int
    frames: int | None  # in the source, if that is known
    size: tuple[int, int]
    detections: Detections
    copy: Path | None
    unread_frames: int = 0  # of an animated picture, or pages of a TIFF


class Failure(NamedTuple):
    message: str


def annotate(
    detector: Detector, sources: Sequence[Source], outputs: Outputs | None, track: bool = False
) -> Generator[Seen | Failure, None, None]:
    """The results in the sources' order. A source that can't be read doesn't stop the rest, but a full disk does."""
    for are_pictures, group in groupby(sources, key=lambda source: source.kind == "picture"):
        if are_pictures:
            # Names are taken here, in order, so that the same command gives the same names.
            own = list(group)
            jobs = (
                (each, outputs.reserve_picture(each.stem, Path(each.address).suffix) if outputs else None)
                for each in own
            )
            yield from detector.in_parallel(lambda each, job: _annotate_picture(each, outputs, *job), jobs, len(own))
        else:
            for source in group:
                try:
                    yield from _annotate_video(detector, source, outputs, track)
                except UserError as error:
                    yield _failure(error)


def _failure(error: Exception) -> Failure:
    if is_disk_full(error):
        raise error
    return Failure(explain(error))


def _annotate_picture(detector: Detector, outputs: Outputs | None, source: Source, copy: Path | None) -> Seen | Failure:
    try:
        detections, (pixels, size, frames) = detector.read(path := Path(source.address))
        if outputs and copy:
            pixels = pixels if size_of(pixels) == size else read_image(path)
            outputs.save_picture(copy, pixels, detections, path)
            outputs.save_crops(copy.stem, pixels, detections)
    except (UserError, OSError) as error:
        if copy:
            copy.unlink()
        return _failure(error)
    return Seen(source, 0, 1, size, detections, copy, frames - 1)


def _annotate_video(detector: Detector, source: Source, outputs: Outputs | None, track: bool) -> Iterator[Seen]:
    from yolov1.inference.frames import detect_frames, open_source  # a photo needn't wait for FFmpeg
    from yolov1.inference.video import VideoWriter

    video = open_source(source)
    copy, writer = outputs.dataset.images if outputs and outputs.dataset else None, None
    with ExitStack() as stack:
        for frame, detections in detect_frames(detector, video, track):
            if outputs and not copy:
                writer = stack.enter_context(VideoWriter(copy := reserve(outputs.folder, source.stem, ".mp4"), video))
            stem = f"{source.stem:.150}_frame{frame.number:06}"
            if writer:
                writer.write(detections.draw(frame.image), frame.seconds)
            elif outputs:
                outputs.save_picture(outputs.reserve_picture(stem, ".jpg"), frame.image, detections)
            if outputs:
                outputs.save_crops(stem, frame.image, detections)
            yield Seen(source, frame.number, video.length, size_of(frame.image), detections, copy)
