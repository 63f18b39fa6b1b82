"""From `train.py`'s command line to a run, a resumed run or a sweep."""

import argparse
import os
import shlex
import sys
import warnings
from pathlib import Path
from typing import Any

import yaml

# `hydra.main` is these two, but reads sys.argv, which Lightning needs unchanged to start the other ranks.
from hydra._internal.utils import _run_hydra, get_args_parser
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from yolov1.config import composing, stored
from yolov1.config.overrides import take, take_trust, value_of
from yolov1.config.schema import Config
from yolov1.core.errors import UserError
from yolov1.core.process import collector_paused
from yolov1.runs.folder import RunFolder, program
from yolov1.runs.sweep import run_sweep_job
from yolov1.training.ranks import is_first_process

# What may differ on the machine that continues a run.
MACHINE_KEYS = (
    *("data.root", "data.num_workers", "data.batch_size", "data.cache_gb", "data.feature_cache_gb"),
    *("checkpoint.every_n_epochs", "checkpoint.every_minutes"),
    *("trainer.accelerator", "trainer.devices", "trainer.num_nodes", "trainer.precision"),
)


def launch(arguments: list[str]) -> None:
    """`arguments` are what follows `train.py` or `yolov1 train`."""
    options = get_args_parser().parse_intermixed_args(arguments)
    run = take(options.overrides, "resume")
    if config := _config_to_resume(Path(run), options.overrides) if run else _compose(options):
        with collector_paused():
            from yolov1.runs.training import train  # torch takes seconds to import, so mistakes are caught before it
        train(config, resume=bool(run))


def _config_to_resume(run: Path, overrides: list[str]) -> Config | None:
    """The run's own config, with the changes that another machine needs. None if it has finished."""
    run = run.expanduser().absolute()
    folder, trust = RunFolder(run.parent if run.is_file() else run), take_trust(overrides)
    config = stored.read_config(folder.path)
    if (summary := folder.read_summary()) and summary.status == "finished":
        print(
            f"{folder.path} has already finished, so nothing was changed.\n"
            f"To train on from it: {program()} model=from_weights {shlex.quote(f'model.weights={folder.path}')}"
        )
        return None
    changes = [item for item in overrides if item not in config.overrides and not item.startswith("hydra.run.dir=")]
    if refused := [item for item in changes if item.partition("=")[0] not in MACHINE_KEYS]:
        raise UserError(
            f"A resumed run keeps its settings: drop {refused[0]}.\nIt takes only {', '.join(MACHINE_KEYS)}."
        )
    content: dict[str, Any] = stored.read_trusted_config(folder.path, trust).model_dump() | {"run_dir": folder.path}
    for key in (item.partition("=")[0] for item in changes):
        (section, name), text = key.split("."), value_of(changes, key)
        content[section][name] = text if key == "data.root" else yaml.safe_load(text or "")
    return Config.checked(content)


def _compose(options: argparse.Namespace) -> Config | None:
    """The single run that the options ask for. Otherwise Hydra has printed something, or run a sweep."""
    if stored_config := _stored_config_among(options):
        options.overrides.append(f"repeat={stored_config}")
        options.config_path = options.config_name = None
    is_a_search = value_of(options.overrides, "hparams_search") not in (None, "null")
    if is_a_search and not (options.run or options.cfg or options.info or options.shell_completion):
        options.multirun = True  # Hydra takes the mode from no config group
    options.overrides, trust = composing.prepare_overrides(options.overrides, options.multirun)
    if not is_first_process():
        options.overrides.append("hydra.run.dir=.")  # Hydra makes the run's folder, which only rank 0 may do
    single = []

    def task(composed: DictConfig) -> float | None:
        job = HydraConfig.get()
        folder = RunFolder(Path(job.runtime.output_dir))
        origin = {"overrides": OmegaConf.to_container(job.overrides.task), "run_dir": folder.path}
        try:
            with composing.explaining_hydra():
                content = composing.resolved(composed) | origin
            if job.mode == RunMode.MULTIRUN:
                return run_sweep_job(content, trust, Path(job.sweep.dir).absolute())
            single.append(composing.checked(content, trust))
        except UserError as error:
            folder.remove_if_empty()
            sys.exit(f"Error: {error}")  # Hydra would put a line of its own before an exception
        return None

    os.environ["HYDRA_FULL_ERROR"] = "1"  # raise, so that we word the message
    # Hydra's own targets, such as its callbacks, come from the user's files. A stored run sets none.
    warnings.filterwarnings("ignore", r"(?s).*execution[_ ]whitelist", UserWarning)
    with composing.explaining_hydra():
        _run_hydra(options, get_args_parser(), task, str(composing.CONF), "train")
    return single[0] if single else None


def _stored_config_among(options: argparse.Namespace) -> Path | None:
    """The run's config.yaml that Hydra's --config-name points at. It is data, so Hydra must not load it itself."""
    for folder in filter(None, (options.config_path, options.config_dir)) if options.config_name else ():
        file = Path(folder, options.config_name).with_suffix(".yaml")
        if file.is_file() and (RunFolder(file.parent).has_results() or "run_id" in (stored.read_yaml(file) or ())):
            options.config_dir = None if folder == options.config_dir else options.config_dir
            return file
    return None
