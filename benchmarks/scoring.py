"""`yolov1 eval` as a whole process, and AP from memory beside two libraries.

The libraries compute 101-point AP at IoU 0.5 alone, on boxes that are already in their format, which favours them.
"""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path

import faster_coco_eval
import numpy as np
import pycocotools.coco
import pycocotools.cocoeval
from harness import YOLOV1, Row, call, command, once, peak_megabytes, process_row, typical, whole
from inputs import Inputs

from yolov1.core.structures import Record, Split
from yolov1.core.timer import measure
from yolov1.data.loading import load_split
from yolov1.evaluation.coco import as_coco
from yolov1.evaluation.error_types import analyse_errors
from yolov1.evaluation.result_files import read_result_files
from yolov1.evaluation.scores import evaluate
from yolov1.evaluation.table import DetectionTable


def rows(inputs: Inputs) -> Iterator[Row]:
    from_files = [YOLOV1, "eval", "--data", inputs.voc, "--detections", inputs.detections]
    root = inputs.dataset("yolo", 500)
    peer = whole(inputs.peer_command("val", "model=yolo26n.yaml", f"data={root}/data.yaml", "plots=False"))
    yield process_row(
        "`eval` of the shipped detector, 500 images",
        command(YOLOV1, "eval", "--data", root, "--split", "trainval"),
        peer,
    )
    yield process_row("The same, VOC2007 test's 4,952", command(YOLOV1, "eval", "--data", inputs.voc))
    yield process_row("`eval` of its result files", typical(*from_files))
    yield process_row("With `--report`", command(*from_files, "--report", "report"))
    ours = call("scoring.crowded_seconds")
    yield Row("AP of 2,900 images with 150 objects and 300 detections each", f"{ours.value:.1f} s", ours.megabytes)
    for images in (500, 4952):
        ours = call("scoring.ap_ms", inputs.detections, inputs.voc, images)
        beside = "faster-coco-eval: {faster:,.0f} ms; pycocotools: {original:,.0f} ms".format(**ours.value)
        yield Row(
            f"AP of {ours.value['count']:,} detections", f"{ours.value['ours']:.0f} ms", ours.value["megabytes"], beside
        )


def crowded_seconds() -> float:
    corners = np.array([(x, y, x + 40, y + 90) for x in range(0, 750, 50) for y in range(0, 1000, 100)])
    split = Split("shelves", "test", ("item",), [Record(Path(), corners, np.zeros(150))] * 2900)
    random = np.random.default_rng(0)
    boxes = np.tile(corners, (2 * 2900, 1)) + random.normal(0, 5, (300 * 2900, 4))
    table = DetectionTable(
        np.column_stack([np.arange(2900).repeat(300), np.zeros(len(boxes)), random.random(len(boxes)), boxes])
    )
    return once(lambda: (evaluate(table, split), analyse_errors(table, split)))


def ap_ms(folder: str, voc: str, images: int) -> dict[str, float]:
    split = load_split(Path(voc), "test")[0]
    detections, split = read_result_files(Path(folder), split).within(split, np.arange(images))
    ours = measure(lambda: evaluate(detections, split)).median_ms
    megabytes = peak_megabytes()  # before the libraries add theirs
    datasets = as_coco(detections, split)

    def with_library(container: type, evaluator: type) -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            both = container(), container()
            for one, dataset in zip(both, datasets, strict=True):
                one.dataset = dataset
                one.createIndex()
            evaluation = evaluator(*both, "bbox")
            settings = evaluation.params
            settings.iouThrs, settings.maxDets = np.array([0.5]), [100]
            settings.areaRng, settings.areaRngLbl = settings.areaRng[:1], settings.areaRngLbl[:1]
            evaluation.evaluate()
            evaluation.accumulate()

    libraries = {
        "faster": lambda: with_library(faster_coco_eval.COCO, faster_coco_eval.COCOeval_faster),
        "original": lambda: with_library(pycocotools.coco.COCO, pycocotools.cocoeval.COCOeval),
    }
    theirs = {name: measure(work, warmup=0, fewest=3).median_ms for name, work in libraries.items()}
    return {"count": len(detections.rows), "ours": ours, "megabytes": megabytes, **theirs}
