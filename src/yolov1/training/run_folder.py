"""What a run keeps on disk."""

import os
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import Field

from yolov1.errors import UserError, check_format
from yolov1.files import read_text, write_file
from yolov1.spec import Strict
from yolov1.training.settings import Settings

FORMAT = 1  # of config.yaml, summary.json and the metrics.csv beside them

Status = Literal["finished", "failed", "interrupted"]


def _new_run_id() -> str:
    """The agent of a W&B sweep names its runs itself."""
    return ("WANDB_SWEEP_ID" in os.environ and os.environ.get("WANDB_RUN_ID")) or uuid.uuid4().hex[:12]


class RunConfig(Settings):
    format: int = FORMAT
    run_id: str = Field(default_factory=_new_run_id)
    overrides: tuple[str, ...] = ()  # the command line that started the run


class Summary(Strict):
    format: int = FORMAT
    status: Status
    error: str | None = None
    val_map: float | None = None
    test_map: float | None = None
    protocol: str | None = None
    scores: dict[str, float] = {}  # all that were measured, such as val_map or val_top1
    test_ap: dict[str, float] = {}
    splits: dict[str, str] = {}
    epochs: int | None = None
    steps: int | None = None
    best_step: int | None = None  # where model.safetensors comes from
    training_seconds: float | None = None
    images_per_second: float | None = None
    initial_weights: str | None = None
    device: str | None = None


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def config(self) -> Path:
        return self.path / "config.yaml"

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.csv"

    @property
    def checkpoint(self) -> Path:
        return self.path / "last.ckpt"

    @property
    def weights(self) -> Path:
        return self.path / "model.safetensors"

    @property
    def summary(self) -> Path:
        return self.path / "summary.json"

    @property
    def lock(self) -> Path:
        return self.path / ".lock"

    def has_results(self) -> bool:
        return any(file.exists() for file in (self.metrics, self.checkpoint, self.weights, self.summary))

    def create(self, config: RunConfig) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        if self.has_results() or self.config.exists():
            raise UserError(f"{self.path} already holds a run. Choose another hydra.run.dir, or use resume={self.path}")
        self.config.touch(exist_ok=False)  # of two runs that start at once, one fails here
        write_file(self.config, yaml.safe_dump(config.model_dump(mode="json"), sort_keys=False, allow_unicode=True))

    def discard(self) -> None:
        """Undo `create`, so that a corrected command can use the same folder."""
        self.config.unlink()
        self.lock.unlink(missing_ok=True)
        self.remove_if_empty()

    def remove_if_empty(self) -> None:
        if not any(self.path.iterdir()) and self.path != Path.cwd():
            self.path.rmdir()

    def read_config(self) -> RunConfig:
        if not self.config.is_file():
            raise UserError(f"{self.path} is not a run folder: it has no {self.config.name}.")
        return _read(self.config, RunConfig)

    def read_summary(self) -> Summary | None:
        return _read(self.summary, Summary) if self.summary.is_file() else None

    def write_summary(self, summary: Summary) -> None:
        write_file(self.summary, summary.model_dump_json(indent=2) + "\n")


def _read(path: Path, kind: type[Strict]) -> Any:
    try:
        content = yaml.safe_load(read_text(path))  # which reads JSON too
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not plain YAML: {' '.join(str(error).split()):.200}") from error
    check_format(path, content, FORMAT)
    return kind.checked(content, path)
