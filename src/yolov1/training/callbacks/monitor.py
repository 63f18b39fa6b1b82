"""Measuring and logging the loss, the learning rate and the speed."""

import time
from typing import Any

import torch
from lightning import Callback, Trainer

from yolov1.training.divergence import check_loss
from yolov1.training.progress import has_stepped, is_ending

WARMUP_BATCHES = 2  # these pay for choosing kernels and for touching fresh memory
STATE = ("images", "seconds", "elapsed", "epochs", "first_loss")


class Monitor(Callback):
    """Writes the module's metrics to the loggers, with the loss averaged over the batches since the last row.

    Lightning's own rows hold one batch of one rank, and lose a step and a row when a run resumes within an epoch.
    The loss stays on the device between rows, so that a GPU isn't made to wait at each step.
    """

    def __init__(self) -> None:
        self.latest: dict[str, float] = {}
        self.images, self.seconds = 0, 0.0  # of training after warm-up: loading counts, validating and saving don't
        self.elapsed, self.epochs = 0.0, 0  # of the whole run
        self.first_loss: float | None = None
        self._batches = 0
        self._losses: list[dict[str, torch.Tensor]] = []

    @property
    def images_per_second(self) -> float | None:
        return self.images / self.seconds if self.seconds else None

    def setup(self, trainer: Trainer, pl_module: Any, stage: str) -> None:
        pl_module.sends_to_loggers = False

    def on_train_start(self, *args: Any) -> None:
        self._mark = time.perf_counter()  # a run that resumes within an epoch has no start of that
        self._started = self._mark - self.elapsed

    def on_train_epoch_start(self, *args: Any) -> None:
        self._mark = time.perf_counter()

    def on_save_checkpoint(self, *args: Any) -> None:
        self._batches = min(self._batches, WARMUP_BATCHES - 1)  # the next batch's time includes the saving

    def on_train_batch_end(self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        self._losses.append(outputs["logged"])
        if self.first_loss is None:
            self.first_loss = float(trainer.strategy.reduce(outputs["logged"]["loss"].clone()))
        is_due = has_stepped(trainer, batch_idx) and trainer.global_step % trainer.log_every_n_steps == 0  # type: ignore[attr-defined]
        losses = self._mean_losses(trainer) if is_due or trainer.is_last_batch or is_ending(trainer) else {}

        self._batches += 1
        previous, self._mark = self._mark, time.perf_counter()
        self.elapsed, self.epochs = self._mark - self._started, trainer.current_epoch + 1
        if self._batches > WARMUP_BATCHES:
            self.images += len(batch.labels) * trainer.world_size
            self.seconds += self._mark - previous

        if losses:
            speed = {"images_per_second": self.images_per_second} if self.images_per_second else {}
            self.latest = losses | {"lr": outputs["lr"]} | speed
            log_row(trainer, self.latest, trainer.current_epoch, trainer.global_step)

    def on_validation_end(self, trainer: Trainer, pl_module: Any) -> None:
        if not trainer.sanity_checking:
            log_row(trainer, pl_module.result.metrics, trainer.current_epoch, trainer.global_step)

    def _mean_losses(self, trainer: Trainer) -> dict[str, float]:
        names = list(self._losses[-1])
        own = torch.stack([torch.stack([row[name] for row in self._losses if name in row]).mean() for name in names])
        self._losses.clear()
        losses = dict(zip(names, trainer.strategy.reduce(own, reduce_op="mean").tolist(), strict=True))
        check_loss(trainer, losses, self.first_loss or 0)
        return losses

    def state_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in STATE}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        vars(self).update({name: state_dict[name] for name in STATE if name in state_dict})


def log_row(trainer: Trainer, metrics: dict[str, float], epoch: int, step: int) -> None:
    for logger in trainer.loggers:
        logger.log_metrics({"epoch": epoch, **metrics}, step)
