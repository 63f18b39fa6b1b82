"""Checks a GPU against the CPU, resumes a run on it, then times it. Unattended; exits non-zero if a check fails.

    python benchmarks/gpu_check.py data.root=PATH data.years=[2007]

The overrides choose the data that is timed; paths must be absolute. Without any it is generated shapes, which load
faster than VOC. With no GPU the CPU stands in for it, on smaller work: that tests this script, and nothing about CUDA.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import plain_pytorch
import torch
from harness import YOLOV1, Row, call, command
from training import training_row

from yolov1.core.timer import measure
from yolov1.data.dataset import DetectionDataset
from yolov1.data.loading import load_split
from yolov1.data.transforms.pipeline import evaluation_pipeline
from yolov1.inference.detector import Detector
from yolov1.models import DenseLoss, SoftmaxLoss, YOLOv1Loss
from yolov1.runs.folder import RunFolder
from yolov1.training.loader import collate
from yolov1.weights.file import load_network, save_weights

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
IMAGES = 32
MODELS = ("fast_yolo", "yolo", "vgg16", "mobile_yolo", "resnet_yolo")


def check(name: str, value: float, low: float, high: float) -> bool:
    passed = low <= value <= high
    print(f"{'ok    ' if passed else 'FAILED'} {name}: {value:.3g} (from {low:g} to {high:g} passes)", flush=True)
    return passed


def loss_gradient_and_boxes(run: Path, shapes: Path, device: str) -> tuple[float, torch.Tensor, list[np.ndarray]]:
    network, split = load_network(run).to(device), load_split(shapes, "test")[0]
    samples = DetectionDataset(split, evaluation_pipeline(network.spec))
    images, boxes, labels, *_ = (part.to(device) for part in collate([samples[i] for i in range(IMAGES)]))
    output = network(images)
    if device == "cuda":
        torch.cuda.set_sync_debug_mode("error")  # the loss must not wait for the device
    loss = sum(YOLOv1Loss(network.spec.boxes_per_cell)(output, boxes, labels).values())
    if device == "cuda":
        torch.cuda.set_sync_debug_mode("default")
    loss.backward()
    detector = Detector.load(run, device=device)
    gradient = torch.cat([parameter.grad.flatten().cpu() for parameter in network.parameters()])
    return (
        loss.item(),
        gradient,
        [found.boxes for found in detector([record.path for record in split.records[:IMAGES]])],
    )


def check_stopping_and_resuming(run: Path, shapes: Path) -> list[bool]:
    """The quickstart, stopped by SIGTERM after its first checkpoint."""
    folder = RunFolder(run)
    overrides = ["experiment=quickstart", f"data.root={shapes}", f"trainer.accelerator={DEVICE}"]
    with subprocess.Popen([YOLOV1, "train", *overrides, f"hydra.run.dir={run}"], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not folder.checkpoint.exists():
            time.sleep(0.01)
        process.terminate()
    stopped = folder.read_summary()
    command(YOLOV1, "train", f"resume={run}")
    finished = folder.read_summary()
    return [
        check("share of the run before it was stopped", stopped.steps / finished.steps, 0.01, 0.9),
        check(f"mAP of the resumed quickstart on {finished.device}", finished.test_map, 0.8, 1),
    ]


def check_against_the_cpu(run: Path, shapes: Path) -> list[bool]:
    torch.backends.cudnn.allow_tf32 = False  # compare like with like
    loss, gradient, boxes = loss_gradient_and_boxes(run, shapes, "cpu")
    its_loss, its_gradient, its_boxes = loss_gradient_and_boxes(run, shapes, DEVICE)
    shifts = [
        np.abs(ours - its).max(initial=0) if ours.shape == its.shape else np.inf
        for ours, its in zip(boxes, its_boxes, strict=True)
    ]
    return [
        check("relative difference in the loss", abs(its_loss / loss - 1), 0, 1e-4),
        check(
            "relative difference in the gradient", float((its_gradient - gradient).norm() / gradient.norm()), 0, 1e-2
        ),
        check("largest difference in a detection, in pixels (a GPU predicts in float16)", max(shifts), 0, 1),
    ]


def check_waits() -> list[bool]:
    """A dense loss waits twice for the device: to learn the number of objects, and of the cells that they get.

    It assigns a second time if every cell learns a box.
    """
    passed = []
    for loss, most in ((DenseLoss((8,)), 2), (SoftmaxLoss((8,)), 2), (DenseLoss((8,), box_cells="inside"), 4)):
        output, boxes = torch.randn(2, 64, 7, device=DEVICE), torch.tensor([[[0.1, 0.2, 0.6, 0.9]]] * 2, device=DEVICE)
        labels = torch.zeros(2, 1, dtype=torch.long, device=DEVICE)
        if DEVICE == "cuda":
            with warnings.catch_warnings(record=True) as waits:
                warnings.simplefilter("always")
                torch.cuda.set_sync_debug_mode("warn")
                loss(output, boxes, labels)
                torch.cuda.set_sync_debug_mode("default")
            count = sum("called a synchronizing" in str(each.message) for each in waits)
            passed.append(check(f"waits in {type(loss).__name__}", count, 0, most))
    return passed


def frames_a_second(model: str) -> tuple[float, float]:
    """Ours and plain PyTorch's at batch 1, from pixels in the host's memory to decoded boxes there."""
    plain = plain_pytorch.frames_a_second(model, DEVICE)
    save_weights(weights := Path("model.safetensors"), plain_pytorch.untrained(model))
    runtime = Detector.load(weights, device=DEVICE).runtime
    image = np.zeros((side := runtime.header.spec.input_size, side, 3), np.uint8)
    return 1000 / measure(lambda: runtime(image)).median_ms, plain


def time_models(data: list[str]) -> None:
    """A GPU's runs are compiled, as long ones are by default."""
    steps, own = (250, ["compile=true"]) if DEVICE == "cuda" else (4, ["model.input_size=64", "optim.batch_size=4"])
    print("\n| | Ours | Peak MB of the host | Beside |\n|---|---|---|---|")
    for model in MODELS:
        print(training_row(model, steps, [*data, *own], ", training"), flush=True)
        _, megabytes, (ours, plain) = call("gpu_check.frames_a_second", model)
        print(Row(f"`{model}`, batch 1", f"{ours:,.0f} FPS", megabytes, f"Plain PyTorch: {plain:,.0f} FPS"), flush=True)


if __name__ == "__main__":
    if DEVICE == "cpu":
        print("There is no GPU, so this only tries the script.")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["YOLOV1_CACHE"] = scratch
        folders = Path(scratch, "run"), Path(scratch, "shapes")
        passed = check_stopping_and_resuming(*folders) + check_against_the_cpu(*folders) + check_waits()
        time_models(sys.argv[1:] or ["data=shapes", f"data.root={folders[1]}"])
    sys.exit(not all(passed))
