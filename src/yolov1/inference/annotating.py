"""Sources through a detector and into annotated copies. Reading and writing overlap the network."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from yolov1.core.errors import UserError, explain
from yolov1.core.images import read_image, size_of, write_image
from yolov1.core.structures import Detections
from yolov1.core.threads import ahead, in_threads
from yolov1.inference.detector import Detector
from yolov1.inference.drawing import draw_detections
from yolov1.inference.sources import Source, reserve


class Seen(NamedTuple):
    """A picture, or one frame."""

    source: Source
    frame: int
    frames: int | None  # in the source, if that is known
    size: tuple[int, int]
    detections: Detections
    copy: Path | None


class Failure(NamedTuple):
    message: str


def annotate(detector: Detector, sources: Sequence[Source], out: Path | None) -> Generator[Seen | Failure, None, None]:
    """In the sources' order. One that can't be read doesn't stop the rest. Without `out`, nothing is drawn."""
    for are_pictures, group in groupby(sources, key=lambda source: source.kind == "picture"):
        if are_pictures:
            # Names are taken here, in order, so that the same command gives the same names.
            jobs = ((source, out and reserve(out, source.stem, _suffix_for(source))) for source in group)
            yield from in_threads(partial(_annotate_picture, detector), jobs)
        else:
            for source in group:
                try:
                    yield from _annotate_video(detector, source, out)
                except UserError as error:
                    yield Failure(explain(error))


def _suffix_for(source: Source) -> str:
    suffix = Path(source.address).suffix.lower()
    return suffix if suffix in (".png", ".jpeg", ".webp") else ".jpg"


def _annotate_picture(detector: Detector, job: tuple[Source, Path | None]) -> Seen | Failure:
    source, copy = job
    try:
        image = read_image(Path(source.address))
        detections = detector(image)
        if copy:
            write_image(copy, draw_detections(image, detections))
    except (UserError, OSError) as error:
        if copy:
            copy.unlink()
        return Failure(explain(error))
    return Seen(source, 0, 1, size_of(image), detections, copy)


def _annotate_video(detector: Detector, source: Source, out: Path | None) -> Iterator[Seen]:
    from yolov1.inference.video import VideoWriter, open_camera, open_video  # a photo needn't wait for FFmpeg

    if source.kind == "camera":
        video = open_camera(int(source.address))
    else:
        video = open_video(Path(source.address) if source.kind == "video" else source.address, source.name)
    found = ((frame, detector(frame.image)) for frame in video.frames)
    copy = writer = None
    with ExitStack() as stack:
        for frame, detections in found if video.is_live else ahead(found):  # a queue would make a live source lag
            if out and not writer:
                copy = reserve(out, source.stem, ".mp4")
                writer = stack.enter_context(VideoWriter(copy, video))
            yield Seen(source, frame.number, video.length, size_of(frame.image), detections, copy)
            if writer:
                writer.write(draw_detections(frame.image, detections), frame.seconds)
