"""`yolov1 check` as a whole process, which is also what training on your own data starts with."""

from collections.abc import Iterator
from pathlib import Path

from harness import YOLOV1, Row, call, command, figure_row, once, process_row, whole
from inputs import Inputs

from yolov1.core.decoding import read_thumbnail
from yolov1.data.copies import Checked, find_copies
from yolov1.data.loading import load_split


def rows(inputs: Inputs) -> Iterator[Row]:
    for count in (1_000, 10_000, 100_000):
        for labels in ("voc", "yolo", "coco") if count < 100_000 else ("yolo",):
            root = inputs.dataset(labels, count)
            peer = whole(inputs.peer("scan", root)) if labels == "yolo" else ""
            yield process_row(f"`check`, {count:,} images, {labels.upper()}", command(YOLOV1, "check", root), peer)
    root = inputs.dataset("yolo", 100, scale=8)
    yield process_row("`check`, 100 of 12 megapixels", command(YOLOV1, "check", root), whole(inputs.peer("scan", root)))
    yield figure_row("The search for copies among 4,952 images", call("reading.copies_seconds", inputs.voc), "s")


def copies_seconds(voc: str) -> float:
    images = [Checked(record, read_thumbnail(record.path)[0]) for record in load_split(Path(voc), "test")[0].records]
    return once(lambda: list(find_copies(images, images)))
