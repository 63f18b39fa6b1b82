"""Tiles on 4K pictures with 35 photos pasted into each, beside the same photos one by one. And what tracking costs."""

from collections.abc import Iterator

from harness import YOLOV1, Row, command, once, peak_megabytes, process_row, whole
from inputs import Inputs

from yolov1 import Detections, Detector, Record
from yolov1.core.structures import Split
from yolov1.evaluation.matching import gather_ground_truth, match
from yolov1.evaluation.table import DetectionTable

FIRST_PHOTOS = (1500, 2000, 2500, 3000, 3500, 4000)


def rows(inputs: Inputs) -> Iterator[Row]:
    pictures, labels, photos = zip(*map(inputs.pasted, FIRST_PHOTOS), strict=True)
    photos, detector = [record for own in photos for record in own], Detector.load()
    beside = f"Photo by photo: {outcome(detector([record.path for record in photos]), photos)}"
    for tile in (None, 416, 512, 640):
        detector.tile, found = tile, []
        seconds = once(lambda found=found: found.extend(map(detector, pictures))) / len(pictures)
        yield Row(
            f"`--tile {tile}`" if tile else "No tiles",
            f"{outcome(found, list(labels))}; {seconds:.2f} s a picture",
            peak_megabytes(),
            beside,
        )
    plain = [YOLOV1, "predict", inputs.full_hd(300), "--json"]
    yield process_row(
        "`predict --track --json`, 300 frames of 1080p", command(*plain, "--track"), whole(command(*plain), "Without")
    )


def outcome(found: list[Detections], records: list[Record]) -> str:
    truth = gather_ground_truth(Split("", "", (), records))
    correct, counts = match(DetectionTable.of(range(len(found)), found).ranked(), truth, len(found[0].classes))
    return f"{correct.sum()} of {(~truth.difficult).sum()} objects, {(counts & ~correct).sum()} false boxes"
