"""An exponential moving average of the weights."""

from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import WeightAveraging
from torch import Tensor


class EMA(WeightAveraging):
    """Lightning's averaging, with a warm-up: without one, the initial weights linger in the average of a short run."""

    def __init__(self, decay: float) -> None:
        super().__init__(multi_avg_fn=self._update)
        self.decay = decay

    @property
    def network(self) -> Any:
        """The averaged network, or None outside of training."""
        return self._average_model.module.network if self._average_model else None

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        super().on_train_end(trainer, pl_module)  # which leaves the average in the module
        self._average_model, self._latest_update_step = None, 0

    def teardown(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        self._average_model = None

    def _update(self, averaged: list[Tensor], current: list[Tensor], _count: Tensor) -> None:
        step = self._latest_update_step + 1
        if averaged[0].is_floating_point():
            torch._foreach_lerp_(averaged, current, 1 - min(self.decay, step / (step + 10)))
        else:
            torch._foreach_copy_(averaged, current)
