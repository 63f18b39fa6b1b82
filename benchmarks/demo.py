"""The demo page's own frame rate and latency in headless Chromium, whose camera plays the video at 60 frames a second.

The browser and the server share the machine's cores.
"""

import itertools
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import av
from harness import YOLOV1, Row, call
from inputs import Inputs
from playwright.sync_api import sync_playwright

FRAMES = 60


def rows(inputs: Inputs) -> Iterator[Row]:
    for width, height in ((640, 360), (1920, 1080)):
        ours = call("demo.watch", inputs.video, width, height)
        text = "{:.0f} FPS, {:.0f} ms from frame to boxes".format(*ours.value)
        yield Row(f"A {width}x{height} camera", text, ours.megabytes, "The camera: 60 FPS")


def watch(video: str, width: int, height: int) -> list[float]:
    camera = Path("camera.y4m").absolute()
    with av.open(video) as source, av.open(str(camera), "w") as target:
        stream = target.add_stream("rawvideo", 60, width=width, height=height)
        for frame in itertools.islice(source.decode(video=0), FRAMES):
            target.mux(stream.encode(av.VideoFrame.from_ndarray(frame.to_ndarray(format="rgb24"), "rgb24")))
    with subprocess.Popen([YOLOV1, "demo", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            return _readings(re.search(r"http://\S+", server.stdout.readline())[0], camera)
        finally:
            server.terminate()


def _readings(address: str, camera: Path) -> list[float]:
    fake = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    with sync_playwright() as playwright:
        arguments = [*fake, f"--use-file-for-fake-video-capture={camera}"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=arguments).new_page()
        page.goto(address)
        page.click("#camera")
        page.wait_for_timeout(3000)
        readings = []
        for _ in range(5):
            page.wait_for_timeout(1000)
            readings.append([float(page.text_content(name)) for name in ("#fps", "#latency")])
    return [median(column) for column in zip(*readings, strict=True)]
