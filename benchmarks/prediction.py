"""The shipped detector on photos, folders and video. The commands write annotated copies, and so do the peer's."""

from collections.abc import Iterator
from pathlib import Path

from harness import YOLOV1, Row, call, command, figure, figure_row, once, process_row, typical, whole
from inputs import Inputs

from yolov1 import Detector
from yolov1.core.decoding import read_image
from yolov1.core.timer import measure


def rows(inputs: Inputs) -> Iterator[Row]:
    def peer_on(source: Path) -> str:
        return whole(inputs.peer_command("predict", "model=yolo26n.yaml", f"source={source}"))

    for name, photo in (("a VOC photo", inputs.records[0].path), ("12 megapixels", inputs.twelve_megapixels)):
        for start, from_array in (("an array", True), ("a file", False)):
            peer = figure(inputs.peer("predict_ms", photo, from_array), "ms")
            yield figure_row(
                f"`Detector`, {name} in {start}", call("prediction.detect_ms", photo, from_array), "ms", peer
            )
    yield process_row("`predict`, 12 megapixels", typical(YOLOV1, "predict", photo), peer_on(photo))

    small, large = (inputs.dataset("yolo", count) / "images" for count in (100, 1000))
    peer = figure(inputs.peer("streamed_images_a_second", small), "img/s")
    yield figure_row("`Detector.stream`, VOC files", call("prediction.streamed_images_a_second", large), "img/s", peer)
    sources = {"100 photos": small, "1,000 photos": large}
    sources |= {f"{frames} frames of 1080p": inputs.full_hd(frames) for frames in (60, 600)}
    for name, source in sources.items():
        yield process_row(f"`predict`, {name}", command(YOLOV1, "predict", source), peer_on(source))


def detect_ms(photo: str, from_array: bool, weights: str | None = None) -> float:
    detector, picture = Detector.load(weights), read_image(Path(photo)) if from_array else photo
    return measure(lambda: detector(picture), 2).median_ms


def streamed_images_a_second(folder: str) -> float:
    detector, files = Detector.load(), list(Path(folder).iterdir())
    return len(files) / once(lambda: list(detector.stream(files)))
