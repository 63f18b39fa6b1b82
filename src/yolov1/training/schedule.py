"""The learning rate, as a function of how much of the run is over, in steps or by the clock."""

import math
import sys
import time
from typing import Any

from lightning import Callback, LightningModule, Trainer

from yolov1.training.ranks import largest_among_ranks
from yolov1.training.settings import ScheduleSettings

WARMUP_START = 0.1  # the paper rises from 1e-3 to 1e-2
DROP = 0.1
SPREAD_VALIDATIONS = 8


def rate_factor(schedule: ScheduleSettings, step: int, progress: float) -> float:
    """What the peak rate is multiplied by after `step` steps, which are the share `progress` of the run."""
    warmth = max(step / schedule.warmup_steps, progress / schedule.warmup_share) if schedule.warmup_steps else 1
    warmup = WARMUP_START + (1 - WARMUP_START) * min(1, warmth)
    return warmup * DROP ** sum(progress >= drop for drop in schedule.drops) * (1 - progress) ** schedule.power


class Schedule(Callback):
    """Sets the rate before each step, and ends the run at whichever of its limits comes first."""

    def __init__(
        self,
        peak: float,
        shape: ScheduleSettings,
        epochs: int | None,
        steps: int | None,
        seconds: float | None,
        spreads_validation: bool = False,
    ) -> None:
        """With `spreads_validation`, it also picks a few evenly spaced epochs to validate after."""
        self.peak, self.shape, self.spreads_validation = peak, shape, spreads_validation
        self.max_epochs, self.max_steps, self.max_seconds = (limit or math.inf for limit in (epochs, steps, seconds))
        self.step, self.elapsed, self.progress, self.epochs = 0, 0.0, 0.0, 0
        self.rate = 0.0

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._steps_per_epoch = math.ceil(trainer.num_training_batches / trainer.accumulate_grad_batches)
        self.total_steps = min(self.max_steps, self.max_epochs * self._steps_per_epoch)
        self._started = time.monotonic() - self.elapsed

    def on_train_batch_start(self, trainer: Trainer, *args: Any) -> None:
        self.rate = self.peak * rate_factor(self.shape, self.step, self.progress)
        for group in trainer.optimizers[0].param_groups:
            group["lr"] = self.rate * group.get("share", 1)

    def on_train_batch_end(self, trainer: Trainer, *args: Any) -> None:
        if trainer.global_step == self.step:  # still accumulating
            return
        self.step, self.epochs = trainer.global_step, trainer.current_epoch + 1
        (self.elapsed,) = largest_among_ranks(trainer, time.monotonic() - self._started)
        self.progress = min(1, max(self.step / self.total_steps, self.elapsed / self.max_seconds))
        if self.progress == 1:
            trainer.should_stop = True
            trainer.check_val_every_n_epoch = 1  # the final weights always get their chance
        elif self.spreads_validation:
            now = SPREAD_VALIDATIONS * self.progress
            an_epoch_ago = now * (1 - self._steps_per_epoch / self.step)
            trainer.check_val_every_n_epoch = 1 if int(now) > int(an_epoch_ago) else sys.maxsize

    def state_dict(self) -> dict[str, Any]:
        return {"step": self.step, "elapsed": self.elapsed, "progress": self.progress, "epochs": self.epochs}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.step, self.elapsed, self.progress, self.epochs = (state_dict[key] for key in self.state_dict())
