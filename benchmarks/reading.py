"""`yolov1 check` as a whole process, which is also what training on your own data starts with."""

from collections.abc import Iterator

from harness import YOLOV1, Row, command, process_row, whole
from inputs import Inputs


def rows(inputs: Inputs) -> Iterator[Row]:
    for count in (1_000, 10_000, 100_000):
        for labels in ("voc", "yolo", "coco") if count < 100_000 else ("yolo",):
            root = inputs.dataset(labels, count)
            peer = whole(inputs.peer("scan", root)) if labels == "yolo" else ""
            yield process_row(f"`check`, {count:,} images, {labels.upper()}", command(YOLOV1, "check", root), peer)
    root = inputs.dataset("yolo", 100, scale=8)
    yield process_row("`check`, 100 of 12 megapixels", command(YOLOV1, "check", root), whole(inputs.peer("scan", root)))
