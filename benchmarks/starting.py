"""Whole processes that do next to no work."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import YOLOV1, Row, call, command, process_row, typical, whole
from inputs import Inputs


def rows(inputs: Inputs) -> Iterator[Row]:
    inputs.peer_command("version")  # it writes its settings the first time
    yield process_row("`yolov1 --help`", typical(YOLOV1, "--help"), whole(inputs.peer_command("help")))

    photo = inputs.records[0].path
    peer = whole(inputs.peer_command("predict", "model=yolo26n.yaml", f"source={photo}"))
    shutil.rmtree(os.environ["YOLOV1_CACHE"], ignore_errors=True)
    yield process_row("`predict` on a photo, the first time ever", command(YOLOV1, "predict", photo), peer)
    yield process_row("`predict` on a photo, from then on", typical(YOLOV1, "predict", photo), peer)

    own = inputs.scratch / "own.safetensors"
    call("starting.save_fine_tuned", own)
    yield process_row(
        "`predict` with fine-tuned weights, the first time", command(YOLOV1, "predict", photo, "--weights", own)
    )

    script = f"from yolov1 import Detector; Detector.load()({str(photo)!r})"
    yield process_row("The same from Python", typical(sys.executable, "-c", script))

    limit = whole(typical(sys.executable, "-c", "import lightning"), "Importing Lightning")
    smoke = [YOLOV1, "train", "experiment=smoke", f"data.root={inputs.scratch / 'shapes'}"]
    yield process_row("`train experiment=smoke`", typical(*smoke), limit)

    peer = whole(inputs.peer_command("export", "model=yolo26n.yaml", "format=onnx", "simplify=False"))
    yield process_row("`export`", command(YOLOV1, "export", "--out", "model.onnx"), peer)


def save_fine_tuned(path: str) -> None:
    """`mobile_yolo` with other classes and numbers than the shipped one's."""
    from plain_pytorch import untrained

    from yolov1.weights.file import save_weights

    save_weights(Path(path), untrained("mobile_yolo", ("helmet", "head")))
