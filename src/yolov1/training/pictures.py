"""The pictures in a run folder, so that judging a run needs no account anywhere."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer

from yolov1.files import replacing
from yolov1.images import resize, write_image
from yolov1.inference.detector import DEFAULT_SCORE
from yolov1.inference.drawing import contact_sheet, draw_detections
from yolov1.structures import NO_OBJECT, Array, Batch, Detections
from yolov1.training.csv_logger import read_metrics
from yolov1.training.datamodule import PREVIEW_IMAGES
from yolov1.training.module import TrainingModule
from yolov1.training.run_folder import RunFolder

SIDE = 320
SECONDS_BETWEEN_REDRAWS = 60


def batch_pictures(batch: Batch) -> list[Array]:
    return [resize(image, SIDE, "bilinear") for image in batch.images[:PREVIEW_IMAGES].cpu().numpy()]


def true_boxes(batch: Batch, classes: tuple[str, ...]) -> list[Detections]:
    """In pixels of `batch_pictures`."""
    found = []
    for boxes, labels in zip(batch.boxes.cpu().numpy(), batch.labels.cpu().numpy(), strict=True):
        real = labels != NO_OBJECT
        found.append(Detections(boxes[real] * SIDE, np.ones(real.sum()), labels[real], classes))
    return found[:PREVIEW_IMAGES]


@torch.no_grad()
def predicted_boxes(module: TrainingModule, batch: Batch) -> list[Detections]:
    """In pixels of `batch_pictures`."""
    was_training = module.scored_network.training
    module.scored_network.eval()
    found = module.predict(batch.images.to(module.device), [(SIDE, SIDE)] * len(batch.images))
    module.scored_network.train(was_training)
    return [detections.above(DEFAULT_SCORE) for detections in found]


class Pictures(Callback):
    """For rank 0 only."""

    def __init__(self, module: TrainingModule, folder: RunFolder) -> None:
        self.module, self.folder = module, folder
        self._drawn_at = time.monotonic()

    def on_train_batch_start(self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int) -> None:
        if trainer.current_epoch == batch_idx == 0:
            self._write_sheet("augmented_batch.jpg", batch, true_boxes(batch, self.module.network.spec.classes), False)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if time.monotonic() - self._drawn_at > SECONDS_BETWEEN_REDRAWS:
            self.draw()

    def draw(self) -> None:
        preview = self.module.data.preview
        self._write_sheet("predictions.jpg", preview, predicted_boxes(self.module, preview), True)
        draw_curves(self.folder.metrics, self.folder.path / "curves.png")
        self._drawn_at = time.monotonic()

    def _write_sheet(self, name: str, batch: Batch, boxes: list[Detections], with_scores: bool) -> None:
        drawn = [draw_detections(*pair, with_scores) for pair in zip(batch_pictures(batch), boxes, strict=True)]
        write_image(self.folder.path / name, contact_sheet(drawn))


def draw_curves(metrics: Path, picture: Path) -> None:
    from matplotlib.figure import Figure  # slow to import, and training needn't wait for it

    rows = read_metrics(metrics)
    columns = dict.fromkeys(key for row in rows for key in row)
    figure = Figure(figsize=(13, 3.6))
    figure.subplots_adjust(left=0.05, right=0.99, bottom=0.14, top=0.9)
    panels = {"loss": "Training loss", "val_": "Validation, out of 100", "lr": "Learning rate"}
    for axes, (prefix, title) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        scale, marker = (100, ".") if prefix == "val_" else (1, "")
        for column in (name for name in columns if name.startswith(prefix)):
            points = [(int(row["step"]), scale * float(row[column])) for row in rows if column in row]
            axes.plot(*zip(*points, strict=True), marker=marker, label=column)
        axes.set(title=title, xlabel="step", yscale="log" if prefix == "loss" else "linear")
        axes.grid(alpha=0.3)
        if axes.lines and prefix != "lr":
            axes.legend(fontsize="small")
    with replacing(picture) as file:
        figure.savefig(file, format="png")
