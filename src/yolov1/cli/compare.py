"""yolov1 compare"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from yolov1.cli.options import add_device, add_image, add_precision, add_trust, load_detector
from yolov1.core.errors import UserError
from yolov1.core.files import prepare_new_file, write_file

if TYPE_CHECKING:
    from yolov1.runs.folder import RunFolder, Summary


def add_parser(new_parser: Callable[..., argparse.ArgumentParser]) -> None:
    parser = new_parser("compare", help="overlay runs' curves, and set their accuracy against their speed here")
    parser.add_argument("runs", type=Path, nargs="+", metavar="RUN", help="a run's folder, or a sweep's")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for the table and the plots")
    add_trust(parser)
    add_image(parser)
    add_device(parser)
    add_precision(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    import matplotlib
    from tabulate import tabulate

    from yolov1.core.decoding import decode
    from yolov1.core.parts import name_of
    from yolov1.core.tables import read_metrics
    from yolov1.core.timer import measure
    from yolov1.inference.nms import DEFAULT_SCORE
    from yolov1.inference.timing import sample_picture
    from yolov1.report import charts, style
    from yolov1.report.curves import training_curves

    runs = _finished_runs(options.runs)
    measure_name, maps = _comparable_maps([summary for _, summary in runs.values()])
    stem, curves = options.out / "accuracy_against_speed", options.out / "curves"
    for path in (
        stem.with_suffix(".md"),
        *(each.with_suffix(kind) for each in (stem, curves) for kind in (".pdf", ".svg")),
    ):
        prepare_new_file(path)
    picture = decode(sample_picture(options.image), options.image).pixels
    rows = []
    for (name, (folder, _)), accuracy in zip(runs.items(), maps, strict=True):
        detector = load_detector(folder.path, options, DEFAULT_SCORE)
        rate = 1000 / measure(partial(detector, picture)).median_ms
        runtime = f"{detector.runtime.name}, {detector.runtime.precision}"
        rows.append((name, rate, 100 * accuracy, name_of(detector.spec.head), runtime))
    table = tabulate(
        rows, ("run", "FPS", measure_name, "head", "runtime"), "github", floatfmt=".1f", disable_numparse=[0]
    )
    write_file(stem.with_suffix(".md"), table + "\n")
    with matplotlib.rc_context(style.SETTINGS):
        style.save(charts.accuracy_against_speed([row[:3] for row in rows], measure_name), stem)
        style.save(training_curves({name: read_metrics(folder.metrics) for name, (folder, _) in runs.items()}), curves)
    print(f"{table}\nSaved as {stem}.md, .pdf and .svg, with the curves as {curves}.pdf and .svg")


def _finished_runs(paths: list[Path]) -> dict[str, tuple[RunFolder, Summary]]:
    """The runs by name. A sweep's jobs are named by the settings that vary, and its unfinished ones are left out."""
    from yolov1.runs.folder import runs_under
    from yolov1.runs.ranking import varied_settings

    runs: dict[str, tuple[RunFolder, Summary]] = {}
    for path in paths:
        jobs, before = runs_under(path), len(runs)
        for job, settings in zip(jobs, varied_settings(jobs), strict=True):
            name = " ".join(
                [
                    str(job.path) if len(paths) > 1 or len(jobs) == 1 else job.path.name,
                    *(f"{key}={value}" for key, value in settings.items() if value),
                ]
            )
            if (summary := job.read_summary()) and summary.status == "finished":
                runs[name] = job, summary
            elif len(jobs) > 1:
                print(f"Left out, as it has not finished: {name}")
        if len(runs) == before:
            raise UserError(f"{path} is not a finished run, or a sweep that has one.")
    return runs


def _comparable_maps(summaries: list[Summary]) -> tuple[str, list[float]]:
    """The name of the measure and each run's mAP: on test if all were scored on the same one, else on validation."""
    for split in ("test", "val"):
        measures = {(summary.splits.get(split), summary.protocol) for summary in summaries}
        digests = {summary.split_digests[split] for summary in summaries if split in summary.split_digests}
        is_same = len(measures) == 1 or all(
            split in each.split_digests and each.protocol == summaries[0].protocol for each in summaries
        )
        if is_same and len(digests) <= 1 and all(f"{split}_map" in summary.scores for summary in summaries):
            title = f"mAP on {summaries[0].splits[split]} ({summaries[0].protocol})"
            return title, [summary.scores[f"{split}_map"] for summary in summaries]
    raise UserError("These runs weren't scored on the same images by the same protocol, so their mAPs don't compare.")
