"""yolov1 compare"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

from yolov1.cli.options import add_device, add_image
from yolov1.errors import UserError
from yolov1.files import prepare_new_file, write_file


def add_parser(new_parser: Callable[..., argparse.ArgumentParser]) -> None:
    parser = new_parser("compare", help="set runs' accuracy against their speed on this machine")
    parser.add_argument("runs", type=Path, nargs="+", metavar="RUN")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for the table and the plot")
    add_image(parser)
    add_device(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    import matplotlib
    from tabulate import tabulate

    from yolov1.images import decode_image
    from yolov1.inference.detector import Detector
    from yolov1.inference.timing import sample_picture
    from yolov1.report import charts, style
    from yolov1.timer import measure

    measure_name, maps = _comparable_maps(options.runs)
    stem = options.out / "accuracy_against_speed"
    for suffix in (".md", ".pdf", ".svg"):
        prepare_new_file(stem.with_suffix(suffix))
    picture = decode_image(sample_picture(options.image), options.image)
    rows = []
    for folder, accuracy in zip(options.runs, maps, strict=True):
        detector = Detector.load(folder, device=options.device)
        rate = 1000 / measure(partial(detector, picture)).median_ms
        rows.append((str(folder), rate, 100 * accuracy, detector.runtime.spec.head.kind, detector.runtime.name))
    table = tabulate(
        rows, ("run", "FPS", measure_name, "head", "runtime"), "github", floatfmt=".1f", disable_numparse=[0]
    )
    write_file(stem.with_suffix(".md"), table + "\n")
    with matplotlib.rc_context(style.SETTINGS):
        style.save(charts.accuracy_against_speed([row[:3] for row in rows], measure_name), stem)
    print(f"{table}\nSaved as {stem}.md, .pdf and .svg")


def _comparable_maps(runs: list[Path]) -> tuple[str, list[float]]:
    """On the test split if all the runs were scored on it, and else on validation."""
    from yolov1.training.run_folder import RunFolder

    summaries = []
    for folder in runs:
        if not (summary := RunFolder(folder).read_summary()) or summary.status != "finished":
            raise UserError(f"{folder} is not a finished run.")
        summaries.append(summary)
    for split in ("test", "val"):
        measures = {(summary.splits.get(split), summary.protocol) for summary in summaries}
        if len(measures) == 1 and all(f"{split}_map" in summary.scores for summary in summaries):
            return "mAP on {} ({})".format(*measures.pop()), [summary.scores[f"{split}_map"] for summary in summaries]
    raise UserError("These runs weren't scored on the same split by the same protocol, so their mAPs don't compare.")
