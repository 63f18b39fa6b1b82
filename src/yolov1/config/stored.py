"""Reading a run's config.yaml, and offering it to Hydra so that a new run can repeat it."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import yaml

from yolov1.config.schema import Config
from yolov1.core.errors import UserError, one_line
from yolov1.core.files import read_text
from yolov1.core.migration import migrate_config, up_to_date
from yolov1.core.trust import check_trust

NAME_IN_RUN = "config.yaml"
OPTION = "stored"  # the name that the run's settings have in each of Hydra's groups
SUBGROUPS = ("model/backbone", "model/neck", "model/head", "model/loss", "optim/optimizer", "optim/scheduler")
GROUPS = ("model", "optim", "data", "augment", "trainer", "callbacks", "logger")
HARDWARE_KEYS = ("accelerator", "devices", "num_nodes", "strategy", "precision", "sync_batchnorm")


def read_yaml(path: Path) -> Any:
    try:
        return yaml.safe_load(read_text(path))
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{path} is not plain YAML: {one_line(error):.200}") from error


def read_config(run: Path) -> Config:
    """A run's config as data. To make its parts, use `read_trusted_config`."""
    if not (file := run if run.suffix == ".yaml" and run.is_file() else run / NAME_IN_RUN).is_file():
        raise UserError(f"{run} is not a run folder: it has no {NAME_IN_RUN}.")
    return Config.checked(up_to_date(file, read_yaml(file), migrate_config), file)


def read_trusted_config(run: Path, trust: Collection[str]) -> Config:
    config = read_config(run)
    check_trust(config.parts, trust, run if run.is_file() else run / NAME_IN_RUN)
    return config


def offer_to_hydra(config: Config, keeps_length: bool) -> str:
    """Make the stored settings an option in each group, and return the override that picks them all.

    The command line can then change a key, or choose another option for a group, as in any run. With `keeps_length`,
    such an option changes only the hardware among the trainer's settings.
    """
    from hydra.core.config_store import ConfigStore

    store, content = ConfigStore.instance(), _escaped(config.model_dump(mode="json"))
    rest = {key: content[key] for key in ("name", "seed", "compile", "checkpoint")}
    if keeps_length:
        rest["trainer"] = {key: value for key, value in content["trainer"].items() if key not in HARDWARE_KEYS}
    for group in (*SUBGROUPS, *GROUPS):
        parent, _, name = group.rpartition("/")
        node = (content[parent] if parent else content).pop(name)
        if parent:
            content[parent].setdefault("defaults", ["_self_"]).insert(0, {name: OPTION})
        store.store(OPTION, node, group, replace=True)
    defaults = [{f"override /{group}": OPTION} for group in GROUPS]
    store.store(OPTION, {"defaults": defaults, **rest}, "run", package="_global_", replace=True)
    return f"+run={OPTION}"


def _escaped(value: Any) -> Any:
    """A stored `${...}` is text: resolved, it could read the environment or name another target."""
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items() if key != "defaults"}
    if isinstance(value, list):
        return [_escaped(item) for item in value]
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value
