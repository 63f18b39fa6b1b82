"""yolov1 demo"""

import argparse
import socket
from collections.abc import Callable

from yolov1.cli.options import add_device, add_weights
from yolov1.core.errors import UserError


def add_parser(new_parser: Callable[..., argparse.ArgumentParser]) -> None:
    parser = new_parser("demo", help="serve a page that draws live boxes on your camera")
    add_weights(parser)
    parser.add_argument("--port", type=int, default=8000, metavar="N", help="default: 8000; 0 takes any free one")
    add_device(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    try:
        from aiohttp import web
    except ImportError as error:
        raise UserError("The demo needs an extra: pip install '.[demo]'") from error

    from yolov1.demo.server import HOST, LOWEST_SCORE, make_app
    from yolov1.inference.detector import Detector

    try:
        listener = socket.create_server((HOST, options.port))
    except (OSError, OverflowError) as error:
        raise UserError(f"Port {options.port} is not free. Choose another with --port.") from error
    app = make_app(Detector.load(options.weights, LOWEST_SCORE, device=options.device, trust=options.trust))
    print(f"Open http://{HOST}:{listener.getsockname()[1]} in a browser. Ctrl-C stops the demo.", flush=True)
    web.run_app(app, sock=listener, print=None, access_log=None)
