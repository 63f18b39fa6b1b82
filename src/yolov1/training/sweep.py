"""Hydra's --multirun: a fresh process for each job, and a ranking at the end."""

import csv
import io
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import yaml
from hydra.experimental.callback import Callback
from omegaconf import DictConfig
from tabulate import tabulate

from yolov1.errors import UserError, explain
from yolov1.files import read_text, write_file
from yolov1.training.ranks import is_first_process
from yolov1.training.run_folder import RunConfig, RunFolder, Summary
from yolov1.training.signals import STOP_SIGNALS


def run_sweep_job(content: dict[str, Any], folder: RunFolder, sweep: Path) -> None:
    """Train one job, or continue it if it was requeued. A failure is recorded in its folder, not raised."""
    content["data"]["test_split"] = None  # choosing among runs is tuning
    if content["logger"]["name"] == "wandb":
        content["logger"]["group"] = content["logger"]["group"] or sweep.name
    first = is_first_process()
    if first:
        print(f"\nJob {folder.path.name}: {shlex.join(content['overrides'])}", flush=True)
    try:
        config = RunConfig.checked(content)
    except UserError as error:
        if first:
            print(f"Error: {explain(error)}", file=sys.stderr)
            folder.write_summary(Summary(status="failed", error=explain(error)))
        return
    if first and not folder.config.exists():
        folder.create(config)
    while not (folder.config.exists() and folder.config.stat().st_size):  # SLURM starts all of a job's ranks at once
        time.sleep(0.2)

    status, stop_signal = _run_in_new_process(folder)
    if stop_signal:
        print(f"To continue the sweep, repeat its command with hydra.sweep.dir={shlex.quote(str(sweep))}")
        sys.exit(128 + stop_signal)
    if first and status and folder.read_summary() is None:
        folder.write_summary(Summary(status="failed", error=f"The process ended with status {status}."))


def _run_in_new_process(folder: RunFolder) -> tuple[int, int]:
    """The job's exit status, and the signal that asked us to stop, or 0."""
    received = [0]
    with subprocess.Popen([sys.executable, "-P", "-m", "yolov1", "train", f"resume={folder.path}"]) as job:

        def pass_on(number: int, _frame: object) -> None:
            received.append(number)
            job.terminate()

        previous = {number: signal.signal(number, pass_on) for number in STOP_SIGNALS}
        job.wait()
    for number, handler in previous.items():
        signal.signal(number, handler)
    return job.returncode, received[-1]


class SweepReport(Callback):
    """Hydra turns a callback's exceptions into warnings, so these leave through `sys.exit`."""

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        folder = Path(config.hydra.sweep.dir)
        record = folder / "multirun.yaml"
        if record.exists():
            is_free = yaml.safe_load(read_text(record))["hydra"]["overrides"]["task"] == config.hydra.overrides.task
        else:
            is_free = not _job_folders(folder)
        if not is_free:
            sys.exit(f"Error: {folder} holds other runs. Choose another hydra.sweep.dir.")

    def on_multirun_end(self, config: DictConfig, **kwargs: Any) -> None:
        folder = Path(config.hydra.sweep.dir)
        try:
            rows = _ranking(folder)
            write_file(folder / "sweep.csv", _as_csv(rows))
        except Exception as error:
            sys.exit(f"Error: {explain(error)}")
        shown = [{key: _for_people(value) for key, value in row.items() if key != "error"} for row in rows]
        print(f"\n{tabulate(shown, 'keys', disable_numparse=True)}\nSaved as {folder / 'sweep.csv'}")
        if unfinished := [row for row in rows if row["status"] != "finished"]:
            sys.exit("\n".join(f"Job {row['job']} {row['status']}: {row['error']}" for row in unfinished))


def _job_folders(sweep: Path) -> list[RunFolder]:
    paths = {file.parent for name in ("config.yaml", "summary.json") for file in sweep.rglob(name)}
    own = (path for path in paths if "wandb" not in path.relative_to(sweep).parts)  # W&B keeps a config.yaml too
    return [RunFolder(path) for path in sorted(own, key=lambda path: (len(path.name), path))]


def _ranking(sweep: Path) -> list[dict[str, Any]]:
    """A row for each job, best first, with a column for each setting that the sweep varies."""
    jobs = _job_folders(sweep)
    summaries = [job.read_summary() or Summary(status="failed", error="It left no summary.") for job in jobs]
    configs = [job.read_config() if job.config.exists() else None for job in jobs]
    choices = [dict(item.lstrip("+~").partition("=")[::2] for item in c.overrides) if c else {} for c in configs]
    keys = dict.fromkeys(key for choice in choices for key in choice)
    varied = [key for key in keys if len({choice.get(key) for choice in choices if choice}) > 1]
    metric = "val_top1" if any("val_top1" in summary.scores for summary in summaries) else "val_map"
    rows = [
        {
            "job": str(job.path.relative_to(sweep)),
            **{key: choice.get(key) for key in varied},
            "status": summary.status,
            metric: summary.scores.get(metric),
            "protocol": summary.protocol,
            "split": summary.splits.get("val"),
            "error": summary.error,
        }
        for job, summary, choice in zip(jobs, summaries, choices, strict=True)
    ]
    return sorted(rows, key=lambda row: (row["status"] != "finished", row[metric] is None, -(row[metric] or 0)))


def _for_people(value: object) -> object:
    return f"{100 * value:.1f}" if isinstance(value, float) else value


def _as_csv(rows: list[dict[str, Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([map(_not_a_formula, row) for row in (rows[0], *map(dict.values, rows))])
    return text.getvalue()


def _not_a_formula(value: object) -> object:
    """A spreadsheet would evaluate text that starts like a formula. Negative numbers are harmless."""
    if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) and value.strip("-+.e0123456789"):
        return f"'{value}"
    return value
