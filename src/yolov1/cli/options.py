"""Options that several commands share."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from yolov1.inference.detector import Detector

DATA_HELP = "a folder of images with VOC, YOLO, COCO, LabelMe or CSV labels"
DRAWN_SUFFIXES = (".jpg", ".jpeg", ".png")
WEIGHTS_HELP = "a run folder, a .safetensors or an .onnx"


def add_weights(parser: argparse.ArgumentParser, kinds: str = WEIGHTS_HELP) -> None:
    parser.add_argument("--weights", type=Path, metavar="W", help=f"{kinds} (default: the shipped detector)")
    add_trust(parser)


def add_trust(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--trust",
        action="extend",
        nargs="+",
        default=[],
        metavar="MODULE",
        help="your modules that stored files may name",
    )


def add_classes(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument("--classes", action="extend", nargs="+", metavar="NAME", help=meaning)


def add_nms(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--nms", type=fraction, metavar="IOU", help="suppress boxes that overlap more (default: 0.5; 1: none)"
    )


def add_size(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--size", type=int, metavar="PIXELS", help="the network's input, if it has no connected head")


def add_tile(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tile", type=int, metavar="PIXELS", help="also look at tiles of this size, for small objects")


def load_detector(weights: Path | None, options: argparse.Namespace, score: float, **more: Any) -> Detector:
    """A detector with the shared options that the command has."""
    from yolov1.inference.detector import Detector

    given = {name: getattr(options, name, None) for name in ("nms", "device", "trust", "size", "tile", "precision")}
    return Detector.load(weights, score, **{name: value for name, value in given.items() if value is not None}, **more)


def add_score(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--score", type=fraction, default=0.25, help="the lowest score to keep (default: 0.25)")


def add_image(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--image", type=Path, help="the picture to time (default: a generated 640x480 JPEG)")


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device", choices=("auto", "cpu", "cuda"), default="auto", help="default: a GPU if there is one"
    )


def add_precision(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--precision",
        choices=("auto", "float32", "bfloat16"),
        help="the arithmetic (default: the fastest that is known to cost at most 0.2 mAP)",
    )


def add_format(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format", choices=("voc", "yolo", "coco", "labelme", "csv"), help="which labels to read, if there are several"
    )


def add_split(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--split", help="train, val, test, all, VOC's holdout ... (default: test, or else val, or else all)"
    )
    parser.add_argument("--protocol", choices=("voc07", "voc12", "coco"), help="default: voc07 on VOC2007, else voc12")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON alone")


def fraction(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"must lie between 0 and 1, unlike {text}")
    return float(text)
