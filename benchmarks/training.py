"""Training through the command line, with loading and augmentation."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from harness import YOLOV1, Outcome, Row, call, command

if TYPE_CHECKING:  # gpu_check.py needs none of its libraries
    from inputs import Inputs

TRAINING_ONLY = ["data.val_split=null", "data.test_split=null", "checkpoint.every_n_epochs=9999"]

# Images a step, and steps. The large networks get what a CPU does in seconds.
BUDGETS = {
    "mobile_yolo": (16, 30),
    "fast_yolo": (64, 3),
    "yolo": (16, 5),
    "vgg16": (4, 5),
    "resnet_yolo": (8, 5),
    "ssd": (16, 12),
    "retinanet": (16, 6),
    "faster_rcnn": (16, 6),
}


def rows(inputs: "Inputs") -> Iterator[Row]:
    peer = inputs.peer("trained_images_a_second", inputs.dataset("yolo", 160), 416)
    for model, (batch, steps) in BUDGETS.items():
        overrides = [f"data.root={inputs.voc}", "data.years=[2007]", f"optim.batch_size={batch}"]
        row = training_row(model, steps, overrides)
        if peer and model == "mobile_yolo":
            row = row._replace(beside=f"{row.beside}; Ultralytics at 416: {peer.value:.1f}")
        yield row
        if model == "fast_yolo":
            yield training_row(model, steps, [*overrides, "trainer.precision=32-true"], " in float32")


def train(*overrides: str) -> Outcome:
    """With the run's summary as its value."""
    with tempfile.TemporaryDirectory() as run:
        outcome = command(YOLOV1, "train", *overrides, f"hydra.run.dir={run}")
        return outcome._replace(value=json.loads(Path(run, "summary.json").read_text()))


def training_row(model: str, steps: int, overrides: list[str], remark: str = "") -> Row:
    overrides = [f"model={model}", *overrides, *TRAINING_ONLY, f"trainer.max_steps={steps}"]
    ours, beside = train(*overrides), call("plain_pytorch.trained_images_a_second", overrides).value
    speed = ours.value["images_per_second"]
    against = f"Plain PyTorch: {beside['plain']:,.1f} ({speed / beside['plain']:.1f}x); limit: {beside['limit']:,.0f}"
    return Row(f"`{model}`{remark}", f"{speed:,.1f} img/s", ours.megabytes, against)
