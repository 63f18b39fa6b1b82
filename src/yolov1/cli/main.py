"""The `yolov1` command. Each command imports what it needs only when it runs, so that `--help` is instant."""

import argparse
import signal
import sys
import warnings

from yolov1.cli import bench, check, compare, demo, evaluate, export, figure2, import_darknet, predict, rescore
from yolov1.core.errors import UserError, explain
from yolov1.core.process import stop_calls_home


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    parser = argparse.ArgumentParser(prog="yolov1", description="You Only Look Once: train, score and run detectors.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    commands.add_parser("train", help="train a detector, or pretrain its backbone")
    for command in (check, evaluate, predict, demo, export, import_darknet, bench, compare, rescore, figure2):
        command.add_parser(commands.add_parser)
    options = None if arguments[:1] == ["train"] else parser.parse_args(arguments)  # Hydra reads those of `train`

    stop_calls_home()
    for stream in (sys.stdout, sys.stderr):  # a class name must print on a terminal of any encoding
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    warnings.filterwarnings("ignore", "Image size .* could be decompression bomb")  # `read_image` has the limit
    try:
        if options:
            options.run(options)
        else:
            from yolov1.runs.launch import launch

            launch(arguments[1:])
    except MemoryError:
        sys.exit("Error: There is not enough memory. Close other programs, or give less data at a time.")
    except BrokenPipeError:  # `| head` has read enough
        sys.stdout = None  # or Python would try to flush it
        sys.exit(1)
    except (UserError, OSError) as error:
        sys.exit(f"Error: {explain(error)}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
