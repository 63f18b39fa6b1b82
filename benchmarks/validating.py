"""What a run does between epochs: validating, and saving a checkpoint."""

import os
from collections.abc import Iterator
from pathlib import Path

import torch
from harness import Row, call, figure, figure_row, once
from inputs import Inputs
from plain_pytorch import untrained

from yolov1 import build, load_config
from yolov1.config.trainer import build_trainer
from yolov1.core.timer import measure
from yolov1.training.checkpoint_file import CheckpointFile
from yolov1.weights.file import read_tensors
from yolov1.weights.header import SHIPPED


def rows(inputs: Inputs) -> Iterator[Row]:
    peer = figure(
        inputs.peer("validated_images_a_second", inputs.dataset("yolo", 160), 416), "img/s", "Ultralytics at 416"
    )
    for count in (160, 1600):
        ours = call("validating.validated_images_a_second", inputs.voc, count)
        yield figure_row(f"`mobile_yolo`, {count:,} images", ours, "img/s", peer)

    for model in ("mobile_yolo", "yolo"):
        ours = call("validating.checkpoint_ms", model)
        what = f"Saving `{model}`'s checkpoint, {ours.value['megabytes']:,.0f} MB"
        yield Row(what, f"{ours.value['ours']:,.0f} ms", ours.megabytes, f"Writing it: {ours.value['limit']:,.0f} ms")


def validated_images_a_second(voc: str, count: int) -> float:
    """The shipped detector, so that there are as many boxes to suppress and score as late in a run."""
    settings = load_config("model=mobile_yolo", f"data.root={voc}", "data.years=[2007]", f"data.limit={count}")
    (module, data), trainer = build(settings, loads_weights=False), build_trainer(settings, Path.cwd(), [], [])
    module.network.load_state_dict(read_tensors(SHIPPED))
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
