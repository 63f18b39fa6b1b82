"""last.ckpt: written only between optimiser steps, and only while the weights are sound."""

import time
from pathlib import Path
from typing import Any

from lightning import Trainer
from lightning.pytorch.callbacks import Checkpoint

from yolov1.core.errors import UserError
from yolov1.runs.folder import RunFolder, program
from yolov1.runs.signals import Stopped, StopRequests
from yolov1.training.checkpoint_file import CheckpointFile
from yolov1.training.divergence import check_weights
from yolov1.training.progress import has_stepped, is_ending
from yolov1.training.ranks import largest_among_ranks
from yolov1.weights.header import read_header


class Checkpoints(Checkpoint):
    """Saves by the epoch, by the clock, at the end, and when a signal asks the run to stop.

    Lightning's ModelCheckpoint moves last.ckpt only when the score improves, and saves nothing on a signal.
    """

    def __init__(self, path: Path, every_n_epochs: int, every_minutes: float, stops: StopRequests) -> None:
        self.path, self.every_n_epochs, self.every_seconds, self.stops = path, every_n_epochs, 60 * every_minutes, stops
        self.is_finished = False

    def on_fit_start(self, trainer: Trainer, *args: Any) -> None:
        trainer.should_stop |= self.is_finished  # it was stopped while it was being tested

    def on_train_start(self, *args: Any) -> None:
        self._saved_at = time.monotonic()
        self.stops.listen(deferred=True)  # in place of Lightning's handler, which saves nothing and exits with 0

    def on_train_end(self, *args: Any) -> None:
        self.stops.listen(deferred=False)
        if self.stops.received:
            raise Stopped(self.stops.received, on_all_ranks=False)

    def on_train_batch_end(self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        # An epoch's last step waits for validation, so that a resumed run doesn't miss that.
        if has_stepped(trainer, batch_idx) and not (trainer.is_last_batch or is_ending(trainer)):
            self._save_if(trainer, due=False)

    def on_train_epoch_end(self, trainer: Trainer, *args: Any) -> None:
        self.is_finished = is_ending(trainer)
        self._save_if(trainer, due=self.is_finished or (trainer.current_epoch + 1) % self.every_n_epochs == 0)

    def state_dict(self) -> dict[str, Any]:
        return {"is_finished": self.is_finished}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.is_finished = state_dict["is_finished"]

    def _save_if(self, trainer: Trainer, due: bool) -> None:
        stop_signal, unsaved = largest_among_ranks(trainer, self.stops.received, time.monotonic() - self._saved_at)
        if due or stop_signal or unsaved >= self.every_seconds:
            check_weights(trainer)
            trainer.save_checkpoint(self.path, weights_only=False)
            self._saved_at = time.monotonic()
        if stop_signal:
            raise Stopped(int(stop_signal), on_all_ranks=True)


def refuse_changed_classes(folder: RunFolder, classes: tuple[str, ...]) -> None:
    """A run can't go on if its labels have come to mean something else."""
    if folder.weights.exists():
        before = read_header(folder.weights).spec.classes
    elif folder.checkpoint.exists():
        before = tuple(CheckpointFile().load_checkpoint(folder.checkpoint)["DataModule"].get("classes", classes))
    else:
        return
    if before != classes:
        gone, new = (
            [name for name in one if name not in other] for one, other in ((before, classes), (classes, before))
        )
        change = (
            f"gone: {', '.join(gone) or 'none'}; new: {', '.join(new) or 'none'}" if gone or new else "another order"
        )
        onward = (
            f"model=from_weights model.weights={folder.path}" if folder.weights.exists() else f"repeat={folder.path}"
        )
        raise UserError(
            f"The data's classes have changed since this run started ({change}), so it can't resume.\n"
            f"Change them back, or start a new run from it: {program()} {onward}"
        )
