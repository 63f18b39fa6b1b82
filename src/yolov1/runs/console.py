"""What a run tells the person who started it."""

import math
import shlex
import sys
from datetime import datetime, timedelta
from typing import Any

from lightning import Callback, Trainer
from tqdm import tqdm

from yolov1.config.schema import Config
from yolov1.core.parts import TARGET, name_of
from yolov1.data.statistics import describe_small_objects
from yolov1.runs.folder import RunFolder, program
from yolov1.runs.signals import Stopped
from yolov1.training.callbacks.monitor import Monitor
from yolov1.training.hardware import describe_hardware
from yolov1.training.progress import timer_of

SECONDS_BEFORE_ESTIMATE = 5
LONG_RUN = timedelta(hours=8)
SUSPECT_RISE = 10  # of the last loss over the first
AUTHORS_BACKBONES = {
    "yolo": "extraction.cfg extraction.conv.weights",
    "fast_yolo": "yolov1-tiny.cfg darknet.conv.weights",
}


def say(text: str) -> None:
    tqdm.write(text)
    sys.stdout.flush()


def say_how_to_resume(stop: Stopped, folder: RunFolder, trust: list[str]) -> None:
    trusted = [f"trust=[{','.join(trust)}]"] if trust else []
    say(f"{stop} To continue: {program()} {shlex.join([f'resume={folder.path}', *trusted])}")


def describe_duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 1.5 * length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds:.0f} seconds"


class Console(Callback):
    """Prints the recipe, the finishing time, a line for each epoch, the result and the next command, on rank 0."""

    def __init__(self, config: Config, folder: RunFolder, monitor: Monitor, trust: list[str]) -> None:
        self.config, self.folder, self.monitor, self.trust = config, folder, monitor, trust
        self._has_estimated, self._validated = False, ""

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        if trainer.is_global_zero:
            say("\n".join(f"{name:<9}{text}" for name, text in self._recipe(trainer, pl_module).items() if text))
            if trainer.global_step:
                say(f"Resuming after step {trainer.global_step:,}.")

    def on_train_batch_end(self, trainer: Trainer, *args: Any) -> None:
        if trainer.is_global_zero and not self._has_estimated and self.monitor.seconds > SECONDS_BEFORE_ESTIMATE:
            self._has_estimated = True
            say(self._estimate(trainer))

    def on_validation_end(self, trainer: Trainer, pl_module: Any) -> None:
        self._validated = pl_module.result.headline if pl_module.result else ""

    def on_train_epoch_end(self, trainer: Trainer, pl_module: Any) -> None:
        latest, speed = self.monitor.latest, self.monitor.images_per_second
        losses = latest and f"loss {latest['loss']:.3f}  lr {latest['lr']:.1e}"
        parts = [f"epoch {trainer.current_epoch + 1:<3}", losses, speed and f"{speed:,.1f} img/s", self._validated]
        if trainer.is_global_zero:
            say("  ".join(str(part) for part in parts if part))
        self._validated = ""

    def on_fit_end(self, trainer: Any, pl_module: Any) -> None:
        if not (trainer.is_global_zero and (summary := self.folder.read_summary())):
            return
        for reason in filter(None, (each.stopping_reason_message for each in trainer.early_stopping_callbacks)):
            say(f"Stopped early. {reason}")
        first, last = self.monitor.first_loss or math.inf, self.monitor.latest.get("loss", 0)
        if last > SUSPECT_RISE * max(1, first):
            say(f"Warning: the loss has exploded from {first:.3g} to {last:.3g}. Lower optim.lr.")
        if (best := summary.val_score) is not None:
            protocol = f" ({summary.protocol})" if summary.protocol else ""
            score = f"{pl_module.monitor} {100 * best:.1f} on {summary.splits['val']}{protocol}"
            say(f"Kept the weights of step {summary.best_step:,}: {score}")
        if summary.status == "finished":
            self._say_next()

    def on_test_end(self, trainer: Trainer, pl_module: Any) -> None:
        if trainer.is_global_zero:
            say(f"\n{pl_module.result.scores.report() if pl_module.result.scores else pl_module.result.headline}\n")
            self._say_next()

    def _say_next(self) -> None:
        say(f"Weights: {self.folder.weights}\nPicture: {self.folder.path / 'predictions.jpg'}")
        run = shlex.join([str(self.folder.path), *(word for name in self.trust for word in ("--trust", name))])
        if self.config.model.is_classifier:
            say(f"Next:    {program()} model=MODEL {shlex.quote(f'model.weights={self.folder.path}')}")
        else:
            say(f"Next:    yolov1 eval --weights {run} --report report\n         yolov1 predict PHOTO --weights {run}")

    def _recipe(self, trainer: Any, module: Any) -> dict[str, str]:
        model, optim, data = self.config.model, self.config.optim, trainer.datamodule
        plan, timer = data.plan, timer_of(trainer)
        parameters = sum(parameter.numel() for parameter in module.network.parameters())
        has_grid = getattr(module.network.head, "coding", "grid") == "grid"
        grid = f", S={model.grid_size}, B={model.boxes_per_cell}" if has_grid else ""
        limits = (trainer.max_epochs, "epochs"), (trainer.max_steps, "steps")
        ends = [f"{limit:,} {unit}" for limit, unit in limits if limit > 0]
        ends += [describe_duration(timer.time_elapsed() + (timer.time_remaining() or 0))] if timer else []
        differs = "" if plan.per_step == optim.batch_size else f", the nearest to optim.batch_size={optim.batch_size}"
        small = (
            ""
            if model.is_classifier
            else describe_small_objects(data.splits.train.records, model.input_size, self.config.augment.min_box_side)
        )
        return {
            "model": f"{name_of(model.backbone)} backbone, {name_of(model.head)}, {parameters:,} parameters, "
            f"{model.input_size} pixels{grid}, {len(data.spec.classes)} classes",
            **{name: str(split) for name, split in data.splits._asdict().items() if split},
            "small": small,
            "augment": data.training.description,
            "recipe": f"{name_of(optim.optimizer)}, rate {optim.lr:g}, {' or '.join(ends)}, seed {self.config.seed}",
            "batch": f"{plan.per_step} images a step ({plan.per_device} x {plan.devices} device(s) x "
            f"{plan.accumulate} accumulated){differs}",
            "device": describe_hardware(trainer),
            "weights": f"from {self.folder.checkpoint.name}"
            if trainer.global_step
            else module.loaded or self._random(),
            "folder": str(self.folder.path),
        }

    def _random(self) -> str:
        if self.config.data.source[TARGET] != "yolov1.data.VOC":
            return "random"
        if "pretrained" in self.config.model.backbone:
            return "random, which scores far lower than model.backbone.pretrained=true"
        advice = "random, which scores far lower than the paper's pretrained start. "
        if files := AUTHORS_BACKBONES.get(name_of(self.config.model.backbone)):
            advice += f"With the authors' files, run\n{'':9}yolov1 import {files} --out backbone.safetensors\n{'':9}"
            advice += "and add model.weights=backbone.safetensors. "
        return f"{advice}A run with data=imagenet can be model.weights too."

    def _estimate(self, trainer: Any) -> str:
        images_left = (trainer.estimated_stepping_batches - trainer.global_step) * trainer.datamodule.plan.per_step
        seconds = images_left * self.monitor.seconds / self.monitor.images
        left = timedelta(
            seconds=max(0, min(seconds, timer.time_remaining() or 0) if (timer := timer_of(trainer)) else seconds)
        )
        end = datetime.now() + left
        text = f"Expected to finish in {describe_duration(left.total_seconds())} ({end:%Y-%m-%d %H:%M}), plus scoring."
        if left > LONG_RUN and trainer.strategy.root_device.type == "cpu":
            text += "\nThis recipe is meant for a GPU. trainer.max_time=00:01:00:00 fits the schedule into an hour"
            for_a_cpu = "experiment=dino_quick, or paper_method with the paper's loss, learns much more in one"
            text += "." if self.config.model.is_classifier else f", and {for_a_cpu}."
        return text
