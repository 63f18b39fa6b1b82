"""last.ckpt: written whole, only between optimiser steps, and only while the weights are sound."""

import pickle
import time
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.plugins.io import CheckpointIO

from yolov1.errors import UserError, check_format
from yolov1.files import replacing
from yolov1.training.divergence import check_weights
from yolov1.training.ranks import largest_among_ranks
from yolov1.training.signals import Stopped, StopRequests

FORMAT = 1


class CheckpointFile(CheckpointIO):
    """Lightning's own goes through the temporary folder, isn't atomic across file systems, and hides some errors."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        with replacing(Path(path)) as file:
            try:
                torch.save({"format": FORMAT, **checkpoint}, file)
            except RuntimeError as error:  # torch's writer trips over a failed write, and reports that instead
                raise error.__context__ or error from None

    def load_checkpoint(self, path: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        try:
            checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        except pickle.UnpicklingError as error:
            raise UserError(f"{path} is refused: it holds more than tensors and plain data.") from error
        except (RuntimeError, EOFError, OSError) as error:
            raise UserError(f"{path} is not a whole checkpoint. Start a new run with model.weights=.") from error
        check_format(path, checkpoint, FORMAT)
        return checkpoint

    def remove_checkpoint(self, path: Any) -> None:
        Path(path).unlink(missing_ok=True)


class Checkpoints(Callback):
    """Saves by the epoch, by the clock, at the end, and when a signal asks the run to stop."""

    def __init__(self, path: Path, every_n_epochs: int, every_minutes: float, stops: StopRequests) -> None:
        self.path, self.every_n_epochs, self.every_seconds, self.stops = path, every_n_epochs, 60 * every_minutes, stops

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._saved_at = time.monotonic()
        self.stops.listen(deferred=True)  # in place of Lightning's handler, which saves nothing and exits with 0

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.stops.listen(deferred=False)
        if self.stops.received:
            raise Stopped(self.stops.received, on_all_ranks=False)

    def on_train_batch_end(self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        # An epoch's last step waits for validation, so that a resumed run doesn't miss that.
        has_stepped = (batch_idx + 1) % trainer.accumulate_grad_batches == 0
        if has_stepped and not (trainer.is_last_batch or trainer.should_stop):
            self._save_if(trainer, due=False)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._save_if(trainer, due=trainer.should_stop or (trainer.current_epoch + 1) % self.every_n_epochs == 0)

    def _save_if(self, trainer: Trainer, due: bool) -> None:
        stop_signal, unsaved = largest_among_ranks(trainer, self.stops.received, time.monotonic() - self._saved_at)
        if due or stop_signal or unsaved >= self.every_seconds:
            check_weights(trainer)
            trainer.save_checkpoint(self.path, weights_only=False)
            self._saved_at = time.monotonic()
        if stop_signal:
            raise Stopped(int(stop_signal), on_all_ranks=True)
