"""Making the optimiser and the scheduler that the settings name."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from lightning import Trainer
from lightning.pytorch.utilities.types import LRSchedulerConfigType
from torch import nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import ReduceLROnPlateau

from yolov1.core.errors import UserError
from yolov1.core.parts import TARGET, instantiate
from yolov1.training.progress import run_progress
from yolov1.training.settings import OptimSettings

FUSED_ON_EVERY_DEVICE = ("torch.optim.SGD", "torch.optim.Adam", "torch.optim.AdamW", "yolov1.training.Muon")


def make_optimizer(
    parameters: Iterable[tuple[str, nn.Parameter]], optim: OptimSettings, lr: float, may_fuse: bool = True
) -> Optimizer:
    """An optimiser with groups for the backbone and the rest, each with and without weight decay."""
    part = dict(optim.optimizer)
    if part.pop("lr", optim.lr) != optim.lr:
        raise UserError("optim.optimizer.lr would have no effect. Remove it, and set optim.lr.")
    weight_decay = part.get("weight_decay", optim.weight_decay)
    members = defaultdict(list)
    for name, parameter in parameters:
        if parameter.requires_grad:
            # As in darknet, biases and the scales of batch norm don't decay.
            is_exempt = parameter.ndim == 1 or name.endswith("bias")
            members[is_exempt, optim.backbone_share if name.startswith("network.backbone.") else 1].append(parameter)
    groups = [
        {"params": own, "lr": lr * multiplier, "weight_decay": 0.0 if is_exempt else weight_decay}
        for (is_exempt, multiplier), own in sorted(members.items())
    ]
    fused = {"fused": may_fuse} if part[TARGET] in FUSED_ON_EVERY_DEVICE else {}
    return instantiate(part | {"_args_": [groups]}, "optim.optimizer", lr=lr, **fused)


def offered_to_scheduler(optimizer: Optimizer, progress: Callable[[int], float], steps: float) -> dict[str, Any]:
    length = {"total_steps": steps, "T_max": steps} if steps < math.inf else {}
    peaks = [group["lr"] for group in optimizer.param_groups]
    return {"optimizer": optimizer, "progress": progress, "max_lr": peaks, **length}


def make_scheduler(optimizer: Optimizer, optim: OptimSettings, trainer: Trainer, monitor: str) -> LRSchedulerConfigType:
    """The scheduler as `configure_optimizers` returns it. One that waits for a plateau follows `monitor`."""
    offered = offered_to_scheduler(optimizer, partial(run_progress, trainer), trainer.estimated_stepping_batches)
    scheduler = instantiate(optim.scheduler, "optim.scheduler", **offered)
    if isinstance(scheduler, ReduceLROnPlateau):
        metric = monitor if scheduler.mode == "max" else "loss"
        return {"scheduler": scheduler, "interval": "epoch", "monitor": metric, "strict": False}
    return {"scheduler": scheduler, "interval": "step"}
