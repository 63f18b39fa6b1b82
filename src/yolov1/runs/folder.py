"""What a run keeps on disk."""

import os
import shlex
import subprocess
import sys
import uuid
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import yaml

from yolov1.config import stored
from yolov1.config.schema import Config, GitState
from yolov1.core.errors import UserError
from yolov1.core.files import write_file
from yolov1.core.migration import FORMAT, up_to_date
from yolov1.core.spec import Strict
from yolov1.weights import header

Status = Literal["finished", "failed", "interrupted"]


class Summary(Strict):
    """The content of summary.json."""

    format: int = FORMAT
    status: Status
    error: str | None = None
    val_map: float | None = None
    test_map: float | None = None
    protocol: str | None = None
    scores: dict[str, float] = {}  # all that were measured, such as val_map or val_top1
    test_ap: dict[str, float] = {}
    splits: dict[str, str] = {}  # described for people
    split_digests: dict[str, str] = {}  # two runs' scores compare only where these are the same
    epochs: int | None = None
    steps: int | None = None
    best_step: int | None = None  # where model.safetensors comes from
    training_seconds: float | None = None
    images_per_second: float | None = None
    initial_weights: str | None = None
    device: str | None = None
    folder: Path | None = None  # where it was read from; not stored

    @property
    def val_score(self) -> float | None:
        """The score that ranks runs: `val_map`, or a classifier's top-1 accuracy."""
        return self.scores.get("val_top1", self.val_map)


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def config(self) -> Path:
        return self.path / stored.NAME_IN_RUN

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.csv"

    @property
    def checkpoint(self) -> Path:
        return self.path / "last.ckpt"

    @property
    def weights(self) -> Path:
        return self.path / header.NAME_IN_RUN

    @property
    def summary(self) -> Path:
        return self.path / "summary.json"

    @property
    def lock(self) -> Path:
        return self.path / ".lock"

    def has_results(self) -> bool:
        return any(file.exists() for file in (self.metrics, self.checkpoint, self.weights, self.summary))

    def create(self, config: Config) -> Config:
        """Claim the folder and write config.yaml. Returns the config with the run's id and origin filled in."""
        config = config.model_copy(update=_origin())
        self.path.mkdir(parents=True, exist_ok=True)
        if self.has_results() or self.config.exists():
            raise UserError(f"{self.path} already holds a run. Choose another hydra.run.dir, or use resume={self.path}")
        self.config.touch(exist_ok=False)  # of two runs that start at once, one fails here
        write_file(self.config, yaml.safe_dump(config.model_dump(mode="json"), sort_keys=False, allow_unicode=True))
        return config

    def discard(self) -> None:
        """Undo `create`, so that a corrected command can use the same folder."""
        self.config.unlink()
        self.lock.unlink(missing_ok=True)
        self.remove_if_empty()

    def remove_if_empty(self) -> None:
        if not any(self.path.iterdir()) and self.path != Path.cwd():
            self.path.rmdir()

    def read_summary(self) -> Summary | None:
        if not self.summary.is_file():
            return None
        content = up_to_date(self.summary, stored.read_yaml(self.summary))  # JSON is YAML too
        return Summary.checked(content | {"folder": self.path}, self.summary)

    def write_summary(self, summary: Summary) -> None:
        write_file(self.summary, summary.model_dump_json(indent=2, exclude={"folder"}) + "\n")


def runs_under(folder: Path) -> list[RunFolder]:
    """The jobs in a sweep's folder, in order."""
    paths = {file.parent for name in (stored.NAME_IN_RUN, "summary.json") for file in folder.rglob(name)}
    own = (path for path in paths if {"wandb", ".hydra"}.isdisjoint(path.relative_to(folder).parts))  # theirs differ
    return [RunFolder(path) for path in sorted(own, key=lambda path: (len(path.name), path))]


def program() -> str:
    """The words that start training, as the user typed them."""
    return shlex.join(["python", sys.argv[0]]) if Path(sys.argv[0]).name == "train.py" else "yolov1 train"


def _origin() -> dict[str, object]:
    agents_id = "WANDB_SWEEP_ID" in os.environ and os.environ.get("WANDB_RUN_ID")  # a W&B agent names its runs itself
    first = Path(sys.argv[0]).name
    return {
        "run_id": agents_id or uuid.uuid4().hex[:12],
        "command": shlex.join([first, *sys.argv[1:]] if first == "yolov1" else ["python", *sys.orig_argv[1:]]),
        "versions": {name: version(name) for name in ("yolov1", "torch", "lightning")},
        "git": _git_state(),
    }


def _git_state() -> GitState | None:
    """The working folder's commit. It is dirty if a tracked file has changed, or a Python file is untracked."""

    def git(*arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], text=True, stderr=subprocess.DEVNULL, timeout=10).strip()

    try:
        changes = git("status", "--porcelain", "-uno") or git("ls-files", "--others", "--exclude-standard", "*.py")
        return GitState(commit=git("rev-parse", "HEAD"), dirty=bool(changes))
    except (OSError, subprocess.SubprocessError):
        return None
