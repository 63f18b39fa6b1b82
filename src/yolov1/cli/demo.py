"""yolov1 demo"""

import argparse
import socket
from collections.abc import Callable

from yolov1.cli.options import add_device, add_precision, add_weights, load_detector
from yolov1.core.errors import UserError, missing_extra


def add_parser(new_parser: Callable[..., argparse.ArgumentParser]) -> None:
    parser = new_parser("demo", help="serve a page that draws live boxes on your camera")
    add_weights(parser)
    parser.add_argument("--port", type=int, default=8000, metavar="N", help="default: 8000; 0 takes any free one")
    add_device(parser)
    add_precision(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    try:
        from aiohttp import web
    except ImportError as error:
        raise missing_extra("The demo", "demo") from error

    from yolov1.demo.server import HOST, LOWEST_SCORE, make_app

    try:
        listener = socket.create_server((HOST, options.port))
    except (OSError, OverflowError) as error:
        raise UserError(f"Port {options.port} is not free. Choose another with --port.") from error
    app = make_app(load_detector(options.weights, options, LOWEST_SCORE))
    print(f"Open http://{HOST}:{listener.getsockname()[1]} in a browser. Ctrl-C stops the demo.", flush=True)
    web.run_app(app, sock=listener, print=None, access_log=None)
