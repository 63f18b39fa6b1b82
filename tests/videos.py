"""Small videos of a known scene."""

from fractions import Fraction

import av
import numpy as np

SIDE = 160
SQUARE = [20, 30, 80, 90]


def scene():
    image = np.full((SIDE, SIDE, 3), 40, np.uint8)
    image[SQUARE[1] : SQUARE[3], SQUARE[0] : SQUARE[2]] = (250, 200, 120)
    return image


def write_video(
    path, image, frames=12, rate=Fraction(30000, 1001), rotation=0, mirror=None, codec="libx264", sound=False, **options
):
    """`image` is shown for `frames` frames, or is a list of frames."""
    images = image if isinstance(image, list) else [image] * frames
    with av.open(str(path), "w", **options) as container:
        stream = container.add_stream(codec, rate)
        stream.cctx.height, stream.cctx.width = images[0].shape[:2]
        if rotation or mirror:
            stream.set_display_rotation(rotation, hflip=mirror == "hflip", vflip=mirror == "vflip")
        if sound:
            audio = container.add_stream("libopus", 48000, layout="mono")
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 48000), np.int16), "s16", "mono")
            silence.sample_rate, silence.pts = 48000, 0
            container.mux([*audio.encode(silence), *audio.encode()])
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")))
        container.mux(stream.encode())
    return path
