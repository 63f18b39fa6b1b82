"""Keeping summary.json true as a run goes through its stages."""

from contextlib import suppress
from typing import Any

from lightning import Callback, Trainer

from yolov1.config.schema import Config
from yolov1.core.errors import UserError, explain
from yolov1.data.fingerprints import digest_of
from yolov1.runs.folder import RunFolder, Status, Summary
from yolov1.runs.signals import Stopped
from yolov1.training.callbacks.monitor import Monitor, log_row
from yolov1.training.callbacks.pictures import Pictures
from yolov1.training.hardware import describe_hardware
from yolov1.weights.file import read_tensors
from yolov1.weights.header import read_header


class Summarise(Callback):
    """Writes the summary after training, after the test and after a failure.

    It reads what it needs of the training back from the file, since `ddp_spawn` tests in new processes.
    """

    def __init__(self, config: Config, folder: RunFolder, monitor: Monitor, pictures: Pictures) -> None:
        self.config, self.folder, self.monitor, self.pictures = config, folder, monitor, pictures

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        if trainer.is_global_zero:
            self.folder.summary.unlink(missing_ok=True)  # of the attempt before this one
            for logger in trainer.loggers:
                if hasattr(logger, "rewind"):
                    logger.rewind(trainer.global_step)
                if not trainer.global_step:
                    logger.log_hyperparams(self.config.model_dump(mode="json"))

    def on_fit_end(self, trainer: Any, pl_module: Any) -> None:
        if trainer.is_global_zero:
            if trainer.datamodule.splits.test and trainer.limit_test_batches:
                self.folder.write_summary(self._summary(trainer, "interrupted", "It has not been tested yet."))
            else:
                pl_module.network.load_state_dict(read_tensors(self.folder.weights))
                self._finish(trainer, self._summary(trainer, "finished"))

    def on_test_end(self, trainer: Any, pl_module: Any) -> None:
        if trainer.is_global_zero and (trained := self.folder.read_summary()):
            metrics, _, scores = pl_module.result
            log_row(trainer, metrics, trained.epochs or 0, trained.steps or 0)
            tested = {"scores": trained.scores | metrics, "test_map": metrics.get("test_map")}
            if scores:
                tested |= {
                    "test_ap": scores.ap,
                    "split_digests": trained.split_digests | {"test": digest_of(scores.split)},
                }
            self._finish(trainer, trained.model_copy(update={"status": "finished", "error": None, **tested}))

    def on_exception(self, trainer: Any, pl_module: Any, error: BaseException) -> None:
        has_started = self.monitor.epochs or self.folder.metrics.exists()
        is_a_rank = trainer.datamodule is not None  # and not the process that spawned them
        if trainer.is_global_zero and is_a_rank and (has_started or not isinstance(error, UserError)):
            status: Status = "interrupted" if isinstance(error, Stopped) else "failed"
            with suppress(UserError):  # the disk may be what failed
                self.folder.write_summary(
                    self._summary(trainer, status, str(error) if status == "interrupted" else explain(error))
                )

    def _finish(self, trainer: Any, summary: Summary) -> None:
        self.pictures.draw(trainer.lightning_module, trainer.datamodule.preview)
        self.folder.write_summary(summary)

    def _summary(self, trainer: Any, status: Status, error: str | None = None) -> Summary:
        module, splits = trainer.lightning_module, trainer.datamodule.splits
        kept = read_header(self.folder.weights) if self.folder.weights.exists() else None
        scores = kept.scores if kept else {}
        limits = {"val": trainer.limit_val_batches, "test": trainer.limit_test_batches}
        partial = {name: f"limit_{name}_batches={each} of " for name, each in limits.items() if repr(each) != "1.0"}
        return Summary(
            status=status,
            error=error,
            val_map=scores.get("val_map"),
            protocol=None
            if module.network.spec.is_classifier
            else (splits.val or splits.test or splits.train).protocol,
            scores=scores,
            splits={name: partial.get(name, "") + str(split) for name, split in splits._asdict().items() if split},
            split_digests={"val": partial.get("val", "") + kept.val_digest} if kept and kept.val_digest else {},
            epochs=self.monitor.epochs,
            steps=trainer.global_step,
            best_step=kept.step if kept else None,
            training_seconds=round(self.monitor.elapsed, 1),
            images_per_second=self.monitor.images_per_second,
            initial_weights=module.initial_weights,
            device=describe_hardware(trainer),
        )
