"""metrics.csv. Lightning's CSVLogger deletes the file when a run resumes in its folder."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lightning.pytorch.loggers import Logger
from lightning.pytorch.utilities import rank_zero_only

from yolov1.core.files import write_file
from yolov1.core.tables import read_metrics


class CSVLogger(Logger):
    """Writes metrics.csv in `save_dir`. Every run has one, whatever other logger it has."""

    def __init__(self, save_dir: Path) -> None:
        self.path = Path(save_dir, "metrics.csv")
        self._columns = ["step", "epoch"]

    @property
    def name(self) -> str:
        return ""

    @property
    def save_dir(self) -> str:
        return str(self.path.parent)

    @property
    def version(self) -> str:
        return ""

    @rank_zero_only
    def rewind(self, step: int) -> None:
        """Forget what came after the checkpoint that a run resumes from, as it is about to happen again."""
        rows = [row for row in read_metrics(self.path) if int(row["step"]) <= step]
        self._rewrite([row for row in rows if not any(key.startswith("test_") for key in row)])

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        row = {"step": step, **metrics}
        if row.keys() - self._columns:
            self._rewrite([*read_metrics(self.path), row])
            return
        try:
            with self.path.open("a", newline="", encoding="utf-8") as file:
                csv.DictWriter(file, self._columns).writerow(row)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.path)) from error  # a failed write names no file

    def log_hyperparams(self, *args: Any, **kwargs: Any) -> None:
        """They are in config.yaml."""

    def _rewrite(self, rows: list[Any]) -> None:
        self._columns = list(dict.fromkeys([*self._columns, *(key for row in rows for key in row)]))
        text = io.StringIO()
        writer = csv.DictWriter(text, self._columns)
        writer.writeheader()
        writer.writerows(rows)
        write_file(self.path, text.getvalue())
