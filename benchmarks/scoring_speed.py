"""`yolov1 eval` on result files as a whole process, beside two libraries doing the nearest job.

    python benchmarks/scoring_speed.py DETECTIONS DATA

The libraries compute 101-point AP at IoU 0.5 alone. They get the boxes already in memory, and their imports are
not timed, so the comparison favours them.
"""

import contextlib
import io
import statistics
import subprocess
import sys
import timeit
from pathlib import Path

import faster_coco_eval
import numpy as np
import pycocotools.coco
import pycocotools.cocoeval
from tabulate import tabulate

from yolov1.data.opening import open_split
from yolov1.evaluation.coco import as_coco
from yolov1.evaluation.result_files import read_result_files
from yolov1.evaluation.scores import score

REPEATS = 5


def main(folder: Path, data: Path) -> None:
    split = open_split(data, "test")[0]
    detections = read_result_files(folder, split)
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

    command = [Path(sys.executable).with_name("yolov1"), "eval", "--detections", folder, "--data", data]
    contenders = {
        "yolov1 eval, the whole process": lambda: subprocess.run(command, check=True, capture_output=True),
        "yolov1, from memory": lambda: score(detections, split, "voc07"),
        "faster-coco-eval, from memory": lambda: with_library(faster_coco_eval.COCO, faster_coco_eval.COCOeval_faster),
        "pycocotools, from memory": lambda: with_library(pycocotools.coco.COCO, pycocotools.cocoeval.COCOeval),
    }
    rows = [(name, statistics.median(timeit.repeat(job, number=1, repeat=REPEATS))) for name, job in contenders.items()]
    print(f"{len(detections.rows):,} detections in {len(split.records):,} images; median of {REPEATS}")
    print(tabulate(rows, ("", "seconds"), floatfmt=".2f"))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
