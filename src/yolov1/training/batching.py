"""Which images make up each batch. The images of an optimiser step don't depend on the hardware."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.utils.data import Sampler, default_collate

from yolov1.data.samples import Draw, Sample
from yolov1.structures import NO_OBJECT, Batch


class BatchPlan(NamedTuple):
    per_device: int
    devices: int
    accumulate: int

    @property
    def per_step(self) -> int:
        return self.per_device * self.devices * self.accumulate


def plan_batches(
    target: int, devices: int, images: int, roomy: int, per_device: int | None = None, accumulate: int | None = None
) -> BatchPlan:
    """Come as near to `target` images a step as the devices and the user's own choices allow.

    `roomy` is the most that a device takes at once unless it is told otherwise.
    """
    share = max(1, round(min(target, images) / devices))
    if per_device is None:
        fewest = math.ceil(share / roomy)
        passes = accumulate or next((n for n in range(fewest, 2 * fewest + 1) if share % n == 0), fewest)
        per_device = max(1, round(share / passes))
    return BatchPlan(per_device, devices, accumulate or max(1, round(share / per_device)))


class ShuffledDraws(Sampler[Draw]):
    """One rank's part of an epoch, decided by the seed and the epoch alone. A short last step is filled up."""

    def __init__(self, images: int, plan: BatchPlan, rank: int, seed: int, epoch: int = 0, skip: int = 0) -> None:
        """A resumed run leaves out the first `skip` batches of `epoch`."""
        self.images, self.plan, self.rank, self.seed = images, plan, rank, seed
        self.epoch, self.skip = epoch, skip

    def set_epoch(self, epoch: int) -> None:
        if epoch != self.epoch:
            self.epoch, self.skip = epoch, 0

    def __len__(self) -> int:
        # The whole epoch, also when resuming: Lightning goes on counting from where it was.
        return math.ceil(self.images / self.plan.per_step) * self.plan.per_step // self.plan.devices

    def __iter__(self) -> Iterator[Draw]:
        order = np.random.default_rng((self.seed, self.epoch)).permutation(self.images)
        turns = range(self.rank, len(self) * self.plan.devices, self.plan.devices)
        for turn in turns[self.skip * self.plan.per_device :]:
            yield Draw(int(order[turn % self.images]), (self.seed, self.epoch, turn + 1))


def scoring_draws(images: int, devices: int, rank: int) -> list[Draw]:
    """Each rank gets equally many. The fillers have places past the end of the split, and are not scored."""
    return [Draw(place) for place in range(rank, math.ceil(images / devices) * devices, devices)]


def collate(samples: Sequence[Sample]) -> Batch:
    slots = max(1, *(len(sample.labels) for sample in samples))
    boxes = np.zeros((len(samples), slots, 4), np.float32)
    labels = np.full((len(samples), slots), NO_OBJECT)
    for row, sample in enumerate(samples):
        boxes[row, : len(sample.boxes)] = sample.boxes
        labels[row, : len(sample.labels)] = sample.labels
    return Batch(
        default_collate([torch.from_numpy(sample.image) for sample in samples]),  # straight into shared memory
        torch.from_numpy(boxes),
        torch.from_numpy(labels),
        torch.tensor([sample.size for sample in samples]),
        torch.tensor([sample.place for sample in samples]),
    )
