"""yolov1 predict"""

from __future__ import annotations

import argparse
import json
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from yolov1.cli.options import add_device, add_score, add_weights
from yolov1.core.errors import UserError

if TYPE_CHECKING:
    from yolov1.inference.annotating import Seen
    from yolov1.inference.sources import Source

USUAL_OUT = Path("predictions")
FEW_PICTURES = 100  # a CPU is done with these before a GPU has started


def add_parser(new_parser: Callable[..., argparse.ArgumentParser]) -> None:
    parser = new_parser("predict", help="find objects in pictures, videos, a camera or a stream")
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help="a file, folder, glob, camera number or URL")
    add_weights(parser)
    add_score(parser)
    parser.add_argument("--out", type=Path, metavar="DIR", help=f"for annotated copies (default: {USUAL_OUT})")
    add_device(parser)
    parser.add_argument("--json", action="store_true", help="print JSON lines alone, and write files only with --out")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from tqdm import tqdm

    from yolov1.inference.annotating import Failure, annotate
    from yolov1.inference.detector import Detector
    from yolov1.inference.sources import reserve

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # an MP4 that isn't closed doesn't play
    out = options.out or (None if options.json else USUAL_OUT)
    sources, missing = _gather(options.sources, out)
    is_brief = len(sources) <= FEW_PICTURES and all(source.kind == "picture" for source in sources)
    if is_brief and options.device == "auto":
        options.device = "cpu"
    detector = Detector.load(options.weights, options.score, device=options.device, trust=options.trust)

    failures, frames, current, started = missing, 0, None, time.perf_counter()
    with ExitStack() as stack:
        files = [sys.stdout] if options.json else []
        if out:
            out.mkdir(parents=True, exist_ok=True)
            files.append(stack.enter_context(reserve(out, "detections", ".jsonl").open("w", encoding="utf-8")))
        bar = stack.enter_context(tqdm(total=len(sources), unit=" frames", leave=False, disable=None))
        for result in stack.enter_context(closing(annotate(detector, sources, out))):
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
                frames += 1
            bar.update()
    if not options.json and frames > 1:
        print(f"{frames:,} frames at {frames / (time.perf_counter() - started):.1f} FPS")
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
