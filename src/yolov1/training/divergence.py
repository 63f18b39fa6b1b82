"""Stopping a run that has left the finite numbers, before it replaces a good file."""

import math

import torch
from lightning import Trainer

from yolov1.errors import UserError
from yolov1.training.ranks import largest_among_ranks


class Diverged(UserError):
    """Raised on all ranks at once."""

    def __init__(self, trainer: Trainer, what: str) -> None:
        rate = max(group["lr"] for group in trainer.optimizers[0].param_groups)
        super().__init__(
            f"Training diverged: {what} not finite by step {trainer.global_step}, at a learning rate of {rate:.3g}.\n"
            "Any checkpoint from before that is kept. Lower optim.lr, or optim.max_gradient_norm."
        )


def check_loss(trainer: Trainer, terms: dict[str, float]) -> None:
    """`terms` must be the same on all ranks."""
    if broken := [name for name, value in terms.items() if not math.isfinite(value)]:
        raise Diverged(trainer, f"the loss ({', '.join(broken)}) was")


def check_weights(trainer: Trainer) -> None:
    sums = torch.stack([tensor.sum().float() for tensor in trainer.lightning_module.state_dict().values()])
    if largest_among_ranks(trainer, not sums.isfinite().all())[0]:
        raise Diverged(trainer, "the weights were")
