"""When `torch.compile` pays, and how to call it."""

from collections.abc import Callable
from typing import Any, Literal

import torch
from lightning import Trainer

from yolov1.models.network import Network
from yolov1.training.progress import timer_of

Compile = bool | Literal["auto"]

MIN_BATCHES = 5000  # which repay a minute of compiling
MIN_SECONDS = 1800  # under a shorter time limit, that minute would use up the schedule's warm-up


def compiled_forward(network: Network, trainer: Trainer, setting: Compile) -> Callable[[Any], Any] | None:
    """The network's compiled pass for training, or None if it should run as it is."""
    if not (is_worth_compiling(network, trainer) if setting == "auto" else setting):
        return None
    forward = torch.compile(network.forward)
    # Nobody asked for it, so a missing C compiler or a part that doesn't compile mustn't end the run.
    return torch._dynamo.config.patch(suppress_errors=True)(forward) if setting == "auto" else forward


def is_worth_compiling(network: Network, trainer: Trainer) -> bool:
    """Only in a long run on a GPU: a CPU is slower with it, and the baselines' heads run inside their losses."""
    batches = (trainer.estimated_stepping_batches - trainer.global_step) * trainer.accumulate_grad_batches
    timer = timer_of(trainer)
    is_long = batches >= MIN_BATCHES and (not timer or (timer.time_remaining() or 0) >= MIN_SECONDS)
    is_free = not (network.spec.is_baseline or torch.are_deterministic_algorithms_enabled())
    return trainer.strategy.root_device.type == "cuda" and is_long and is_free
