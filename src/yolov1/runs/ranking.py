"""The tables at the end of a sweep."""

from collections import defaultdict
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from tabulate import tabulate

from yolov1.config.stored import read_config
from yolov1.runs.folder import RunFolder, Summary, runs_under

Row = dict[str, Any]


def varied_settings(jobs: list[RunFolder]) -> list[dict[str, str | None]]:
    """For each job, its values of the overrides that differ between the jobs."""
    overrides = [read_config(job.path).overrides if job.config.exists() else () for job in jobs]
    choices = [dict(item.lstrip("+~").partition("=")[::2] for item in own) for own in overrides]
    keys = dict.fromkeys(key for choice in choices for key in choice)
    varied = [key for key in keys if len({choice.get(key) for choice in choices if choice}) > 1]
    return [{key: choice.get(key) for key in varied} for choice in choices]


def rank_jobs(sweep: Path) -> tuple[list[Row], list[Row]]:
    """A row for each job, and if seeds vary, one for each setting with its mean and spread. Both are best first."""
    jobs = runs_under(sweep)
    summaries = [job.read_summary() or Summary(status="failed", error="It left no summary.") for job in jobs]
    metric = "val_top1" if any("val_top1" in summary.scores for summary in summaries) else "val_map"
    rows, by_setting = [], defaultdict(list)
    for job, summary, settings in zip(jobs, summaries, varied_settings(jobs), strict=True):
        outcome = {"status": summary.status, metric: summary.val_score, "protocol": summary.protocol}
        rows.append(
            {
                "job": str(job.path.relative_to(sweep)),
                **settings,
                **outcome,
                "split": summary.splits.get("val"),
                "error": summary.error,
            }
        )
        if "seed" in settings and summary.status == "finished" and summary.val_score is not None:
            by_setting[tuple((key, value) for key, value in settings.items() if key != "seed")].append(
                summary.val_score
            )
    means: list[Row] = [
        {**dict(setting), "seeds": len(own), f"mean {metric}": fmean(own), "std": stdev(own) if own[1:] else None}
        for setting, own in by_setting.items()
    ]
    rows.sort(key=lambda row: (row["status"] != "finished", row[metric] is None, -float(row[metric] or 0)))
    return rows, sorted(means, key=lambda row: -row[f"mean {metric}"])


def as_table(rows: list[Row]) -> str:
    shown = [
        {
            key: f"{100 * value:.1f}" if isinstance(value, float) else value
            for key, value in row.items()
            if key != "error"
        }
        for row in rows
    ]
    return tabulate(shown, "keys", disable_numparse=True)
