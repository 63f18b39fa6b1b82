"""yolov1 figure2"""

import argparse
from collections.abc import Callable
from pathlib import Path

from yolov1.cli.options import DRAWN_SUFFIXES, add_score, add_weights
from yolov1.core.errors import UserError
from yolov1.core.files import prepare_new_file


def add_parser(new_parser: Callable[..., argparse.ArgumentParser]) -> None:
    parser = new_parser("figure2", help="draw the paper's Figure 2 for a picture")
    parser.add_argument("picture", type=Path)
    add_weights(parser, "a run folder or a .safetensors")
    add_score(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="a new .jpg or .png")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from yolov1.core.decoding import read_image
    from yolov1.core.images import write_image

    if options.out.suffix.lower() not in DRAWN_SUFFIXES:
        raise UserError(f"--out must end in .jpg or .png, unlike {options.out}.")
    prepare_new_file(options.out)
    picture = read_image(options.picture)

    from yolov1.inference.explaining import explain_picture
    from yolov1.weights.file import load_network
    from yolov1.weights.header import find_weights

    network = load_network(find_weights(options.weights), options.trust)
    network.spec.refuse_unless_yolo()
    write_image(options.out, explain_picture(network, picture, options.score))
    print(f"Wrote {options.out}: the grid, every box by its confidence, the class map and the detections")
