"""The processes of a distributed run."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lightning import Trainer


def is_first_process() -> bool:
    """Whether this is rank 0, as far as torchrun, SLURM and Lightning's launcher tell before there is a Trainer."""
    names = ["RANK"] if "RANK" in os.environ else ["LOCAL_RANK", "NODE_RANK", "SLURM_PROCID"]
    return all(os.environ.get(name, "0") == "0" for name in names)


def largest_among_ranks(trainer: Trainer, *values: float) -> list[float]:
    """Every rank must call this, and gets the same answer: ranks that decided alone would wait for each other."""
    if trainer.world_size == 1:
        return list(values)
    import torch

    own = torch.tensor(values, dtype=torch.float64, device=trainer.strategy.root_device)
    return trainer.strategy.reduce(own, reduce_op="max").tolist()
