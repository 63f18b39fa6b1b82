"""What training a detector and pretraining a classifier share."""

import copy
from abc import ABC, abstractmethod
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import torch
from lightning import LightningModule, Trainer
from torch import Tensor
from torch.optim import Optimizer

from yolov1.evaluation.scores import Scores
from yolov1.models.network import Network
from yolov1.structures import Batch, Detections, Split
from yolov1.training.datamodule import DataModule
from yolov1.training.settings import OptimSettings


class Result(NamedTuple):
    """Of one pass over a split."""

    metrics: dict[str, float]
    headline: str
    scores: Scores | None = None  # a detector's


def log_row(trainer: Trainer, metrics: dict[str, float]) -> None:
    """Unlike `self.log`, this counts steps the same in a resumed run."""
    for logger in trainer.loggers:
        logger.log_metrics({"epoch": trainer.current_epoch, **metrics}, trainer.global_step)


class TrainingModule(LightningModule, ABC):
    ranked_by: str  # the metric that picks the weights to keep

    def __init__(self, network: Network, data: DataModule, optim: OptimSettings) -> None:
        super().__init__()
        self.network, self.data, self.optim = network, data, optim
        self.average = copy.deepcopy(network).requires_grad_(False) if optim.average_decay else None
        self.result: Result | None = None

    @abstractmethod
    def loss_terms(self, output: Tensor, batch: Batch) -> dict[str, Tensor]: ...

    @abstractmethod
    def predict(self, images: Tensor, sizes: list[tuple[int, int]]) -> list[Detections]:
        """images: (N, side, side, 3) RGB uint8. Boxes come in pixels of `sizes`, which are widths and heights."""

    @abstractmethod
    def start_scoring(self, split: Split) -> None: ...

    @abstractmethod
    def score_batch(self, batch: Batch, counts: Tensor) -> None:
        """`counts` is (N,) bool: false for the images that only fill up a rank's share."""

    @abstractmethod
    def finish_scoring(self) -> Result: ...

    @property
    def scored_network(self) -> Network:
        """The network that is validated and saved."""
        return self.average or self.network

    def on_train_batch_start(self, batch: Batch, batch_idx: int) -> None:
        # Dropout then depends on where in the run we are, and a checkpoint needs no generator's state.
        where = (self.data.seed, self.current_epoch, batch_idx, self.global_rank)
        torch.manual_seed(np.random.SeedSequence(where).generate_state(1).item())

    def training_step(self, batch: Batch) -> dict[str, Any]:
        terms = self.loss_terms(self.network(batch.images), batch)
        values = torch.stack(list(terms.values()))
        return {"loss": values.sum(), "names": list(terms), "values": values.detach()}

    def configure_optimizers(self) -> Optimizer:
        members = defaultdict(list)
        for name, parameter in self.network.named_parameters():
            if parameter.requires_grad:
                # As in darknet, biases and the scales of batch norm don't decay.
                is_exempt = parameter.ndim == 1 or name.endswith("bias")
                members[is_exempt, self.optim.backbone_share if name.startswith("backbone.") else 1].append(parameter)
        groups = [
            {"params": parameters, "weight_decay": 0.0 if is_exempt else self.optim.weight_decay, "share": share}
            for (is_exempt, share), parameters in sorted(members.items())
        ]
        # A fused optimiser undoes float16's loss scaling itself, which is too late for clipping.
        fused = self.trainer.precision != "16-mixed"
        if self.optim.name == "sgd":
            return torch.optim.SGD(groups, self.optim.lr, self.optim.momentum, fused=fused)
        return torch.optim.AdamW(groups, self.optim.lr, (self.optim.momentum, 0.999), fused=fused)

    def configure_gradient_clipping(self, optimizer: Optimizer, *args: Any, **kwargs: Any) -> None:
        # Lightning's own clipping refuses fused optimisers.
        if self.optim.max_gradient_norm:
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), self.optim.max_gradient_norm)

    def optimizer_step(self, *args: Any, **kwargs: Any) -> None:
        super().optimizer_step(*args, **kwargs)
        if self.average and self.optim.average_decay:
            # Early on the average is short, or the initial weights would linger in it.
            decay = min(self.optim.average_decay, self.global_step / (self.global_step + 10))
            pairs = zip(self.average.state_dict().values(), self.network.state_dict().values(), strict=True)
            averaged, current = zip(*(pair for pair in pairs if pair[0].is_floating_point()), strict=True)
            torch._foreach_lerp_(averaged, current, 1 - decay)

    def on_validation_epoch_start(self) -> None:
        self.start_scoring(self._scored_split)

    def validation_step(self, batch: Batch) -> None:
        # In float32, so that the figure is the one that the saved weights get from `yolov1 eval`.
        with torch.autocast(self.device.type, enabled=False):
            self.score_batch(batch, batch.places < len(self._scored_split.records))

    def on_validation_epoch_end(self) -> None:
        result = self.finish_scoring()
        prefix = "test" if self.trainer.testing else "val"
        self.result = result._replace(metrics={f"{prefix}_{name}": value for name, value in result.metrics.items()})
        if self.trainer.validating:
            log_row(self.trainer, self.result.metrics)

    def on_test_epoch_start(self) -> None:
        self.on_validation_epoch_start()

    def test_step(self, batch: Batch) -> None:
        self.validation_step(batch)

    def on_test_epoch_end(self) -> None:
        self.on_validation_epoch_end()

    @property
    def _scored_split(self) -> Split:
        split = self.data.splits.test if self.trainer.testing else self.data.splits.val
        assert split is not None
        return split
