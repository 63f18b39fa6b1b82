"""From a config to Lightning's Trainer, with the user's callbacks and logger."""

import sys
from pathlib import Path
from typing import Any

from lightning import Callback, Trainer
from lightning.fabric.plugins.environments.slurm import SLURMEnvironment
from lightning.fabric.plugins.environments.torchelastic import TorchElasticEnvironment
from lightning.pytorch.callbacks import ProgressBar, Timer, TQDMProgressBar
from lightning.pytorch.loggers import Logger

from yolov1.config.schema import Config
from yolov1.core.errors import UserError
from yolov1.core.parts import TARGET, Part, instantiate
from yolov1.training import hardware
from yolov1.training.callbacks.validation import NEVER, ValidationSchedule
from yolov1.training.checkpoint_file import CheckpointFile
from yolov1.training.loggers.csv import CSVLogger
from yolov1.training.ranks import is_first_process

# Arguments of Lightning's Trainer that would undo what a run promises, and what to use in their place.
REPLACED_ARGUMENTS = {
    "gradient_clip_val": "optim.max_gradient_norm",
    "gradient_clip_algorithm": "optim.max_gradient_norm",
    "default_root_dir": "hydra.run.dir",
    "enable_checkpointing": "checkpoint.every_n_epochs",
    "logger": "logger=NAME",
    "callbacks": "callbacks=NAME",
    "overfit_batches": "experiment=overfit",
    "use_distributed_sampler": "trainer=ddp, which shards the data",
}


def build_loggers(config: Config, folder: Path) -> list[Logger]:
    """metrics.csv's logger, and then the config's if that is another."""
    name = config.name or folder.name
    logger = _make(config.logger, "logger", Logger, save_dir=str(folder), name=name, run_name=name, id=config.run_id)
    return [logger] if isinstance(logger, CSVLogger) else [CSVLogger(folder), logger]


def build_trainer(config: Config, folder: Path, loggers: list[Logger], own_callbacks: list[Callback]) -> Trainer:
    """`own_callbacks` come after the config's, so that they see a request to stop in the same step."""
    settings, extra = config.trainer, config.trainer.model_extra or {}
    if replaced := [key for key in extra if key in REPLACED_ARGUMENTS]:
        raise UserError(f"trainer.{replaced[0]} is not used here. Use {REPLACED_ARGUMENTS[replaced[0]]}.")
    device, is_spread = hardware.device_type(settings.accelerator), settings.check_val_every_n_epoch == "auto"
    if settings.sync_batchnorm and device != "cuda":
        raise UserError("trainer.sync_batchnorm needs GPUs: torch can't synchronise batch norm on a CPU.")

    callbacks = [_make(part, f"callbacks.{name}", Callback) for name, part in config.callbacks.items() if part]
    has_bar = any(isinstance(each, ProgressBar) for each in callbacks)
    if not has_bar and settings.enable_progress_bar and sys.stdout.isatty():
        callbacks.append(TQDMProgressBar())
    if settings.max_time:
        callbacks.append(Timer(settings.max_time))
    # Lightning's requeueing would save in the middle of a step, to a file of its own.
    under_srun = SLURMEnvironment.detect() and not TorchElasticEnvironment.detect()
    plugins = extra.get("plugins") or []
    trainer = instantiate(
        {
            TARGET: "lightning.Trainer",
            "num_sanity_val_steps": 0,
            "benchmark": not extra.get("deterministic"),
            "enable_model_summary": False,
            "enable_checkpointing": bool(own_callbacks),
            "default_root_dir": folder,
            "logger": loggers,
            **extra,
            "accelerator": device,
            "precision": hardware.best_precision(device) if settings.precision == "auto" else settings.precision,
            "max_epochs": settings.max_epochs or -1,
            "max_steps": settings.max_steps,
            "check_val_every_n_epoch": NEVER if is_spread else settings.check_val_every_n_epoch,
            "log_every_n_steps": settings.log_every_n_steps,
            "enable_progress_bar": any(isinstance(each, ProgressBar) for each in callbacks),
            "callbacks": [*callbacks, ValidationSchedule(is_spread), *own_callbacks],
            "plugins": [
                CheckpointFile(folder),
                *([SLURMEnvironment(auto_requeue=False)] if under_srun else []),
                *(plugins if isinstance(plugins, list) else [plugins]),
            ],
        },
        "trainer",
    )
    if trainer.limit_train_batches == 0:
        raise UserError("trainer.limit_train_batches=0 trains nothing. To score weights, use yolov1 eval.")
    if trainer.world_size == 1 and not is_first_process():
        raise UserError("Several processes were started for one device. Add trainer=ddp, and set trainer.devices.")
    return trainer


def _make(part: Part, key: str, kind: type, **offered: Any) -> Any:
    if not isinstance(made := instantiate(part, key, **offered), kind):
        raise UserError(f"{key}: {part[TARGET]} is not a Lightning {kind.__name__}.")
    return made
