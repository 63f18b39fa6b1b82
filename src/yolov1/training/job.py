"""One run from start to finish: check, fetch, train, score, and sum up."""

import logging
import shlex
import signal
import sys
import warnings
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import torch
from filelock import FileLock, Timeout
from lightning import Callback

from yolov1.errors import UserError, explain
from yolov1.models.tables import BACKBONES
from yolov1.process import keep_freed_memory
from yolov1.training import assemble
from yolov1.training.best_weights import KeepBestWeights
from yolov1.training.checkpoints import CheckpointFile, Checkpoints
from yolov1.training.console import Console, describe_hardware, describe_split, say
from yolov1.training.csv_logger import MetricsCsv
from yolov1.training.divergence import Diverged
from yolov1.training.module import Result
from yolov1.training.monitor import Monitor
from yolov1.training.pictures import Pictures
from yolov1.training.ranks import is_first_process
from yolov1.training.run_folder import RunConfig, RunFolder, Status, Summary
from yolov1.training.schedule import Schedule
from yolov1.training.settings import ImageNetSettings, WandbSettings
from yolov1.training.signals import Stopped, StopRequests
from yolov1.weights.file import read_tensors
from yolov1.weights.header import SHIPPED, read_header
from yolov1.weights.transfer import transfer_weights

if TYPE_CHECKING:
    from yolov1.training.wandb_run import WandbRun

LOCK_WAIT_SECONDS = 8  # the loader's workers outlive a killed run by up to 5

# Advice from Lightning that doesn't apply to how we use it.
NEEDLESS_WARNINGS = (
    ".*does not have many workers",
    ".*smaller than the logging interval",
    ".*resuming from a checkpoint that ended before the epoch ended",
    ".*Using `DistributedSampler` with the dataloaders",
    ".*LeafSpec",
    "Total length of `list` across ranks is zero",
    ".*in eval mode at the start of training",
)


def run_job(config: RunConfig, folder: RunFolder, resumes: bool) -> None:
    """Train in `folder`, from its checkpoint if it `resumes`."""
    keep_freed_memory()
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    logging.getLogger("timm").setLevel(logging.ERROR)  # it lists the classifier's weights that a backbone doesn't use
    for pattern in NEEDLESS_WARNINGS:
        warnings.filterwarnings("ignore", pattern)
    stops = StopRequests()
    with ExitStack() as stack:
        if is_first_process():
            try:
                stack.enter_context(FileLock(folder.lock, timeout=LOCK_WAIT_SECONDS))
            except Timeout:
                raise UserError(f"{folder.path} is being trained by another process. Stop that one first.") from None
        try:
            stops.listen(deferred=False)
            Job(config, folder, resumes, stops).run()
        except Stopped as stop:
            if is_first_process():
                program = f"python {sys.argv[0]}" if Path(sys.argv[0]).name == "train.py" else "yolov1 train"
                say(f"{stop} To continue: {program} {shlex.quote(f'resume={folder.path}')}")
            sys.exit(128 + stop.number)


class Job:
    """Rank 0 alone fetches, writes and speaks. DDP hands its initial weights to the others."""

    def __init__(self, config: RunConfig, folder: RunFolder, resumes: bool, stops: StopRequests) -> None:
        self.config, self.folder, self.is_first = config, folder, is_first_process()
        self.resumes = resumes

        # All that can be wrong with the settings shows here, before any download.
        self.data = assemble.build_data(config)
        network = assemble.build_network(config, self.data.source.classes)
        self.trainer = assemble.build_trainer(config, folder.path)
        starts = self.is_first and not self.resumes
        self.weights = assemble.starting_weights(config.model, network.spec.classes)
        loaded = transfer_weights(network, self.weights) if starts and self.weights else None
        if self.is_first:
            self.data.source.prepare()
            _ = self.data.splits  # a bad label ends the run before the other ranks have started
        if starts and config.model.backbone.pretrained and not loaded:
            assemble.load_pretrained_backbone(network, config.model)

        self.module = assemble.build_module(config, network, self.data)
        limits = config.trainer
        self.schedule = Schedule(
            config.optim.lr,
            config.optim.schedule,
            limits.epochs,
            limits.steps,
            limits.seconds,
            limits.check_val_every_n_epoch == "auto",
        )
        self.monitor = Monitor(self.schedule)
        self.pictures = Pictures(self.module, folder)
        self.wandb: WandbRun | None = None
        if self.resumes:
            # Lightning restores these too, but a run that was stopped while it was being scored never gets to `fit`.
            saved = CheckpointFile().load_checkpoint(folder.checkpoint)["callbacks"]
            for callback in (self.schedule, self.monitor):
                callback.load_state_dict(saved[callback.state_key])

        every = config.checkpoint
        self.trainer.callbacks += [  # type: ignore[attr-defined]
            self.schedule,
            self.monitor,
            KeepBestWeights(self.module, folder.weights, every.every_n_epochs),
            *(self._start_reporting(loaded) if self.is_first else []),
            Checkpoints(folder.checkpoint, every.every_n_epochs, every.every_minutes, stops),
        ]

    def run(self) -> None:
        try:
            if self.schedule.progress < 1:
                checkpoint = self.folder.checkpoint if self.resumes else None
                self.trainer.fit(self.module, datamodule=self.data, ckpt_path=checkpoint)
            self._conclude(self._score())
        except (Exception, Stopped) as error:
            self._abandon(error)
            raise

    def _start_reporting(self, loaded: str | None) -> list[Callback]:
        self.folder.summary.unlink(missing_ok=True)  # of the attempt before this one
        metrics = MetricsCsv(self.folder.metrics)
        metrics.rewind(self.schedule.step)
        self.trainer.loggers = [metrics]
        facts = {"weights": loaded or self._describe_initial_weights(), "folder": str(self.folder.path)}
        callbacks = [Console(self.config, self.module, self.schedule, self.monitor, facts), self.pictures]
        if isinstance(self.config.logger, WandbSettings):
            from yolov1.training.wandb_run import WandbRun

            self.wandb = WandbRun(self.config.logger, self.config, self.folder, self.module)
            self.trainer.loggers.append(self.wandb.logger)
            callbacks.append(self.wandb)
        return callbacks

    def _describe_initial_weights(self) -> str:
        model = self.config.model
        if self.resumes:
            return f"from {self.folder.checkpoint.name}"
        if model.backbone.pretrained:
            return f"the backbone has timm's pretrained {model.backbone.name}; the rest is random"
        if self.config.data.name != "voc":
            return "random"
        if model.backbone.name not in BACKBONES:
            return "random, which scores far lower than model.backbone.pretrained=true"
        return (
            "random, which scores far lower than the paper's pretrained start. Train with data=imagenet and pass "
            "that run as model.weights=RUN, or use model/backbone=resnet18"
        )

    def _score(self) -> Result | None:
        """The test split's one and only look at this run."""
        if self.is_first:
            self.module.scored_network.load_state_dict(read_tensors(self.folder.weights))
        if self.data.splits.test is None:
            return None
        self.trainer.test(self.module, datamodule=self.data, verbose=False)  # which shares rank 0's weights
        return self.module.result

    def _conclude(self, tested: Result | None) -> None:
        if not self.is_first:
            return
        self.pictures.draw()
        summary = self._summary("finished", tested=tested)
        if tested:
            # By the schedule's count: the Trainer has none if the run resumed after its last step.
            for logger in self.trainer.loggers:
                logger.log_metrics({"epoch": self.schedule.epochs, **tested.metrics}, self.schedule.step)
        if self.wandb:
            self.wandb.finish(summary, tested.scores if tested else None)
        self.folder.write_summary(summary)
        if (best := summary.scores.get(self.module.ranked_by)) is not None:
            protocol = f" ({summary.protocol})" if summary.protocol else ""
            say(
                f"Kept the weights of step {summary.best_step:,}: "
                f"{self.module.ranked_by} {100 * best:.1f} on {summary.splits['val']}{protocol}"
            )
        if tested:
            say(f"\n{tested.scores.report() if tested.scores else tested.headline}\n")
        say(f"Weights: {self.folder.weights}\nPicture: {self.folder.path / 'predictions.jpg'}")

    def _abandon(self, error: BaseException) -> None:
        on_all_ranks = isinstance(error, Diverged) or (isinstance(error, Stopped) and error.on_all_ranks)
        if self.is_first:
            stopped = isinstance(error, Stopped)
            summary = self._summary("interrupted" if stopped else "failed", str(error) if stopped else explain(error))
            with suppress(UserError):  # the disk may be what failed
                self.folder.write_summary(summary)
            if self.wandb:
                self.wandb.finish(summary)
        if not on_all_ranks and (launcher := self.trainer.strategy.launcher):
            with suppress(AttributeError):  # a rank that has started no others
                launcher.kill(signal.SIGKILL)  # else each would print its own traceback about losing us
        if on_all_ranks and torch.distributed.is_initialized():
            torch.distributed.barrier()  # launchers kill rank 0 as soon as another rank exits
            if not self.is_first and isinstance(error, Diverged):
                sys.exit(1)

    def _summary(self, status: Status, error: str | None = None, tested: Result | None = None) -> Summary:
        model, data = self.config.model, self.config.data
        kept = read_header(self.folder.weights) if self.folder.weights.exists() else None
        scores = (kept.scores if kept else {}) | (tested.metrics if tested else {})
        pretrained = f"timm:{model.backbone.name}" if model.backbone.pretrained else "random"
        return Summary(
            status=status,
            error=error,
            val_map=scores.get("val_map"),
            test_map=scores.get("test_map"),
            protocol=None if isinstance(data, ImageNetSettings) else data.protocol,
            scores=scores,
            test_ap=tested.scores.ap if tested and tested.scores else {},
            splits={name: describe_split(split) for name, split in self.data.splits._asdict().items() if split},
            epochs=self.schedule.epochs,
            steps=self.schedule.step,
            best_step=kept.step if kept else None,
            training_seconds=round(self.schedule.elapsed, 1),
            images_per_second=self.monitor.images_per_second,
            initial_weights="shipped" if self.weights == SHIPPED else str(self.weights or pretrained),
            device=describe_hardware(self.trainer),
        )
