"""One run from start to finish: check, download, train, test and sum up."""

import logging
import re
import signal
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from pathlib import Path

import torch
from filelock import FileLock, Timeout
from lightning import Callback, Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.loggers import Logger, WandbLogger
from torch.multiprocessing.spawn import ProcessRaisedException

from yolov1.config.building import build
from yolov1.config.composing import named
from yolov1.config.schema import Config
from yolov1.config.trainer import build_loggers, build_trainer
from yolov1.core.errors import UserError, explain, one_line
from yolov1.core.process import stop_calls_home
from yolov1.core.trust import modules_to_trust
from yolov1.data.fingerprints import unpack
from yolov1.runs.checkpoints import Checkpoints, refuse_changed_classes
from yolov1.runs.console import Console, say_how_to_resume
from yolov1.runs.folder import RunFolder, Summary
from yolov1.runs.signals import Stopped, StopRequests
from yolov1.runs.summarising import Summarise
from yolov1.training.callbacks.best_weights import KeepBestWeights
from yolov1.training.callbacks.monitor import Monitor
from yolov1.training.callbacks.pictures import Pictures
from yolov1.training.checkpoint_file import CheckpointFile
from yolov1.training.divergence import Diverged
from yolov1.training.hardware import is_out_of_memory
from yolov1.training.loader import stop_workers
from yolov1.training.ranks import is_first_process
from yolov1.weights.file import read_tensors
from yolov1.weights.header import read_header

LOCK_WAIT_SECONDS = 8  # the loader's workers outlive a killed run by up to 5

# Lightning's notes on what our own lines say better, and its advice that doesn't apply to how we use it.
NEEDLESS_LOGGERS = (
    *("lightning.pytorch.utilities.rank_zero", "lightning.pytorch.accelerators.cuda"),
    *("lightning.fabric.utilities.rank_zero", "lightning.fabric.utilities.distributed"),
    *("lightning.pytorch.trainer.connectors", "lightning.pytorch.strategies"),
)
NEEDLESS_WARNINGS = (
    ".*does not have many workers",
    ".*smaller than the logging interval",
    ".*resuming from a checkpoint that ended before the epoch ended",
    ".*Using `DistributedSampler` with the dataloaders",
    ".*LeafSpec",
    ".*callbacks used to create the checkpoint need to be provided",
    "Total length of `list` across ranks is zero",
    ".*in eval mode at the start of training",
)


def train(config: Config, resume: bool = False) -> Summary:
    """Do all that `python train.py` does, in `config.run_dir` or a new folder. `resume` continues the run there."""
    _quieten_libraries()
    with _run_folder(config, resume) as (config, folder), StopRequests() as stops:
        checkpoint = folder.checkpoint if resume and folder.checkpoint.exists() else None
        loggers = build_loggers(config, folder.path)
        trainer = build_trainer(config, folder.path, loggers, _callbacks(config, folder, loggers, stops))
        module, datamodule = build(config, loads_weights=is_first_process() and not checkpoint)
        if is_first_process():  # DDP hands its weights to the others, which start only once the data is known good
            refuse_changed_classes(folder, datamodule.spec.classes)
            if folder.weights.exists():
                datamodule.seen = unpack(read_header(folder.weights).trained_on)
            if checkpoint and datamodule.features:  # whose files go by the backbone's weights
                module.load_state_dict(CheckpointFile().load_checkpoint(checkpoint)["state_dict"])
            datamodule.trainer = trainer
            datamodule.prepare_data()
            datamodule.setup()
        with _ending_all_ranks(trainer, folder):
            trainer.fit(module, datamodule=datamodule, ckpt_path=checkpoint)
            if datamodule.splits.test and trainer.limit_test_batches:  # its one and only look at this run
                if is_first_process():
                    module.network.load_state_dict(read_tensors(folder.weights))
                trainer.test(module, datamodule=datamodule, verbose=False)
        return (is_first_process() and folder.read_summary()) or Summary(status="finished")


def _callbacks(config: Config, folder: RunFolder, loggers: list[Logger], stops: StopRequests) -> list[Callback]:
    every, trust, monitor, pictures = (
        config.checkpoint,
        modules_to_trust(config.parts),
        Monitor(),
        Pictures(folder.path),
    )
    reports: list[Callback] = []
    if isinstance(loggers[-1], WandbLogger):
        from yolov1.training.loggers.wandb import WandbReport  # W&B is slow to import

        reports.append(WandbReport(loggers[-1]))
    return [
        monitor,
        KeepBestWeights(folder.weights, every.every_n_epochs, trust),
        pictures,
        *reports,
        Summarise(config, folder, monitor, pictures),
        Console(config, folder, monitor, trust),
        Checkpoints(folder.checkpoint, every.every_n_epochs, every.every_minutes, stops),
    ]


@contextmanager
def _run_folder(config: Config, resume: bool) -> Iterator[tuple[Config, RunFolder]]:
    """Create and lock the folder on rank 0. A new run that is refused before it has results leaves nothing behind."""
    now = f"{datetime.now():%Y-%m-%d_%H-%M-%S_%f}"
    folder = RunFolder((config.run_dir or Path("logs/runs", named(config.name, now))).absolute())
    is_new = is_first_process() and not resume
    config = folder.create(config) if is_new else config.model_copy(update={"run_id": config.run_id or "none"})
    with ExitStack() as stack:
        if is_first_process():
            try:
                stack.enter_context(FileLock(folder.lock, timeout=LOCK_WAIT_SECONDS))
            except Timeout:
                raise UserError(f"{folder.path} is being trained by another process. Stop that one first.") from None
        try:
            yield config, folder
        except Stopped as stop:
            if is_first_process():
                say_how_to_resume(stop, folder, modules_to_trust(config.parts))
            sys.exit(128 + stop.number)
        except UserError as error:
            if is_new and not folder.has_results():
                folder.discard()
            elif is_first_process() and not folder.has_results():  # a sweep's job
                folder.write_summary(Summary(status="failed", error=explain(error)))
            raise


@contextmanager
def _ending_all_ranks(trainer: Trainer, folder: RunFolder) -> Iterator[None]:
    """End the W&B run, and after a failure the other ranks, with one message between them."""
    try:
        yield
    except BaseException as error:
        stop_workers()
        _finish_wandb(trainer, folder, has_failed=True)
        on_all_ranks = isinstance(error, Diverged) or (isinstance(error, Stopped) and error.on_all_ranks)
        if not on_all_ranks and (launcher := trainer.strategy.launcher):
            with suppress(AttributeError):  # a rank that has started no others
                launcher.kill(signal.SIGKILL)  # else each would print its own traceback about losing us
        if on_all_ranks and torch.distributed.is_initialized():
            torch.distributed.barrier()  # launchers kill rank 0 as soon as another rank exits
            if not is_first_process() and isinstance(error, Diverged):
                sys.exit(1)
        if is_out_of_memory(error):
            remedy = "Lower data.batch_size (a step keeps its number of images), data.cache_gb or model.input_size."
            raise UserError(f"Training ran out of memory. {remedy}") from error
        is_spawned = isinstance(error, ProcessRaisedException)  # which holds a rank's traceback
        if is_spawned and (ours := re.search(r"\.(?:UserError|Diverged): (.*)", str(error), re.DOTALL)):
            raise UserError(ours[1].strip()) from error
        if _is_lightnings_refusal(error):
            raise UserError(f"Lightning refuses a setting: {one_line(error):.400}") from error
        raise
    _finish_wandb(trainer, folder, has_failed=False)


def _is_lightnings_refusal(error: BaseException) -> bool:
    """Lightning checks some settings only once the data or a score is there."""
    last = traceback.extract_tb(error.__traceback__)[-1]
    is_a_refusal = type(error) in (MisconfigurationException, ValueError, RuntimeError)
    return is_a_refusal and "lightning" in Path(last.filename).parts and (last.line or "").startswith("raise ")


def _finish_wandb(trainer: Trainer, folder: RunFolder, has_failed: bool) -> None:
    if is_first_process() and isinstance(logger := trainer.loggers[-1], WandbLogger):
        from yolov1.training.loggers.wandb import finish_run

        summary = folder.read_summary() or Summary(status="failed")
        facts = {"status": summary.status, "protocol": summary.protocol, **summary.scores}
        finish_run(logger, facts, None if has_failed else folder.weights)


def _quieten_libraries() -> None:
    stop_calls_home()
    for name in NEEDLESS_LOGGERS:
        logging.getLogger(name).setLevel(logging.WARNING)
    logging.getLogger("timm").setLevel(logging.ERROR)  # it lists the classifier's weights that a backbone doesn't use
    for pattern in NEEDLESS_WARNINGS:
        warnings.filterwarnings("ignore", pattern)
