"""The demo page's own frame rate and latency in headless Chromium, whose camera plays VIDEO at 60 frames a second.

    python benchmarks/demo_speed.py VIDEO SCREENSHOT [--start SECONDS]

The browser and the server share the machine's cores. Needs the dev extra, and Chromium.
"""

import argparse
import itertools
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import av
from playwright.sync_api import sync_playwright

FRAMES = 90


def make_camera(video: Path, start: float, camera: Path) -> None:
    with av.open(str(video)) as source, av.open(str(camera), "w") as target:
        stream = target.add_stream("rawvideo", 60)
        stream.cctx.width, stream.cctx.height = source.streams.video[0].cctx.width, source.streams.video[0].cctx.height
        for frame in itertools.islice((frame for frame in source.decode(video=0) if frame.time >= start), FRAMES):
            target.mux(stream.encode(av.VideoFrame.from_ndarray(frame.to_ndarray(format="rgb24"), "rgb24")))


def watch(address: str, camera: Path, screenshot: Path) -> None:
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
        page.screenshot(path=screenshot)
    print("{:.1f} FPS, {:.0f} ms from frame to boxes".format(*map(median, zip(*readings, strict=True))))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("video", type=Path)
    parser.add_argument("screenshot", type=Path)
    parser.add_argument("--start", type=float, default=0)
    options = parser.parse_args()
    command = [Path(sys.executable).with_name("yolov1"), "demo", "--port", "0"]
    with (
        tempfile.TemporaryDirectory() as scratch,
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
    ):
        try:
            make_camera(options.video, options.start, camera := Path(scratch, "camera.y4m"))
            watch(re.search(r"http://\S+", server.stdout.readline())[0], camera, options.screenshot)
        finally:
            server.terminate()
