"""Checks a GPU against the CPU, then times training on it. Unattended; exits non-zero if a check fails.

    python benchmarks/gpu_check.py data.root=PATH data.years=[2007]

The overrides choose the data that is timed. Without any it is generated shapes, which load faster than VOC.
With no GPU the CPU stands in for it, on smaller work: that tests this script, and nothing about CUDA.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from training_speed import compare, train

from yolov1.data.augment import scoring_pipeline
from yolov1.data.opening import open_split
from yolov1.data.samples import Draw, Samples
from yolov1.inference.detector import Detector
from yolov1.models.loss import PaperLoss
from yolov1.training.batching import collate
from yolov1.weights.file import load_network

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
IMAGES = 32


def check(name: str, value: float, low: float, high: float) -> bool:
    passed = low <= value <= high
    print(f"{'ok    ' if passed else 'FAILED'} {name}: {value:.3g} (from {low:g} to {high:g} passes)", flush=True)
    return passed


def loss_gradient_and_boxes(run: Path, shapes: Path, device: str) -> tuple[float, torch.Tensor, list[np.ndarray]]:
    network, records = load_network(run).to(device), open_split(shapes, "test")[0].records[:IMAGES]
    samples = Samples(records, scoring_pipeline(network.spec.input_size, network.spec.resize, classifier=False))
    images, boxes, labels, *_ = (part.to(device) for part in collate([samples[Draw(i)] for i in range(IMAGES)]))
    output = network(images)
    if device == "cuda":
        torch.cuda.set_sync_debug_mode("error")  # the loss must not wait for the device
    loss = sum(PaperLoss(network.spec.boxes_per_cell)(output, boxes, labels).values())
    if device == "cuda":
        torch.cuda.set_sync_debug_mode("default")
    loss.backward()
    detector = Detector.load(run, device=device)
    gradient = torch.cat([parameter.grad.flatten().cpu() for parameter in network.parameters()])
    return loss.item(), gradient, [found.boxes for found in detector([record.path for record in records])]


def main(overrides: list[str]) -> bool:
    if DEVICE == "cpu":
        print("There is no GPU, so this only tries the script.")
    with tempfile.TemporaryDirectory() as scratch:
        run, shapes = Path(scratch, "run"), Path(scratch, "shapes")
        summary = train(run, "experiment=quickstart", f"data.root={shapes}", f"trainer.accelerator={DEVICE}")
        passed = [check(f"quickstart mAP on {summary['device']}", summary["test_map"], 0.8, 1)]

        torch.backends.cudnn.allow_tf32 = False  # compare like with like
        loss, gradient, boxes = loss_gradient_and_boxes(run, shapes, "cpu")
        its_loss, its_gradient, its_boxes = loss_gradient_and_boxes(run, shapes, DEVICE)
        shifts = [
            np.abs(ours - its).max(initial=0) if ours.shape == its.shape else np.inf
            for ours, its in zip(boxes, its_boxes, strict=True)
        ]
        passed += [
            check("relative difference in the loss", abs(its_loss / loss - 1), 0, 1e-4),
            check(
                "relative difference in the gradient",
                ((its_gradient - gradient).norm() / gradient.norm()).item(),
                0,
                1e-2,
            ),
            check("largest difference in a detection, in pixels (a GPU predicts in float16)", max(shifts), 0, 1),
        ]

        data = overrides or ["data=shapes", f"data.root={shapes}"]
        if DEVICE == "cuda":
            for model in ("yolo", "fast_yolo"):
                compare([f"model={model}", *data], steps=150)
        else:
            compare(["model=fast_yolo", "model.input_size=64", *data], steps=5)
    return all(passed)


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:]))
