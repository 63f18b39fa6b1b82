"""One DataModule for every data set."""

import gc
import signal
import sys
from collections.abc import Iterable
from functools import cached_property
from types import TracebackType
from typing import Any

import cv2
from lightning import LightningDataModule, Trainer
from torch.utils.data import DataLoader

from yolov1.data.augment import Pipeline
from yolov1.data.samples import Draw, Samples
from yolov1.data.source import Source, SplitNames, Splits, spread
from yolov1.errors import UserError
from yolov1.structures import Batch, Split
from yolov1.training import hardware
from yolov1.training.batching import BatchPlan, ShuffledDraws, collate, plan_batches, scoring_draws
from yolov1.training.signals import STOP_SIGNALS

PREVIEW_IMAGES = 12


class DataModule(LightningDataModule):
    trainer: Trainer

    def __init__(
        self,
        source: Source,
        names: SplitNames,
        training: Pipeline,
        scoring: Pipeline,
        *,
        input_size: int,
        seed: int,
        images_per_step: int,
        limit: int | None = None,
        batch_size: int | None = None,
        accumulate: int | None = None,
        num_workers: int | None = None,
        cache_gb: float = 0,
    ) -> None:
        """`batch_size`, `accumulate` and `num_workers` suit the hardware when they are left out."""
        super().__init__()
        self.source, self.names, self.limit = source, names, limit
        self.training, self.scoring, self.input_size = training, scoring, input_size
        self.images_per_step, self.batch_size, self.accumulate = images_per_step, batch_size, accumulate
        self.seed, self.num_workers, self.cache_gb = seed, num_workers, cache_gb
        self._start = (0, 0)  # epoch and batch

    @cached_property
    def splits(self) -> Splits:
        return self.source.read(self.names, self.limit)

    @cached_property
    def plan(self) -> BatchPlan:
        roomy = hardware.roomy_batch_size(self.trainer.strategy.root_device, self.input_size)
        images = len(self.splits.train.records)
        return plan_batches(
            self.images_per_step, self.trainer.world_size, images, roomy, self.batch_size, self.accumulate
        )

    @cached_property
    def preview(self) -> Batch:
        """A few unaugmented images to draw predictions on, unseen in training where there are such."""
        split = self.splits.val or self.splits.test or self.splits.train
        samples = Samples(spread(split.records, PREVIEW_IMAGES), self.scoring)
        return collate([samples[Draw(place)] for place in range(len(samples))])

    def setup(self, stage: str) -> None:
        self.trainer.accumulate_grad_batches = self.plan.accumulate

    def train_dataloader(self) -> DataLoader[Any]:
        samples = Samples(self.splits.train.records, self.training, self.cache_gb * 1e9 / max(1, self._workers))
        draws = ShuffledDraws(len(samples), self.plan, self.trainer.global_rank, self.seed, *self._start)
        return self._loader(samples, draws)

    def val_dataloader(self) -> DataLoader[Any] | list[Any]:
        return self._scoring_loader(self.splits.val)

    def test_dataloader(self) -> DataLoader[Any] | list[Any]:
        return self._scoring_loader(self.splits.test)

    def state_dict(self) -> dict[str, Any]:
        """Where the next batch comes from."""
        done = self.trainer.fit_loop.epoch_loop.batch_progress.current.ready
        epochs, batch = divmod(done, int(self.trainer.num_training_batches))
        return {"epoch": self.trainer.current_epoch + epochs, "batch": batch, "plan": list(self.plan)}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        before = BatchPlan(*state_dict["plan"])
        if before.per_step != self.plan.per_step or (state_dict["batch"] and before != self.plan):
            raise UserError(
                f"This run was saved with {before.devices} device(s) taking {before.per_device} images each. "
                f"Resume it the same way: data.batch_size={before.per_device} and trainer.devices."
            )
        self._start = (state_dict["epoch"], state_dict["batch"])

    def _scoring_loader(self, split: Split | None) -> DataLoader[Any] | list[Any]:
        if split is None:
            return []
        draws = scoring_draws(len(split.records), self.trainer.world_size, self.trainer.global_rank)
        return self._loader(Samples(split.records, self.scoring), draws)

    @property
    def _workers(self) -> int:
        if self.num_workers is not None:
            return self.num_workers
        return hardware.best_worker_count(self.trainer.strategy.root_device, self.trainer.num_devices)

    def _loader(self, samples: Samples, draws: Iterable[Draw]) -> DataLoader[Any]:
        on_gpu = self.trainer.strategy.root_device.type == "cuda"
        return make_loader(samples, draws, self.plan.per_device, self._workers, pin_memory=on_gpu)


def make_loader(
    samples: Samples, draws: Iterable[Draw], batch_size: int, workers: int, pin_memory: bool
) -> DataLoader[Any]:
    # OpenCV's own threads would only fight torch's, or the other workers.
    cv2.setNumThreads(0)
    return DataLoader(
        samples,  # type: ignore[arg-type]  # a Dataset in all but name, as `data` doesn't import torch
        batch_size,
        sampler=draws,
        num_workers=workers,
        collate_fn=collate,
        pin_memory=pin_memory,
        persistent_workers=workers > 0,
        worker_init_fn=_prepare_worker,
    )


def _prepare_worker(_worker: int) -> None:
    cv2.setNumThreads(0)
    gc.freeze()  # a collection would touch, and so copy, every object that came with the fork
    # Terminals and schedulers signal every process, but the step in hand must finish before the run can be saved.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    sys.excepthook = _report_unless_orphaned


def _report_unless_orphaned(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    """A worker outlives a killed run by seconds, and would print a traceback if it was handing a batch over."""
    if not isinstance(error, EOFError | ConnectionError):
        sys.__excepthook__(kind, error, trace)
