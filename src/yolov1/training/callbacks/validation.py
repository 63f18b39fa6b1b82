"""When a run validates."""

import math
import sys
from typing import Any

from lightning import Callback, Trainer

from yolov1.training.progress import is_ending, run_progress

NEVER = sys.maxsize  # as `check_val_every_n_epoch`
SPREAD_VALIDATIONS = 8


class ValidationSchedule(Callback):
    """Validates the final weights, whichever limit ends the run. With `spread`, it also picks evenly spaced epochs.

    Lightning has no hook that asks for a validation, so this sets `check_val_every_n_epoch` as the run goes.
    """

    def __init__(self, spread: bool) -> None:
        self.spread = spread

    def on_train_batch_end(self, trainer: Trainer, *args: Any) -> None:
        trainer.should_stop |= trainer.global_step >= trainer.estimated_stepping_batches
        if is_ending(trainer):
            trainer.check_val_every_n_epoch = 1
        elif self.spread and trainer.is_last_batch:
            now = SPREAD_VALIDATIONS * run_progress(trainer, trainer.global_step)
            steps_per_epoch = math.ceil(trainer.num_training_batches / trainer.accumulate_grad_batches)
            an_epoch_ago = now * (1 - steps_per_epoch / trainer.global_step)
            trainer.check_val_every_n_epoch = 1 if int(now) > int(an_epoch_ago) else NEVER
