"""Measuring and logging the loss, the learning rate and the speed."""

import time
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer

from yolov1.training.divergence import check_loss
from yolov1.training.module import log_row
from yolov1.training.schedule import Schedule

WARMUP_BATCHES = 2  # these pay for choosing kernels and for touching fresh memory


class Monitor(Callback):
    """The loss stays on the device between rows of the log, so that a GPU isn't made to wait at each step."""

    def __init__(self, schedule: Schedule) -> None:
        self.schedule = schedule
        self.latest: dict[str, float] = {}
        self.images, self.seconds = 0, 0.0  # of training after warm-up: loading counts, validating and saving don't
        self._batches = 0
        self._losses: list[torch.Tensor] = []
        self._mark = time.perf_counter()

    @property
    def images_per_second(self) -> float | None:
        return self.images / self.seconds if self.seconds else None

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._mark = time.perf_counter()

    def on_save_checkpoint(self, *args: Any) -> None:
        self._batches = min(self._batches, WARMUP_BATCHES - 1)  # the next batch's time includes the saving

    def on_train_batch_end(self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        self._losses.append(outputs["values"])
        has_stepped = (batch_idx + 1) % trainer.accumulate_grad_batches == 0
        is_due = has_stepped and trainer.global_step % trainer.log_every_n_steps == 0  # type: ignore[attr-defined]
        terms = (
            self._mean_terms(trainer, outputs["names"])
            if is_due or trainer.is_last_batch or trainer.should_stop
            else {}
        )

        self._batches += 1
        previous, self._mark = self._mark, time.perf_counter()
        if self._batches > WARMUP_BATCHES:
            self.images += len(batch.images) * trainer.world_size
            self.seconds += self._mark - previous

        if terms:
            self.latest = {"loss": sum(terms.values()), **{f"loss_{name}": value for name, value in terms.items()}}
            self.latest["lr"] = self.schedule.rate
            if self.images_per_second:
                self.latest["images_per_second"] = self.images_per_second
            log_row(trainer, self.latest)

    def _mean_terms(self, trainer: Trainer, names: list[str]) -> dict[str, float]:
        means = trainer.strategy.reduce(torch.stack(self._losses).mean(dim=0), reduce_op="mean")
        self._losses.clear()
        terms = dict(zip(names, means.tolist(), strict=True))
        check_loss(trainer, terms)
        return terms

    def state_dict(self) -> dict[str, Any]:
        return {"images": self.images, "seconds": self.seconds}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.images, self.seconds = state_dict["images"], state_dict["seconds"]
