"""yolov1 predict"""

from __future__ import annotations

import argparse
import json
import shlex
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from yolov1.cli import options as common
from yolov1.core.errors import UserError
from yolov1.core.process import keep_freed_memory

if TYPE_CHECKING:
    from yolov1.inference.annotating import Seen
    from yolov1.inference.sources import Source

USUAL_OUT = Path("predictions")
FEW_PICTURES = 100  # a CPU is done with these before a GPU has started


def add_parser(new_parser: Callable[..., argparse.ArgumentParser]) -> None:
    parser = new_parser("predict", help="find objects in pictures, videos, a camera or a stream")
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help="a file, folder, glob, camera number or URL")
    common.add_weights(parser)
    common.add_score(parser)
    common.add_classes(parser, "find only these classes")
    common.add_nms(parser)
    common.add_size(parser)
    common.add_tile(parser)
    parser.add_argument("--track", action="store_true", help="give ids across a video's frames, and count the objects")
    parser.add_argument("--out", type=Path, metavar="DIR", help=f"for annotated copies (default: {USUAL_OUT})")
    parser.add_argument("--labels", choices=("voc", "yolo", "coco"), help="make --out a data set in this format")
    parser.add_argument("--crops", action="store_true", help="also save each object, in a folder for its class")
    common.add_device(parser)
    common.add_precision(parser)
    parser.add_argument("--json", action="store_true", help="print JSON lines alone, and write files only if asked to")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from tqdm import tqdm

    from yolov1.inference.annotating import Failure, annotate
    from yolov1.inference.outputs import Outputs, reserve

    keep_freed_memory()
    for name in ("SIGTERM", "SIGHUP"):  # so that what has been written is closed
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    out = options.out or (None if options.json and not (options.labels or options.crops) else USUAL_OUT)
    sources, missing = _gather(options.sources, out)
    are_pictures = all(source.kind == "picture" for source in sources)
    if options.track and are_pictures:
        raise UserError("--track follows objects through a video, a camera or a stream, and there is none here.")
    if are_pictures and len(sources) <= FEW_PICTURES and options.device == "auto":
        options.device = "cpu"
    detector = common.load_detector(options.weights, options, options.score, classes=options.classes)
    classes = [
        name for label, name in enumerate(detector.classes) if detector.wanted is None or label in detector.wanted
    ]

    failures, frames, current, started = missing, 0, None, time.perf_counter()
    sightings: dict[str, Counter[tuple[str, int]]] = {}
    with ExitStack() as stack:
        if options.track:
            from yolov1.inference.tracking import describe_counts

            stack.callback(
                lambda: [
                    print(f"{name}: {describe_counts(own)}", file=sys.stderr if options.json else sys.stdout)
                    for name, own in sightings.items()
                ]
            )
        files, outputs = [sys.stdout] if options.json else [], None
        if out:
            outputs = stack.enter_context(Outputs(out, classes, options.labels, options.crops))
            files.append(stack.enter_context(reserve(out, "detections", ".jsonl").open("w", encoding="utf-8")))
        bar = stack.enter_context(tqdm(total=len(sources), unit=" frames", leave=False, disable=None))
        for result in stack.enter_context(closing(annotate(detector, sources, outputs, options.track))):
            if isinstance(result, Failure):
                failures += 1
                bar.write(f"Skipped: {result.message}", file=sys.stderr)
            else:
                for file in files:
                    print(_as_json(result), file=file, flush=True)
                if result.source != current:
                    current = result.source
                    bar.total = bar.total + result.frames - 1 if bar.total and result.frames else None
                    if not options.json:
                        bar.write(_describe(result))
                    if result.unread_frames:
                        count = result.unread_frames + 1
                        bar.write(f"Note: {current.name} has {count} frames. Only the first is read.", sys.stderr)
                if (ids := result.detections.ids) is not None:
                    sightings.setdefault(result.source.name, Counter()).update(
                        zip(result.detections.names, ids.tolist(), strict=True)
                    )
                frames += 1
            bar.update()
    if not options.json and frames > 1:
        print(f"{frames:,} frames at {frames / (time.perf_counter() - started):.1f} FPS")
    if options.labels and not options.json:
        print(
            f"The labels are the model's. Correct them in a labelling tool, then: yolov1 check {shlex.quote(str(out))}"
        )
    if failures:
        raise UserError(f"{failures:,} of the {len(sources) + missing:,} sources could not be read in full.")


def _gather(arguments: list[str], out: Path | None) -> tuple[list[Source], int]:
    """Each source once, and how many of the arguments stood for none."""
    from yolov1.inference.sources import find_sources

    sources: dict[Source, None] = {}
    missing = 0
    for argument in arguments:
        try:
            sources |= dict.fromkeys(find_sources(argument, out))
        except UserError as error:
            if len(arguments) == 1:
                raise
            missing += 1
            print(f"Skipped: {error}", file=sys.stderr)
    return list(sources), missing


def _as_json(seen: Seen) -> str:
    fields = {"source": seen.source.name, "frame": seen.frame, "width": seen.size[0], "height": seen.size[1]}
    return json.dumps(fields | {"detections": seen.detections.as_json()})


def _describe(seen: Seen) -> str:
    counts = ", ".join(f"{count} {name}" for name, count in Counter(seen.detections.names).items())
    found = f": {counts or 'nothing found'}" if seen.source.kind == "picture" else ""
    return f"{seen.source.name}{found} -> {seen.copy}"
