"""Stopping a run that has diverged, before it replaces a good file."""

import math

import torch
from lightning import Trainer

from yolov1.core.errors import UserError
from yolov1.training.ranks import largest_among_ranks

EXPLOSION = 1000  # times the loss of the first batch


class Diverged(UserError):
    """Raised on all ranks at once."""


def check_loss(trainer: Trainer, losses: dict[str, float], first_loss: float) -> None:
    """The arguments must be the same on all ranks."""
    if broken := [name for name, value in losses.items() if not math.isfinite(value)]:
        raise _diverged(trainer, f"the loss ({', '.join(broken[1:])}) was not finite")
    if losses["loss"] > EXPLOSION * max(1, abs(first_loss)):
        raise _diverged(trainer, f"the loss had exploded from {first_loss:.3g} to {losses['loss']:.3g}")


def check_weights(trainer: Trainer) -> None:
    sums = torch.stack([tensor.sum().float() for tensor in trainer.lightning_module.state_dict().values()])
    if largest_among_ranks(trainer, not sums.isfinite().all())[0]:
        raise _diverged(trainer, "the weights were not finite")


def _diverged(trainer: Trainer, what: str) -> Diverged:
    return Diverged(
        f"Training diverged: {what} by step {trainer.global_step}.\n"
        "Any checkpoint from before that is kept. Lower optim.lr, or optim.max_gradient_norm."
    )
