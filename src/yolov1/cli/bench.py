"""yolov1 bench"""

import argparse
import json
from collections.abc import Callable

from yolov1.cli.options import add_device, add_image, add_json, add_precision, add_weights, load_detector
from yolov1.core.errors import UserError

SECONDS_A_STAGE = 1.0
STREAMED = 32  # pictures at a time, for the throughput


def add_parser(new_parser: Callable[..., argparse.ArgumentParser]) -> None:
    parser = new_parser("bench", help="time a detector on this machine")
    add_weights(parser)
    add_image(parser)
    add_device(parser)
    add_precision(parser)
    add_json(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from tabulate import tabulate

    from yolov1.core.decoding import decode, least_side
    from yolov1.core.timer import measure
    from yolov1.core.trust import check_trust
    from yolov1.inference.nms import DEFAULT_SCORE
    from yolov1.inference.timing import measure_stages, sample_picture

    encoded = sample_picture(options.image)
    detector = load_detector(options.weights, options, DEFAULT_SCORE)
    stages = measure_stages(detector, encoded, options.image, SECONDS_A_STAGE)
    files, side = [encoded] * STREAMED, least_side(detector.spec.input_size)
    streamed = measure(
        lambda: list(detector.in_parallel(lambda one, file: one(decode(file, "", side).pixels), files)), 0
    )

    from yolov1.models.network import count_work  # only now: torch's threads would disturb the timings

    runtime, spec = detector.runtime, detector.runtime.header.spec
    try:
        check_trust(spec.parts, options.trust, options.weights)
        parameters, flops = count_work(spec)
        work = f", {parameters:,} parameters, {flops / 1e9:.2f} GFLOPs"
    except UserError:  # an .onnx runs without its parts, but counting would build them
        parameters, flops, work = None, None, ""
    throughput = 1000 * STREAMED / streamed.median_ms
    if options.json:
        facts = {
            "runtime": runtime.name,
            "precision": runtime.precision,
            "input_size": spec.input_size,
            "parameters": parameters,
            "flops": flops,
        }
        latency = {stage: timing._asdict() for stage, timing in stages.items()}
        print(json.dumps(facts | {"latency": latency, "images_per_second": throughput}))
        return
    print(f"{runtime.name}, {runtime.precision}, {spec.input_size} pixels{work}\n")
    print(
        tabulate(
            [(stage, *timing) for stage, timing in stages.items()], ("", "median ms", "p99 ms", "calls"), floatfmt=".2f"
        )
    )
    print(f"\n{throughput:,.1f} pictures a second from file to boxes, with the stages overlapping")
