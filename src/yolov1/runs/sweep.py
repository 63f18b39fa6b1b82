"""Hydra's --multirun: a fresh process for each job, and a ranking at the end."""

import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf

from yolov1.config.composing import checked
from yolov1.config.stored import read_config, read_yaml
from yolov1.core.errors import UserError, explain
from yolov1.core.parts import TARGET, targets_in
from yolov1.core.process import STOP_SIGNALS
from yolov1.core.tables import write_csv
from yolov1.runs.folder import RunFolder, Summary, runs_under
from yolov1.runs.ranking import as_table, rank_jobs
from yolov1.training.ranks import is_first_process

FAILED_SCORE = 0.0  # Optuna's sweeper dies on a trial that gives none


def run_sweep_job(content: dict[str, Any], trust: list[str], sweep: Path) -> float:
    """Train one job, or continue it, and return its validation score. A failure is recorded in its folder."""
    folder, first = RunFolder(content["run_dir"]), is_first_process()
    content["data"]["test_split"] = None  # choosing among runs is tuning
    content["name"] = content["name"] and folder.path.name
    if str(content["logger"].get(TARGET)).endswith("WandbLogger"):
        content["logger"]["group"] = content["logger"].get("group") or sweep.name
    if first:
        print(f"\nJob {folder.path.name}: {shlex.join(content['overrides'])}", flush=True)
    try:
        config = checked(content, trust)
    except UserError as error:
        if first:
            print(f"Error: {explain(error)}", file=sys.stderr)
            folder.write_summary(Summary(status="failed", error=explain(error)))
        return FAILED_SCORE
    if first and not folder.config.exists():
        folder.create(config)
    while not (folder.config.exists() and folder.config.stat().st_size):  # SLURM starts all of a job's ranks at once
        time.sleep(0.2)
    if read_config(folder.path).overrides != config.overrides:  # a search that has proposed other values this time
        sys.exit(f"Error: {folder.path} holds a job with other settings. Choose another hydra.sweep.dir.")

    # The user has just composed these targets, so they are trusted.
    status, stop_signal = _run_in_new_process(folder, {*trust, *targets_in(config.parts)})
    if stop_signal:
        print(f"To continue the sweep, repeat its command with hydra.sweep.dir={shlex.quote(str(sweep))}")
        sys.exit(128 + stop_signal)
    summary = folder.read_summary()
    if first and status and summary is None:
        folder.write_summary(Summary(status="failed", error=f"The process ended with status {status}."))
    return (summary and summary.status == "finished" and summary.val_score) or FAILED_SCORE


def _run_in_new_process(folder: RunFolder, trust: set[str]) -> tuple[int, int]:
    """The job's exit status, and the signal that asked us to stop, or 0."""
    received = [0]
    arguments = ["train", f"resume={folder.path}", f"trust=[{','.join(trust)}]"]
    with subprocess.Popen([sys.executable, "-P", "-m", "yolov1", *arguments]) as job:

        def pass_on(number: int, _frame: object) -> None:
            received.append(number)
            job.terminate()

        previous = {number: signal.signal(number, pass_on) for number in STOP_SIGNALS}
        job.wait()
    for number, handler in previous.items():
        signal.signal(number, handler)
    return job.returncode, received[-1]


class SweepReport(Callback):
    """Guards a sweep's folder, and ranks its jobs. Hydra turns exceptions here into warnings, hence `sys.exit`."""

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        folder = Path(config.hydra.sweep.dir)
        record = folder / "multirun.yaml"
        if record.exists():
            as_typed = OmegaConf.to_container(config.hydra.overrides.task)
            is_free = read_yaml(record)["hydra"]["overrides"]["task"] == as_typed
        else:
            is_free = not runs_under(folder)
        if not is_free:
            sys.exit(f"Error: {folder} holds other runs. Choose another hydra.sweep.dir.")

    def on_multirun_end(self, config: DictConfig, **kwargs: Any) -> None:
        if sys.exception():  # Hydra also calls this for a sweep that was refused or stopped
            return
        folder = Path(config.hydra.sweep.dir)
        try:
            jobs, means = rank_jobs(folder)
            for name, rows in (("sweep.csv", jobs), ("seeds.csv", means)):
                if rows:
                    write_csv(folder / name, rows)
                    print(f"\n{as_table(rows)}\nSaved as {folder / name}")
        except Exception as error:
            sys.exit(f"Error: {explain(error)}")
        print(f"Next: yolov1 compare {shlex.quote(str(folder))} --out comparison")
        unfinished = [
            f"Job {row['job']} {row['status']}: {row['error']}" for row in jobs if row["status"] != "finished"
        ]
        is_search = "BasicSweeper" not in config.hydra.sweeper[TARGET]  # which expects some trials to fail
        if unfinished and not (is_search and len(unfinished) < len(jobs)):
            sys.exit("\n".join(unfinished))
        if unfinished:
            print("\n".join(unfinished))
