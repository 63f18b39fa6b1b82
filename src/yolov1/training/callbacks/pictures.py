"""The pictures in a run folder, so that judging a run needs no account anywhere."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning import Callback, Trainer

from yolov1.core.detections import Detections
from yolov1.core.drawing import contact_sheet
from yolov1.core.files import replacing
from yolov1.core.images import resize, write_image
from yolov1.core.structures import NO_OBJECT, Array, Batch
from yolov1.core.tables import read_metrics
from yolov1.inference.nms import DEFAULT_SCORE
from yolov1.training.datamodule import PREVIEW_IMAGES
from yolov1.training.module import TrainingModule

SIDE = 320
SECONDS_BETWEEN_REDRAWS = 60


def batch_pictures(batch: Batch) -> list[Array]:
    return [resize(image, SIDE, "bilinear") for image in batch.images[:PREVIEW_IMAGES].cpu().numpy()]


def true_boxes(batch: Batch, classes: tuple[str, ...]) -> list[Detections]:
    """The ground truth in pixels of `batch_pictures`."""
    found = []
    for boxes, labels in zip(batch.boxes.cpu().numpy(), batch.labels.cpu().numpy(), strict=True):
        real = labels != NO_OBJECT
        found.append(Detections(boxes[real] * SIDE, np.ones(real.sum()), labels[real], classes))
    return found[:PREVIEW_IMAGES]


@torch.no_grad()
def predicted_boxes(module: TrainingModule, batch: Batch) -> list[Detections]:
    """The detections in pixels of `batch_pictures`."""
    network = module.averaged_network
    was_training = network.training
    found = module.predict(network.eval(), batch.images.to(module.device), [(SIDE, SIDE)] * len(batch.images))
    network.train(was_training)
    return [each[each.scores > DEFAULT_SCORE] for each in found]


class Pictures(Callback):
    """Draws the first augmented batch, and now and then the predictions and the curves."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._drawn_at = time.monotonic()

    def on_train_batch_start(self, trainer: Trainer, pl_module: Any, batch: Batch, batch_idx: int) -> None:
        if (
            trainer.is_global_zero
            and trainer.current_epoch == batch_idx == 0
            and isinstance(batch.images, torch.Tensor)
        ):
            self._write_sheet("augmented_batch.jpg", batch, true_boxes(batch, pl_module.network.spec.classes), False)

    def on_train_epoch_end(self, trainer: Any, pl_module: Any) -> None:
        if trainer.is_global_zero and time.monotonic() - self._drawn_at > SECONDS_BETWEEN_REDRAWS:
            self.draw(pl_module, trainer.datamodule.preview)

    def draw(self, module: TrainingModule, preview: Batch) -> None:
        from yolov1.report.curves import training_curves  # matplotlib is slow to import, and training needn't wait

        self._write_sheet("predictions.jpg", preview, predicted_boxes(module, preview), True)
        with replacing(self.folder / "curves.png") as file:
            training_curves({"": read_metrics(self.folder / "metrics.csv")}).savefig(file, format="png")
        self._drawn_at = time.monotonic()

    def _write_sheet(self, name: str, batch: Batch, boxes: list[Detections], with_scores: bool) -> None:
        drawn = [found.draw(picture, with_scores) for picture, found in zip(batch_pictures(batch), boxes, strict=True)]
        write_image(self.folder / name, contact_sheet(drawn))
