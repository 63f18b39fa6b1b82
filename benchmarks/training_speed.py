"""Images a second through train.py, beside plain PyTorch fed by the same loader, and the matrix-multiply limit.

    python benchmarks/training_speed.py --steps 6 model=fast_yolo data.root=PATH data.years=[2007]

Each contender runs in a process of its own, one after another.
"""

import argparse
import itertools
import json
import multiprocessing
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
from tabulate import tabulate
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from yolov1.models.loss import PaperLoss
from yolov1.training import assemble
from yolov1.training.monitor import WARMUP_BATCHES
from yolov1.training.run_folder import RunConfig, RunFolder

TRAIN_PY = Path(__file__).parents[1] / "train.py"
TRAINING_ONLY = ["data.val_split=null", "data.test_split=null", "checkpoint.every_n_epochs=9999"]


def train(folder: Path, *overrides: str) -> dict:
    """The run's summary."""
    command = [sys.executable, TRAIN_PY, *overrides, f"hydra.run.dir={folder}"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return json.loads((folder / "summary.json").read_text())


def wait_for(device: torch.device) -> float:
    """The time, once the device has done all that it was given."""
    getattr(torch, device.type).synchronize()
    return time.perf_counter()


def textbook(layers: nn.Module) -> nn.Module:
    """The same layers with each activation before its pool, and weights in the default memory layout."""
    if isinstance(layers, nn.Sequential):
        modules = list(layers)
        for index in range(len(modules) - 1):
            if isinstance(layers[index], nn.MaxPool2d) and isinstance(layers[index + 1], nn.LeakyReLU):
                modules[index : index + 2] = layers[index + 1], layers[index]
        layers = nn.Sequential(*modules)
    return layers.to(memory_format=torch.contiguous_format)


def plain_pytorch(config: RunConfig) -> dict[str, float]:
    """A hand-written loop in float32 with PyTorch's defaults, on the run's own data, batches and loss."""
    data = assemble.build_data(config)
    ours = assemble.build_network(config, data.source.classes)
    data.trainer = assemble.build_trainer(config, Path.cwd())
    device = data.trainer.strategy.root_device
    torch.backends.cudnn.benchmark = False  # the Trainer has just switched it on
    network = nn.Sequential(*map(textbook, (ours.backbone.layers, ours.neck, ours.head))).to(device)
    optimiser = torch.optim.SGD(network.parameters(), lr=1e-5, momentum=0.9, weight_decay=5e-4)
    loss, plan, loader = PaperLoss(config.model.boxes_per_cell), data.plan, data.train_dataloader()

    count = config.trainer.max_steps * plan.accumulate
    for number, batch in enumerate(itertools.islice(itertools.chain.from_iterable(itertools.repeat(loader)), count), 1):
        images = batch.images.to(device).permute(0, 3, 1, 2).contiguous() / 127.5 - 1
        terms = loss(network(images), batch.boxes.to(device), batch.labels.to(device))
        (sum(terms.values()) / plan.accumulate).backward()
        if number % plan.accumulate == 0:
            optimiser.step()
            optimiser.zero_grad()
        if number == WARMUP_BATCHES:
            start = wait_for(device)
    speeds = {"plain PyTorch, float32": (count - WARMUP_BATCHES) * plan.per_device / (wait_for(device) - start)}

    with FlopCounterMode(display=False) as flops:
        network(images[:2]).sum().backward()
    for name, kind in (("float32", torch.float32), ("bfloat16", torch.bfloat16)):
        if kind == torch.float32 or data.trainer.precision == "bf16-mixed":
            speeds[f"matrix-multiply limit, {name}"] = peak_flops(device, kind) / (flops.get_total_flops() / 2)

    batches = iter(loader)
    next(batches)
    start = time.perf_counter()
    loaded = sum(len(batch.images) for batch in itertools.islice(batches, 60))
    speeds[f"the loader alone, {loader.num_workers} workers"] = loaded / (time.perf_counter() - start)
    return speeds


def peak_flops(device: torch.device, kind: torch.dtype) -> float:
    """The better of a large matrix product and a large convolution, which different libraries compute."""
    side = 8192 if device.type == "cuda" else 2048
    matrix = torch.rand(side, side, device=device, dtype=kind)
    maps = torch.rand(side // 128, 28, 28, 256, device=device, dtype=kind).permute(0, 3, 1, 2)
    kernels = torch.rand(512, 3, 3, 256, device=device, dtype=kind).permute(0, 3, 1, 2)

    def rate(operation: Callable[[], object]) -> float:
        with FlopCounterMode(display=False) as flops:
            operation()
        times = [wait_for(device)]
        for _ in range(8):
            operation()
            times.append(wait_for(device))
        return flops.get_total_flops() / min(after - before for before, after in itertools.pairwise(times))

    return max(rate(lambda: matrix @ matrix), rate(lambda: torch.conv2d(maps, kernels)))


def send_plain_pytorch(config: RunConfig, results: multiprocessing.Queue) -> None:
    multiprocessing.set_start_method("fork" if sys.platform == "linux" else "spawn", force=True)  # as in train.py
    results.put(plain_pytorch(config))


def compare(overrides: list[str], steps: int) -> None:
    settings = [*overrides, *TRAINING_ONLY, f"trainer.max_steps={steps}"]
    with tempfile.TemporaryDirectory() as scratch:
        default = train(Path(scratch, "default"), *settings)
        speeds = {f"train.py ({default['device']})": default["images_per_second"]}
        if "bf16" in default["device"]:
            exact = train(Path(scratch, "float32"), *settings, "trainer.precision=32-true")
            speeds["train.py trainer.precision=32-true"] = exact["images_per_second"]
        config = RunFolder(Path(scratch, "default")).read_config()
    context = multiprocessing.get_context("spawn")
    results = context.Queue()
    baseline = context.Process(target=send_plain_pytorch, args=(config, results))
    baseline.start()
    baseline.join()
    speeds |= results.get(timeout=1)
    rows = [(name, speed, speed / speeds["plain PyTorch, float32"]) for name, speed in speeds.items()]
    print(f"\n{' '.join(overrides)}; {steps} steps; torch {torch.__version__}")
    print(tabulate(rows, ("", "img/s", "x plain"), floatfmt=".1f"), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=6)
    parser.add_argument("overrides", nargs="*")
    options = parser.parse_args()
    compare(options.overrides, options.steps)
