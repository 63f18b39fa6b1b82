"""What a run tells the person who started it."""

import sys
from datetime import datetime, timedelta
from typing import Any

from lightning import Callback, LightningModule, Trainer
from tqdm import tqdm

from yolov1.structures import Split
from yolov1.training.hardware import describe_device
from yolov1.training.module import TrainingModule
from yolov1.training.monitor import Monitor
from yolov1.training.run_folder import RunConfig
from yolov1.training.schedule import Schedule

SECONDS_BEFORE_ESTIMATE = 5
LONG_RUN = timedelta(hours=8)


def say(text: str) -> None:
    tqdm.write(text)
    sys.stdout.flush()


def describe_split(split: Split) -> str:
    return f"{split.name}, {len(split.records):,} images"


def describe_hardware(trainer: Trainer) -> str:
    count = f"{trainer.world_size} x " if trainer.world_size > 1 else ""
    return f"{count}{describe_device(trainer.strategy.root_device)}, {trainer.precision}"


def describe_duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 1.5 * length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds:.0f} seconds"


class Console(Callback):
    """For rank 0: the recipe, the finishing time, a line for each epoch, and a progress bar on a terminal."""

    def __init__(
        self, config: RunConfig, module: TrainingModule, schedule: Schedule, monitor: Monitor, facts: dict[str, str]
    ) -> None:
        """`facts` are further lines for the recipe."""
        self.config, self.module, self.schedule, self.monitor, self.facts = config, module, schedule, monitor, facts
        self._has_estimated = False
        self._validated = ""
        self._bar: tqdm[Any] | None = None

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        say("\n".join(f"{name:<9}{text}" for name, text in (self._recipe(trainer) | self.facts).items()))
        if trainer.global_step:
            say(f"Resuming after step {trainer.global_step:,}, {self.schedule.progress:.0%} of the way.")

    def on_train_batch_end(self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        self._advance(f"epoch {trainer.current_epoch + 1}", batch_idx, trainer.num_training_batches, self._status())
        if not self._has_estimated and self.monitor.seconds > SECONDS_BEFORE_ESTIMATE:
            self._has_estimated = True
            say(self._estimate(trainer))

    def on_validation_batch_end(
        self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, batch_idx: int, dataloader_idx: int = 0
    ) -> None:
        self._advance("validating", batch_idx, trainer.num_val_batches[0])

    def on_test_batch_end(
        self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, batch_idx: int, dataloader_idx: int = 0
    ) -> None:
        self._advance("testing", batch_idx, trainer.num_test_batches[0])

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._validated = self.module.result.headline if self.module.result else ""

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._close_bar()
        say(f"epoch {trainer.current_epoch + 1:<4} {self._status()}  {self._validated}".rstrip())
        self._validated = ""

    def on_test_end(self, *args: Any) -> None:
        self._close_bar()

    def on_exception(self, *args: Any) -> None:
        self._close_bar()

    def _recipe(self, trainer: Trainer) -> dict[str, str]:
        model, optim, limits = self.config.model, self.config.optim, self.config.trainer
        plan, splits = self.module.data.plan, self.module.data.splits
        parameters = sum(parameter.numel() for parameter in self.module.network.parameters())
        grid = f", S={model.grid_size}, B={model.boxes_per_cell}" if model.loss.kind == "paper" else ""
        ends = [f"{limit:,} {unit}" for limit, unit in ((limits.epochs, "epochs"), (limits.steps, "steps")) if limit]
        ends += [describe_duration(limits.seconds)] if limits.seconds else []
        differs = "" if plan.per_step == optim.batch_size else f", the nearest to optim.batch_size={optim.batch_size}"
        return {
            "model": f"{model.backbone.name} backbone, {model.head.kind.replace('_', ' ')} head, {parameters:,} "
            f"parameters, {model.input_size} pixels{grid}, {len(splits.train.classes)} classes",
            **{name: describe_split(split) for name, split in splits._asdict().items() if split},
            "recipe": f"{optim.name}, peak rate {optim.lr:g}, {' or '.join(ends)}, seed {self.config.seed}",
            "batch": f"{plan.per_step} images a step ({plan.per_device} x {plan.devices} device(s) x "
            f"{plan.accumulate} accumulated){differs}",
            "device": describe_hardware(trainer),
        }

    def _status(self) -> str:
        latest, speed = self.monitor.latest, self.monitor.images_per_second
        parts = [f"loss {latest['loss']:.3f}  lr {latest['lr']:.1e}"] if latest else []
        return "  ".join([*parts, *([f"{speed:,.1f} img/s"] if speed else [])])

    def _estimate(self, trainer: Trainer) -> str:
        schedule = self.schedule
        images_left = (schedule.total_steps - schedule.step) * self.module.data.plan.per_step
        seconds = min(images_left * self.monitor.seconds / self.monitor.images, schedule.max_seconds - schedule.elapsed)
        left = timedelta(seconds=max(0, seconds))
        end = datetime.now() + left
        text = f"Expected to finish in {describe_duration(left.total_seconds())} ({end:%Y-%m-%d %H:%M}), plus scoring."
        if left > LONG_RUN and trainer.strategy.root_device.type == "cpu":
            text += "\nThis recipe is meant for a GPU. trainer.max_time=00:01:00:00 fits the schedule into an hour"
            text += "." if self.config.model.is_classifier else ", and model=mobile_yolo learns much more in one."
        return text

    def _advance(self, title: str, index: int, total: float, status: str = "") -> None:
        if self._bar is None or self._bar.desc != title:
            self._close_bar()
            disable = None if self.config.trainer.enable_progress_bar else True  # None: unless on a terminal
            self._bar = tqdm(desc=title, total=total, initial=index, leave=False, disable=disable, unit="batch")
            self._bar.desc = title
        self._bar.set_postfix_str(status, refresh=False)
        self._bar.update()

    def _close_bar(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar = None
