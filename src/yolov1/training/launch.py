"""From a command line to a run.

Hydra only composes the config and names the folder. Training itself always starts from that folder, as
`resume=RUN` does, so the other ranks of DDP, the jobs of a sweep and a continued run all take one path.
"""

import difflib
import os
import sys
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

import yolov1
from yolov1.errors import UserError
from yolov1.process import collector_paused
from yolov1.training.ranks import is_first_process
from yolov1.training.run_folder import RunConfig, RunFolder
from yolov1.training.sweep import run_sweep_job

PACKAGE = Path(yolov1.__file__).parent
CONF = PACKAGE / "conf" if (PACKAGE / "conf").is_dir() else PACKAGE.parents[1] / "conf"  # in a wheel, or a checkout

# What may differ on the machine that continues a run.
MACHINE_KEYS = (
    *("data.root", "data.num_workers", "data.batch_size", "data.cache_gb"),
    *("checkpoint.every_n_epochs", "checkpoint.every_minutes"),
    *("trainer.accelerator", "trainer.devices", "trainer.num_nodes", "trainer.precision"),
)


def launch(arguments: list[str]) -> None:
    """`arguments` are the end of `sys.argv`: what follows `train.py` or `yolov1 train`."""
    if resumed := [item for item in arguments if item.startswith("resume=") and item != "resume=null"]:
        _resume(resumed[-1].removeprefix("resume="), [item for item in arguments if item != resumed[-1]])
    elif composed := _compose(arguments):
        _start(*composed, len(arguments))


def _start(content: dict[str, Any], folder: RunFolder, argument_count: int) -> None:
    if not is_first_process():
        _train(RunConfig.checked(content), folder)
        return
    try:
        config = RunConfig.checked(content)
    except UserError:
        folder.remove_if_empty()
        raise
    folder.create(config)
    # Lightning starts the other ranks with our own command line.
    sys.argv[len(sys.argv) - argument_count :] = [f"resume={folder.path}"]
    try:
        _train(config, folder)
    except UserError:
        if not folder.has_results():
            folder.discard()
        raise


def _train(config: RunConfig, folder: RunFolder, resumes: bool = False) -> None:
    with collector_paused():
        from yolov1.training.job import run_job  # torch takes seconds to import, so mistakes are caught before it

    run_job(config, folder, resumes)


def _resume(run: str, others: list[str]) -> None:
    path = Path(run.strip("'\"")).expanduser().absolute()
    folder = RunFolder(path.parent if path.is_file() else path)
    config = folder.read_config()
    if (summary := folder.read_summary()) and summary.status == "finished":
        print(f"{folder.path} has already finished, so nothing was changed. To train on from it, use model.weights=.")
        return
    changes = [item for item in others if item not in config.overrides and not item.startswith("hydra.run.dir=")]
    if refused := [item for item in changes if item.partition("=")[0] not in MACHINE_KEYS]:
        raise UserError(
            f"A resumed run keeps its settings: drop {refused[0]}.\nIt takes only {', '.join(MACHINE_KEYS)}."
        )
    content = config.model_dump()
    for section, values in _plain(OmegaConf.from_dotlist(changes)).items():
        content[section] |= values
    _train(RunConfig.checked(content), folder, resumes=folder.checkpoint.exists())


def _compose(arguments: list[str]) -> tuple[dict[str, Any], RunFolder] | None:
    """The single run that the arguments ask for. Otherwise Hydra has printed something, or run a sweep."""
    single = []

    @hydra.main(config_path=str(CONF), config_name="train", version_base="1.3")
    def task(composed: DictConfig) -> None:
        job = HydraConfig.get()
        folder = RunFolder(Path(job.runtime.output_dir))
        try:
            content = _plain(composed) | {"overrides": list(job.overrides.task)}
        except OmegaConfBaseException as error:
            folder.remove_if_empty()
            sys.exit(f"Error: {_explain_hydra(error)}")  # Hydra would put a line of its own before an exception
        if content.pop("resume") is not None:
            raise UserError("Give resume=RUN on the command line, by itself.")
        if job.mode == RunMode.MULTIRUN:
            run_sweep_job(content, folder, Path(job.sweep.dir).absolute())
        else:
            single.append((content, folder))

    if not is_first_process():
        # Hydra makes the run's folder, which is for rank 0 alone to do. Overrides have to stay next to each other.
        place = max((index + 1 for index, item in enumerate(arguments) if "=" in item), default=len(arguments))
        arguments = [*arguments[:place], "hydra.run.dir=.", *arguments[place:]]
    original, sys.argv = sys.argv, [sys.argv[0], *arguments]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # raise, so that we word the message
    try:
        task()
    except (HydraException, OmegaConfBaseException) as error:
        raise UserError(_explain_hydra(error)) from error
    finally:
        sys.argv = original
    return single[0] if single else None


def _plain(config: DictConfig) -> Any:
    return OmegaConf.to_container(config, resolve=True, throw_on_missing=True)


def _explain_hydra(error: Exception) -> str:
    if isinstance(error, MissingMandatoryValue):
        return f"{error.full_key} is needed: add {error.full_key}=..."
    if isinstance(error, MissingConfigException) and error.options:
        return f"There is no config {error.missing_cfg_file}. Choose from: {', '.join(error.options)}."
    cause = error.__cause__
    if isinstance(cause, OmegaConfBaseException) and isinstance(cause.parent_node, DictConfig) and cause.full_key:
        known = [str(key) for key in cause.parent_node]
        if cause.key not in known:
            close = difflib.get_close_matches(str(cause.key), known, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"There are: {', '.join(known)}."
            if cause.full_key.startswith("trainer."):
                hint += f" Other arguments of Lightning's Trainer need a plus: +{cause.full_key}=..."
            return f"{cause.full_key} is not a setting. {hint}"
    first_line = str(error).splitlines()[0].rstrip(".")
    if first_line.startswith("Ambiguous value"):
        return f"{first_line}. Add --multirun to sweep over the values, or write a list as [a,b]."
    return f"{first_line}. `yolov1 train --help` lists the choices and settings."
