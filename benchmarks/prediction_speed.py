"""From a picture to boxes, beside other runtimes on the same graphs and, if it is installed, Ultralytics' YOLO26n.

    python benchmarks/prediction_speed.py PHOTO VIDEO [--paper] [--peer-python PYTHON]

PYTHON belongs to an environment of its own that has ultralytics, openvino and onnx. The paper's networks and YOLO26n
have random weights, which take as long as trained ones.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import onnxruntime
import torch
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

from yolov1 import Detector
from yolov1.data.voc import VOC_CLASSES
from yolov1.export.int8 import quantise
from yolov1.images import read_image
from yolov1.inference.compiled import open_graph
from yolov1.inference.eager import TorchRuntime
from yolov1.inference.timing import measure
from yolov1.models.network import Network
from yolov1.process import NO_CALLS_HOME
from yolov1.training.launch import CONF
from yolov1.training.settings import ModelSettings
from yolov1.weights.file import load_network, save_weights
from yolov1.weights.header import SHIPPED
from yolov1.weights.onnx_file import to_onnx

YOLOV1 = Path(sys.executable).with_name("yolov1")
SECONDS = 1.5


def untrained(model: str) -> Network:
    with initialize_config_dir(str(CONF), version_base="1.3"):
        settings = ModelSettings.checked(OmegaConf.to_container(compose("train", [f"model={model}"]).model))
    return Network(settings.spec(VOC_CLASSES)).eval()


def time_network(network: Network, photo: Path, scratch: Path) -> dict[str, float]:
    save_weights(scratch / "model.safetensors", network)
    detector, picture = Detector.load(scratch, device="cpu"), read_image(photo)
    image, _ = detector.prepare(picture)
    times = {
        "Detector, array to boxes": measure(lambda: detector(picture), SECONDS),
        "OpenVINO": measure(lambda: detector.runtime(image), SECONDS),
    }
    model = to_onnx(network)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    times["ONNX Runtime"] = measure(lambda: session.run(None, {"images": image[None]}), SECONDS)
    int8 = open_graph(quantise(model, network.spec, [photo]).SerializeToString(), scratch)
    times["OpenVINO int8"] = measure(lambda: int8(image), SECONDS)
    eager = TorchRuntime(network, "cpu")
    times["PyTorch"] = measure(lambda: eager(image), SECONDS)
    return {name: timing.median_ms for name, timing in times.items()}


def report(model: str, times: dict[str, float]) -> None:
    print("\n".join(f"{model}, {name}: {ms:.1f} ms" for name, ms in times.items()), flush=True)


def time_commands(photo: Path, video: Path, scratch: Path) -> None:
    def run(*arguments: object) -> str:
        return subprocess.run(
            [YOLOV1, *map(str, arguments)], cwd=scratch, check=True, capture_output=True, text=True
        ).stdout

    for arguments in (["--help"], ["predict", photo]):
        print(f"yolov1 {arguments[0]}: {measure(lambda: run(*arguments), 0).median_ms:.0f} ms")  # noqa: B023
    print(f"yolov1 predict {video.name}: {run('predict', video).splitlines()[-1]}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photo", type=lambda text: Path(text).absolute())
    parser.add_argument("video", type=lambda text: Path(text).absolute())
    parser.add_argument("--paper", action="store_true", help="the paper's two networks too, which takes minutes")
    parser.add_argument("--peer-python", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= NO_CALLS_HOME | {"YOLOV1_CACHE": folder, "YOLO_OFFLINE": "true", "YOLO_CONFIG_DIR": folder}
        print(f"torch {torch.__version__}; medians")
        report("mobile_yolo", time_network(load_network(SHIPPED), options.photo, Path(folder)))
        if options.peer_python:
            peer = Path(__file__).with_name("ultralytics_speed.py").absolute()
            subprocess.run([options.peer_python.absolute(), peer, options.photo], cwd=folder, check=True)
        time_commands(options.photo, options.video, Path(folder))
        for name in ("fast_yolo", "yolo") if options.paper else ():
            report(name, time_network(untrained(name), options.photo, Path(folder)))
