"""From overrides to a checked config, through Hydra."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from yolov1.config import stored
from yolov1.config.overrides import quoted, take, take_trust, value_of
from yolov1.config.schema import Config
from yolov1.core.errors import UserError
from yolov1.core.parts import TARGET, Part, did_you_mean
from yolov1.core.spec import BASELINE_HEADS
from yolov1.weights import header
from yolov1.weights.header import find_weights, read_header, read_trusted_header

PACKAGE = Path(__file__).parents[1]
CONF = PACKAGE / "conf" if (PACKAGE / "conf").is_dir() else PACKAGE.parents[1] / "conf"  # in a wheel, or a checkout
SWITCHED_OFF = {"logger=null": "logger=csv", "callbacks=null": "callbacks=none"}  # Hydra has no null for a group


def named(name: object, suffix: object) -> str:
    """A folder's name: the run's `name`, if it has one, before a time or a job's number."""
    return str(suffix) if name is None else re.sub(r"[^\w.=+-]+", "-", str(name)).lstrip(".-")[:100] + f"_{suffix}"


OmegaConf.register_resolver("named", named, replace=True)


def load_config(*overrides: str, config_dir: str | Path | None = None) -> Config:
    """Compose and check the config that these overrides give to `train.py`. `config_dir` is its --config-dir."""
    for_hydra, trust = prepare_overrides(list(overrides))
    if config_dir:
        for_hydra.append(f"hydra.searchpath=['file://{Path(config_dir).absolute()}']")
    with explaining_hydra(), initialize_config_dir(str(CONF)):
        content = resolved(compose("train", for_hydra))
    return checked(content | {"overrides": overrides, "run_dir": value_of(for_hydra, "hydra.run.dir")}, trust)


def prepare_overrides(overrides: list[str], is_sweep: bool = False) -> tuple[list[str], list[str]]:
    """The overrides as Hydra takes them, with any stored run that they name made an option, and the trusted modules."""
    trust, run = take_trust(overrides), take(overrides, "repeat")
    overrides = [SWITCHED_OFF.get(item, item) for item in overrides]
    if (value_of(overrides, "logger") or "").startswith("["):
        raise UserError("A run has one logger beside metrics.csv. Choose one, as in logger=wandb.")
    has_experiment = any(value_of(overrides, group) for group in ("experiment", "ablation"))
    if run and has_experiment:
        raise UserError("repeat= and an experiment would each set everything. Give one, and change it key by key.")
    if run and is_sweep and "," in run and not Path(run).exists():
        raise UserError("repeat= takes one run. Start a sweep for each.")
    if not run and not has_experiment and "model=from_weights" in overrides:
        run = _recipe_for_weights(overrides, is_sweep)
    first = []
    if run:
        keeps_length = value_of(overrides, "trainer") in (None, "cpu", "ddp")
        first = [stored.offer_to_hydra(stored.read_trusted_config(Path(run).expanduser(), trust), keeps_length)]
    return [*first, *(quoted(item, is_sweep) for item in overrides)], trust


def _recipe_for_weights(overrides: list[str], is_sweep: bool) -> str | None:
    """The run whose settings go with `model=from_weights`. For a lone file, its head's recipe joins the overrides."""
    weights = Path(value_of(overrides, "model.weights") or "").expanduser()
    if weights.name and weights.exists():
        spec, file = read_header(weights).spec, find_weights(weights)
        is_in_a_run = file.name == header.NAME_IN_RUN and file.with_name(stored.NAME_IN_RUN).exists()
        if is_in_a_run and not spec.is_classifier:
            overrides.remove("model=from_weights")
            return str(file.parent)
        if _fitting_loss(spec.head):  # the paper's recipe isn't for such a head
            ours = {"optim": "fine_tune", "augment": "ours"}
            overrides[:0] = [f"{key}={name}" for key, name in ours.items() if not value_of(overrides, key)]
    elif is_sweep and "," in str(weights) and not (value_of(overrides, "optim") and value_of(overrides, "data")):
        raise UserError("A sweep over model.weights has one recipe for all of them. Name it with optim= and data=.")
    return None


def resolved(composed: DictConfig) -> Any:
    return OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)


def checked(content: dict[str, Any], trust: list[str]) -> Config:
    """Check what Hydra composed. What `model=from_weights` leaves open comes from the weights file."""
    for key in ("resume", "repeat", "trust"):
        if content.pop(key, None):
            raise UserError(f"Give {key}= on the command line, not in a config file.")
    model = content.get("model", {})
    if "backbone" not in model and model.get("weights"):
        saved = read_trusted_header(Path(str(model["weights"])).expanduser(), trust).spec
        if saved.is_classifier and "head" not in model:
            raise UserError("model.weights has only a backbone. Add model/neck=convolutions model/head=fully_connected")
        chosen = {key: value for key, value in model.items() if value is not None}
        model = content["model"] = saved.model_dump(exclude={"classes", "task"}) | chosen
        if (loss := _fitting_loss(model["head"])) and model["loss"][TARGET] == "yolov1.models.YOLOv1Loss":
            model["loss"] = {TARGET: loss}
    return Config.checked(content)


def _fitting_loss(head: Part) -> str | None:
    """Our loss for a head of ours that doesn't give the paper's grid."""
    losses = dict.fromkeys(BASELINE_HEADS, "yolov1.models.BaselineLoss")
    losses |= {f"yolov1.models.{kind}Head": f"yolov1.models.{kind}Loss" for kind in ("Dense", "Softmax")}
    return losses.get(head[TARGET])


@contextmanager
def explaining_hydra() -> Iterator[None]:
    """Turn Hydra's errors into ours, which name the key and the remedy."""
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        raise UserError(_explain(error)) from error


def _explain(error: Exception) -> str:
    if isinstance(error, MissingMandatoryValue):
        return f"{error.full_key} is needed: add {error.full_key}=..."
    if isinstance(error, MissingConfigException) and error.options:
        return f"There is no config {error.missing_cfg_file}. Choose from: {', '.join(error.options)}."
    cause = error.__cause__
    if isinstance(cause, OmegaConfBaseException) and isinstance(cause.parent_node, DictConfig) and cause.full_key:
        known = [str(key) for key in cause.parent_node]
        if cause.key not in known:
            hint = did_you_mean(str(cause.key), known) or f"There are: {', '.join(known)}."
            if cause.full_key.startswith("trainer.") or TARGET in known or cause.full_key.startswith("callbacks."):
                hint += f" An argument that the YAML file doesn't list needs a plus: +{cause.full_key}=..."
            return f"{cause.full_key} is not a setting. {hint}"
    first_line = str(error).splitlines()[0].rstrip(".")
    if first_line.startswith("Ambiguous value"):
        return f"{first_line}. Add --multirun to sweep over the values, or write a list as [a,b]."
    return f"{first_line}. `yolov1 train --help` lists the choices and settings."
