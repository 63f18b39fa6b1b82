"""What we are measured against: the same networks, run as a first implementation would, and the hardware's limit."""

import itertools
import logging
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from yolov1 import build, load_config
from yolov1.config.trainer import build_trainer
from yolov1.core.timer import measure
from yolov1.data.datasets.voc import VOC_CLASSES
from yolov1.models.depthwise import DepthwiseConv
from yolov1.models.network import Network
from yolov1.training.callbacks.monitor import WARMUP_BATCHES

MAX_STEPS = 50


def untrained(model: str, classes: tuple[str, ...] = VOC_CLASSES) -> Network:
    """Random weights take as long as trained ones."""
    return Network(load_config(f"model={model}").model.spec(classes)).eval()


def wait_for(device: torch.device) -> float:
    """The time, once the device has done all that it was given."""
    getattr(torch, device.type).synchronize()
    return time.perf_counter()


def textbook(network: Network) -> Network:
    """In place: each activation before its pool, torch's own depthwise gradients, and the default memory layout."""
    for layers in list(network.modules()):
        if isinstance(layers, DepthwiseConv):
            layers.__class__ = nn.Conv2d
        for (first, pool), (second, activation) in itertools.pairwise(list(layers.named_children())):
            if isinstance(pool, nn.MaxPool2d) and isinstance(activation, nn.LeakyReLU):
                setattr(layers, first, activation)
                setattr(layers, second, pool)
    return network.to(memory_format=torch.contiguous_format)


def channels_first(images: Tensor) -> Tensor:
    """(N, side, side, 3), in the memory of a contiguous (N, 3, side, side)."""
    return images.permute(0, 3, 1, 2).contiguous().permute(0, 2, 3, 1)


def trained_images_a_second(overrides: list[str]) -> dict[str, float]:
    """A hand-written loop in float32 with PyTorch's defaults, on the run's own data, batches and loss.

    The limit is the rate at which the device multiplies matrices, in the precision that train.py would use.
    """
    logging.disable(logging.INFO)
    settings = load_config(*overrides)
    module, data = build(settings, loads_weights=False)
    data.trainer = build_trainer(settings, Path.cwd(), [], [])
    device = data.trainer.strategy.root_device
    torch.backends.cudnn.benchmark = False  # the Trainer has just switched it on
    network = textbook(module.network).to(device).train()
    optimiser = torch.optim.SGD(network.parameters(), lr=1e-5, momentum=0.9, weight_decay=5e-4)
    loss, plan, loader = module.loss, data.plan, data.train_dataloader()

    def learn_from(images: Tensor, boxes: Tensor, labels: Tensor) -> None:
        terms = loss(network(channels_first(images.to(device))), boxes.to(device), labels.to(device))
        (sum(terms.values()) / plan.accumulate).backward()

    count = min(settings.trainer.max_steps, MAX_STEPS) * plan.accumulate
    for number, batch in enumerate(itertools.islice(itertools.chain.from_iterable(itertools.repeat(loader)), count), 1):
        learn_from(*batch[:3])
        if number % plan.accumulate == 0:
            optimiser.step()
            optimiser.zero_grad()
        if number == WARMUP_BATCHES:
            start = wait_for(device)
    plain = (count - WARMUP_BATCHES) * plan.per_device / (wait_for(device) - start)

    forward = {layer: 0 for layer in network.modules() if isinstance(layer, nn.Conv2d | nn.Linear)}
    for layer in forward:
        layer.register_forward_hook(
            lambda own, _, out: forward.update({own: forward[own] + out.numel() * own.weight[0].numel()})
        )
    learn_from(*(part[:2] for part in batch[:3]))
    # Two FLOPs for each multiply-add, and as much again for each of a trained layer's two gradients.
    flops = sum(2 * work * (3 if layer.weight.requires_grad else 1) for layer, work in forward.items()) / 2
    kind = torch.bfloat16 if data.trainer.precision == "bf16-mixed" else torch.float32
    return {"plain": plain, "limit": peak_flops(device, kind) / flops}


@torch.no_grad()
def frames_a_second(model: str, device: str) -> float:
    """At batch 1, from pixels in the host's memory to decoded boxes there."""
    network = textbook(untrained(model)).to(device)
    images = torch.zeros(1, network.spec.input_size, network.spec.input_size, 3, dtype=torch.uint8)
    timing = measure(lambda: [part.cpu() for part in network.detect(channels_first(images.to(device)))])
    return 1000 / timing.median_ms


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
