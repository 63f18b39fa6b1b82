"""Training through the command line, with loading and augmentation; validation; and saving a checkpoint."""

import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import torch
from harness import YOLOV1, Outcome, Row, call, command, once
from inputs import Inputs
from plain_pytorch import settings_for, untrained

from yolov1.process import keep_freed_memory
from yolov1.timer import measure
from yolov1.training import assemble
from yolov1.training.checkpoints import CheckpointFile
from yolov1.weights.file import load_network
from yolov1.weights.header import SHIPPED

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


def rows(inputs: Inputs) -> Iterator[Row]:
    peer = inputs.peer("trained_images_a_second", inputs.dataset("yolo", 160), 416)
    for model, (batch, steps) in BUDGETS.items():
        overrides = [f"data.root={inputs.voc}", "data.years=[2007]", f"optim.batch_size={batch}"]
        row = training_row(model, steps, overrides)
        if peer and model == "mobile_yolo":
            row = row._replace(beside=f"{row.beside}; Ultralytics at 416: {peer.value['train']:.1f}")
        yield row
        if model == "fast_yolo":
            yield training_row(model, steps, [*overrides, "trainer.precision=32-true"], " in float32")

    for count in (160, 1600):
        ours = call("training.validated_images_a_second", inputs.voc, count)
        beside = f"Ultralytics at 416: {peer.value['val']:.1f}" if peer else ""
        yield Row(f"Validating `mobile_yolo` on {count:,} images", f"{ours.value:.1f} img/s", ours.megabytes, beside)

    for model in ("mobile_yolo", "yolo"):
        ours = call("training.checkpoint_ms", model)
        what = f"Saving `{model}`'s checkpoint, {ours.value['megabytes']:,.0f} MB"
        yield Row(what, f"{ours.value['ours']:,.0f} ms", ours.megabytes, f"Writing it: {ours.value['limit']:,.0f} ms")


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


def validated_images_a_second(voc: str, count: int) -> float:
    """The shipped detector, so that there are as many boxes to suppress and score as late in a run."""
    keep_freed_memory()
    settings = settings_for("model=mobile_yolo", f"data.root={voc}", "data.years=[2007]", f"data.limit={count}")
    data, trainer = assemble.build_data(settings), assemble.build_trainer(settings, Path.cwd())
    module = assemble.build_module(settings, load_network(SHIPPED), data)
    _ = data.splits
    return count / once(lambda: trainer.test(module, datamodule=data, verbose=False))


def checkpoint_ms(model: str) -> dict[str, float]:
    """Weights and as much again of optimiser state, beside writing and syncing the same bytes from memory."""
    weights, path = untrained(model).state_dict(), Path("last.ckpt")
    content = {"state_dict": weights, "momentum": [torch.clone(tensor) for tensor in weights.values()]}
    ours = measure(lambda: CheckpointFile().save_checkpoint(content, path), warmup=1, fewest=3)
    saved = path.read_bytes()

    def write() -> None:
        with path.open("wb") as file:
            file.write(saved)
            file.flush()
            os.fsync(file.fileno())

    return {
        "ours": ours.median_ms,
        "limit": measure(write, warmup=1, fewest=3).median_ms,
        "megabytes": len(saved) / 1e6,
    }
