"""Frames from a file, a stream or a camera, and frames into a file that browsers play."""

import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

import av
import cv2
import numpy as np

from yolov1.core.errors import UserError
from yolov1.core.structures import Array
from yolov1.core.threads import ahead, newest

USUAL_RATE = Fraction(30)
TICK = Fraction(1, 90_000)  # of a second: MPEG's clock, which the usual frame rates divide
TIMEOUT_SECONDS = 10
BT601 = 6  # FFmpeg's number for the colours that RGB is converted to. Unmarked, players guess by the size
# The fastest preset, with the two tools that keep its files about as small as the next one's.
X264 = {"preset": "ultrafast", "x264-params": "cabac=1:deblock=1"}


class Frame(NamedTuple):
    number: int  # in the source, so a live one has gaps
    seconds: float
    image: Array  # (height, width, 3) RGB uint8, upright


class Video(NamedTuple):
    frames: Iterator[Frame]  # decoded in another thread. A live source gives the newest each time
    rate: Fraction
    length: int | None
    is_live: bool
    pixel_aspect: Fraction = Fraction(1)


def open_video(source: Path | str, name: str) -> Video:
    """`source` is a file or a URL, and `name` is what messages call it."""
    is_file = isinstance(source, Path)
    try:
        # Absolute, or FFmpeg would take a name such as "12:30.mp4" for a URL.
        container = av.open(str(Path(source).absolute()) if is_file else source, timeout=TIMEOUT_SECONDS)
    except av.FFmpegError as error:
        raise UserError(f"{name} is not a readable video: {error.strerror}.") from None
    if not container.streams.video:
        container.close()
        raise UserError(f"{name} holds no video.")
    stream = container.streams.video[0]
    rate, is_live = _fraction(stream.guessed_rate) or USUAL_RATE, not is_file and container.duration is None
    stream.cctx.thread_type = "SLICE" if is_live else "AUTO"  # a thread for each frame would hold frames back
    # Matroska ends without complaint wherever it is cut, but states its length exactly.
    stated_seconds = (container.duration or 0) / av.time_base if "matroska" in container.format.name else 0

    def decode() -> Iterator[Frame]:
        number, reached, to_rgb = 0, 0.0, av.video.reformatter.VideoReformatter()
        with container:
            try:
                for packet in container.demux():
                    if packet.pts is not None:
                        reached = max(reached, float(packet.time_base * (packet.pts + (packet.duration or 0))))
                    if packet.stream is not stream:
                        continue
                    if packet.is_corrupt and is_file and container.format.name != "mpegts":  # made to survive gaps
                        raise UserError(f"{name} is damaged or cut short after frame {number:,}.")
                    for frame in cast("list[av.VideoFrame]", packet.decode()):
                        image = _upright(to_rgb.reformat(frame, format="rgb24").to_ndarray(), frame)
                        seconds = float(number / rate) if frame.time is None else frame.time
                        yield Frame(number, seconds, np.ascontiguousarray(image))
                        number += 1
            except av.FFmpegError as error:
                raise UserError(f"{name} is unreadable after frame {number:,}: {error.strerror}.") from None
        if reached < stated_seconds - 5 / rate:
            raise UserError(f"{name} is cut short after frame {number:,}.")
        if not number:
            raise UserError(f"{name} holds no frames.")

    return Video(
        (newest if is_live else ahead)(decode()),
        rate,
        stream.frames or None,
        is_live,
        _fraction(stream.sample_aspect_ratio) or Fraction(1),
    )


def _upright(image: Array, frame: av.VideoFrame) -> Array:
    """Turn and mirror the image as its display matrix says. `frame.rotation` takes a mirror for a half turn."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return image
    # It maps a pixel (x, y) to (a * x + c * y, b * x + d * y).
    a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
    if abs(b) > abs(a):
        image, a, d = image.swapaxes(0, 1), c, b
    return image[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]


def _fraction(ratio: Any) -> Fraction | None:
    return Fraction(ratio.numerator, ratio.denominator) if ratio else None


def open_camera(index: int) -> Video:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # each backend that fails would say so
    camera = cv2.VideoCapture(index)
    if not camera.isOpened():
        raise UserError(f"Camera {index} didn't open. Is it connected, allowed, and not in use?")

    def capture() -> Iterator[Frame]:
        try:
            for number in itertools.count():
                has_frame, image = camera.read()
                if not has_frame:
                    raise UserError(f"Camera {index} stopped giving frames.")
                yield Frame(number, time.monotonic(), cv2.cvtColor(image, cv2.COLOR_BGR2RGB))
        finally:
            camera.release()

    return Video(newest(capture()), Fraction(round(camera.get(cv2.CAP_PROP_FPS))) or USUAL_RATE, None, True)


class VideoWriter:
    """H.264 in MP4, without sound. Each frame keeps its time, so it plays at the source's speed even with gaps.

    It is written in fragments of a second, which play even if the process is killed, and joined when it is closed.
    """

    def __init__(self, path: Path, source: Video) -> None:
        self._path = path.absolute()
        fragments = {"movflags": "empty_moov+default_base_moof", "frag_duration": "1000000", "flush_packets": "1"}
        self._container = av.open(str(self._path), "w", format="mp4", options=fragments)
        self._stream = self._container.add_stream("libx264", source.rate, X264)
        self._stream.time_base = TICK
        self._stream.cctx.time_base, self._stream.cctx.colorspace = TICK, BT601
        self._stream.cctx.sample_aspect_ratio = source.pixel_aspect
        self._usual_gap = float(1 / source.rate)
        self._previous: float | None = None
        self._elapsed = 0.0

    def write(self, image: Array, seconds: float) -> None:
        """image: (height, width, 3) RGB uint8."""
        codec = self._stream.cctx
        if self._previous is None:
            codec.height, codec.width = (side + side % 2 for side in image.shape[:2])  # browsers need even sides
        else:  # a source's clock starts again where two recordings were joined
            self._elapsed += gap if (gap := seconds - self._previous) > 2 * TICK else self._usual_gap
        self._previous = seconds
        if image.shape[:2] != (codec.height, codec.width):
            image = cv2.resize(image, (codec.width, codec.height))
        # OpenCV converts several times as fast as FFmpeg.
        planes: Array = cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420)
        frame = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
        frame.pts, frame.time_base = round(self._elapsed / TICK), TICK
        with _writing():
            self._container.mux(self._stream.encode(frame))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with _writing(), self._container:
            if self._previous is not None:
                self._container.mux(self._stream.encode())
        # Some players can't seek in fragments. If there is no room for the joined copy, they stay.
        joined = self._path.with_name(f".{self._path.name}.partial")
        try:
            with suppress(av.FFmpegError, OSError, IndexError):
                with (
                    av.open(str(self._path)) as parts,
                    av.open(str(joined), "w", "mp4", {"movflags": "faststart"}) as whole,
                ):
                    stream = whole.add_stream_from_template(parts.streams.video[0])
                    for packet in (each for each in parts.demux() if each.size):
                        packet.stream = stream
                        whole.mux(packet)
                joined.replace(self._path)
        finally:
            joined.unlink(missing_ok=True)


@contextmanager
def _writing() -> Iterator[None]:
    """Not all of FFmpeg's errors are OSErrors, though they have the same numbers."""
    try:
        yield
    except av.FFmpegError as error:
        raise OSError(error.errno, error.strerror) from None
