"""Learning rate schedulers that fit themselves to the run's length, in steps or by the clock."""

import math
from collections.abc import Callable
from typing import Any

from pydantic import NonNegativeFloat, NonNegativeInt
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from yolov1.core.spec import Fraction, Probability

WARMUP_START = 0.1  # the paper rises from 1e-3 to 1e-2
MILESTONE_FACTOR = 0.1


class WarmupLR(LRScheduler):
    """A linear warm-up from a tenth of the rate, for `warmup_steps` or `warmup_fraction` of the run, if that is less.

    `progress` maps the number of steps taken to the fraction of the run that is over. Subclasses give the decay.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        progress: Callable[[int], float],
        warmup_steps: NonNegativeInt,
        warmup_fraction: Fraction,
    ) -> None:
        self.progress, self.warmup_steps, self.warmup_fraction = progress, warmup_steps, warmup_fraction
        super().__init__(optimizer)

    def decay(self, progress: float) -> float:
        return 1

    def get_lr(self) -> list[Any]:
        progress = self.progress(self.last_epoch)
        warmth = max(self.last_epoch / self.warmup_steps, progress / self.warmup_fraction) if self.warmup_steps else 1
        factor = (WARMUP_START + (1 - WARMUP_START) * min(1, warmth)) * self.decay(progress)
        return [peak * factor for peak in self.base_lrs]

    def state_dict(self) -> dict[str, Any]:
        """Only the step is saved, so that the schedule also fits a run that resumes with another length."""
        return {"last_epoch": self.last_epoch}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.last_epoch, self._last_lr = state_dict["last_epoch"], []
        for group, rate in zip(self.optimizer.param_groups, self.get_lr(), strict=True):
            group["lr"] = rate
            self._last_lr.append(rate)


class WarmupDecayLR(WarmupLR):
    """Drops tenfold at each of `milestones`, which are fractions of the run, and decays as (1 - progress) ** power."""

    def __init__(self, milestones: tuple[Fraction, ...] = (), power: NonNegativeFloat = 0, **warmup: Any) -> None:
        self.milestones, self.power = milestones, power
        super().__init__(**warmup)

    def decay(self, progress: float) -> float:
        return MILESTONE_FACTOR ** sum(progress >= each for each in self.milestones) * (1 - progress) ** self.power


class WarmupCosineLR(WarmupLR):
    """Decays along half a cosine, to `final_factor` times the peak rate."""

    def __init__(self, final_factor: Probability = 0, **warmup: Any) -> None:
        self.final_factor = final_factor
        super().__init__(**warmup)

    def decay(self, progress: float) -> float:
        return self.final_factor + (1 - self.final_factor) * (1 + math.cos(math.pi * progress)) / 2
