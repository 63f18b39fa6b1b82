"""Times every feature through each interface, with peak memory, beside a peer or a limit. Prints Markdown tables.

    python benchmarks/run.py VOC VIDEO [--peer-python PYTHON] [--only SECTION ...]

VOC holds VOC2007, and VIDEO has 600 frames or more. PYTHON belongs to an environment of its own with ultralytics,
openvino and onnx. Needs the dev extra, and Chromium for the demo.
"""

import argparse
import importlib
import os
import shutil
import tempfile
from importlib.metadata import distribution
from pathlib import Path

from inputs import Inputs

from yolov1.core.drawing import DEJAVU
from yolov1.core.process import NO_CALLS_HOME

SECTIONS = (
    "starting",
    "reading",
    "loading",
    "training",
    "caching",
    "validating",
    "scoring",
    "prediction",
    "tiling",
    "runtimes",
    "demo",
)


def absolute(text: str) -> Path:
    return Path(text).absolute()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("voc", type=absolute)
    parser.add_argument("video", type=absolute)
    parser.add_argument("--peer-python", type=absolute)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= NO_CALLS_HOME | {"YOLOV1_CACHE": f"{scratch}/cache", "YOLO_CONFIG_DIR": scratch}
        os.environ |= {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false"}
        Path(scratch, "Ultralytics").mkdir()
        shutil.copy(
            distribution("matplotlib").locate_file(DEJAVU), Path(scratch, "Ultralytics/Arial.ttf")
        )  # or it downloads one
        inputs = Inputs(options.voc, options.video, Path(scratch), options.peer_python)
        for section in options.only:
            print(f"\n| {section.title()} | Ours | Peak MB | Beside |\n|---|---|---|---|")
            for row in importlib.import_module(section).rows(inputs):
                print(row, flush=True)
