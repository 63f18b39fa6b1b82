"""The processes of a distributed run."""

from __future__ import annotations

import functools
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lightning import Trainer


def is_first_process() -> bool:
    """Whether this is rank 0, as far as torchrun, SLURM and Lightning's launcher tell before there is a Trainer."""
    names = ["RANK"] if "RANK" in os.environ else ["LOCAL_RANK", "NODE_RANK", "SLURM_PROCID"]
    return all(os.environ.get(name, "0") == "0" for name in names)


def largest_among_ranks(trainer: Trainer, *values: float) -> list[float]:
    """The largest of each value. Every rank must call this: ranks that decided alone would wait for each other."""
    if trainer.world_size == 1:
        return list(values)
    import torch

    own = torch.tensor(values, dtype=torch.float64)
    torch.distributed.all_reduce(own, torch.distributed.ReduceOp.MAX, _cpu_group(torch.distributed.group.WORLD))
    return own.tolist()


@functools.cache
def _cpu_group(world: object) -> Any:
    """A group for values on the host. Through NCCL, asking at every step would make each GPU wait."""
    import torch

    return torch.distributed.new_group(backend="gloo")
