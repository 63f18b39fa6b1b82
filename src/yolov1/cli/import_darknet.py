"""yolov1 import"""

import argparse
from collections.abc import Callable
from pathlib import Path

from yolov1.core.errors import UserError
from yolov1.core.files import prepare_new_file


def add_parser(new_parser: Callable[..., argparse.ArgumentParser]) -> None:
    parser = new_parser("import", help="turn darknet's .cfg and .weights into our weights file")
    parser.add_argument("cfg", type=Path, metavar="CFG")
    parser.add_argument("weights", type=Path, metavar="WEIGHTS")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="a new .safetensors")
    parser.add_argument(
        "--names", type=Path, metavar="FILE", help="a class on each line (default: VOC's 20, or numbers)"
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    if options.out.suffix.lower() == ".onnx":
        raise UserError("--out must be a .safetensors. `yolov1 export` then makes an .onnx of it.")
    if options.cfg.suffix == ".weights":
        raise UserError("The .cfg comes first, and then the .weights.")
    prepare_new_file(options.out)

    from yolov1.core.files import read_lines
    from yolov1.data.datasets.voc import VOC_CLASSES
    from yolov1.weights.darknet import import_darknet
    from yolov1.weights.file import save_weights

    names = read_lines(options.names) if options.names else None
    network = import_darknet(options.cfg, options.weights, names, VOC_CLASSES)
    save_weights(options.out, network)
    spec = network.spec
    if spec.is_classifier:
        print(
            f"Wrote {options.out}: a backbone alone, as the files hold no detection layers. Use it as model.weights=."
        )
    else:
        grid = f"S={spec.grid_size}, B={spec.boxes_per_cell}"
        print(f"Wrote {options.out}: {spec.input_size} pixels, {grid}, {len(spec.classes)} classes")
