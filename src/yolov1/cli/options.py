"""Options that several commands share."""

import argparse
from pathlib import Path

DATA_HELP = "a folder of images with VOC, YOLO or COCO labels"
DRAWN_SUFFIXES = (".jpg", ".jpeg", ".png")
WEIGHTS_HELP = "a run folder, a .safetensors or an .onnx"


def add_weights(parser: argparse.ArgumentParser, kinds: str = WEIGHTS_HELP) -> None:
    parser.add_argument("--weights", type=Path, metavar="W", help=f"{kinds} (default: the shipped detector)")


def add_score(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--score", type=fraction, default=0.25, help="the lowest score to keep (default: 0.25)")


def add_image(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--image", type=Path, help="the picture to time (default: a generated 640x480 JPEG)")


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device", choices=("auto", "cpu", "cuda"), default="auto", help="default: a GPU if there is one"
    )


def add_format(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=("voc", "yolo", "coco"), help="which labels to read, if there are several")


def add_split(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--split", help="train, val, trainval, test, or VOC's holdout (default: test, or else val)")
    parser.add_argument("--protocol", choices=("voc07", "voc12", "coco"), help="default: voc07 on VOC2007, else voc12")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON alone")


def fraction(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"must lie between 0 and 1, unlike {text}")
    return float(text)
