"""Which images make up each batch. The images of an optimiser step don't depend on the hardware."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from torch.utils.data import DistributedSampler

from yolov1.data.dataset import SampleKey


class BatchPlan(NamedTuple):
    per_device: int
    devices: int
    accumulate: int

    @property
    def per_step(self) -> int:
        return self.per_device * self.devices * self.accumulate


def plan_batches(
    target: int,
    devices: int,
    images: int,
    max_batch_size: int,
    per_device: int | None = None,
    accumulate: int | None = None,
) -> BatchPlan:
    """Come as near to `target` images a step as the devices and the user's own choices allow.

    `max_batch_size` is the most that a device takes at once unless it is told otherwise.
    """
    shard = max(1, round(min(target, images) / devices))
    if per_device is None:
        fewest = math.ceil(shard / max_batch_size)
        passes = accumulate or next((n for n in range(fewest, 2 * fewest + 1) if shard % n == 0), fewest)
        per_device = max(1, round(shard / passes))
    return BatchPlan(per_device, devices, accumulate or max(1, round(shard / per_device)))


class TrainingSampler(DistributedSampler[SampleKey]):
    """One rank's shard of an epoch, decided by the seed and the epoch alone. A short last step is filled up.

    It is a DistributedSampler so that Lightning doesn't shard it a second time.
    """

    def __init__(
        self,
        images: int,
        plan: BatchPlan,
        rank: int,
        seed: int,
        epoch: int = 0,
        skip: int = 0,
        progress_at: Callable[[int, int, int], float] = lambda *_: 0,
    ) -> None:
        """A resumed run leaves out the first `skip` batches of `epoch`.

        `progress_at` takes the batches in an epoch, an epoch and a batch, and gives the fraction of the run before it.
        """
        self.images, self.plan, self.rank, self.seed = images, plan, rank, seed
        self.epoch, self.skip, self.shuffle, self.progress_at = epoch, skip, True, progress_at

    def set_epoch(self, epoch: int) -> None:
        if epoch != self.epoch:
            self.epoch, self.skip = epoch, 0

    def __len__(self) -> int:
        # The whole epoch, also when resuming: Lightning goes on counting from where it was.
        return math.ceil(self.images / self.plan.per_step) * self.plan.per_step // self.plan.devices

    def __iter__(self) -> Iterator[SampleKey]:
        order = np.random.default_rng((self.seed, self.epoch)).permutation(self.images)
        positions = range(self.rank, len(self) * self.plan.devices, self.plan.devices)
        size = self.plan.per_device
        for batch in range(self.skip, batches := len(self) // size):
            # Whole steps, so that it doesn't depend on how they are split.
            progress = self.progress_at(batches, self.epoch, batch - batch % self.plan.accumulate)
            for position in positions[batch * size : (batch + 1) * size]:
                yield SampleKey(int(order[position % self.images]), (self.seed, self.epoch, position + 1), progress)


class EvaluationSampler(DistributedSampler[SampleKey]):
    """One rank's shard of a split. All are equally long: the fillers have indices past the end, and are not scored."""

    def __init__(self, images: int, devices: int, rank: int) -> None:
        self.indices, self.shuffle = range(rank, math.ceil(images / devices) * devices, devices), False

    def __len__(self) -> int:
        return len(self.indices)

    def __iter__(self) -> Iterator[SampleKey]:
        return map(SampleKey, self.indices)
