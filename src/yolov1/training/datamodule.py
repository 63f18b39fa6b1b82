"""One DataModule for every data set."""

from functools import cached_property
from typing import Any

import torch
from lightning import LightningDataModule
from torch.utils.data import DataLoader, Sampler

from yolov1.core.errors import UserError
from yolov1.core.spec import ModelSpec
from yolov1.core.structures import APProtocol, Batch, Split
from yolov1.data.dataset import DetectionDataset, SampleKey
from yolov1.data.fingerprints import marked_if_seen
from yolov1.data.source import DataSource, SplitNames, Splits, read_splits
from yolov1.data.transforms.feature_maps import feature_pipeline
from yolov1.data.transforms.pipeline import evaluation_pipeline, training_pipeline
from yolov1.data.transforms.settings import AugmentSettings
from yolov1.models.network import Network
from yolov1.training import hardware
from yolov1.training.batching import BatchPlan, EvaluationSampler, TrainingSampler, plan_batches
from yolov1.training.feature_cache import FeatureCache
from yolov1.training.loader import START_METHOD, collate, make_loader
from yolov1.training.progress import progress_at

PREVIEW_IMAGES = 12


class DataModule(LightningDataModule):
    """`batch_size` and `num_workers` suit the hardware when they are left out. Without a Trainer, that is the CPU."""

    def __init__(
        self,
        source: DataSource,
        names: SplitNames,
        spec: ModelSpec,
        augment: AugmentSettings,
        seed: int,
        images_per_step: int,
        protocol: APProtocol | None = None,
        limit: int | None = None,
        batch_size: int | None = None,
        num_workers: int | None = None,
        cache_gb: float = 0,
        accumulate: int | None = None,
    ) -> None:
        super().__init__()
        self.source, self.names, self.protocol, self.limit = source, names, protocol, limit
        self.spec, self.augment, self.seed = spec, augment, seed
        self.images_per_step, self.batch_size, self.accumulate = images_per_step, batch_size, accumulate
        self.num_workers, self.cache_gb = num_workers, cache_gb
        self.seen: set[bytes] = set()  # images that the weights were trained on
        self.features: FeatureCache | None = None
        self._start = (0, 0)  # the epoch and the batch that a resumed run is at
        self._planned = 1  # the accumulation that the Trainer was last given, which is no choice of the user's
        self._is_prepared = False
        self.prepare_data_per_node = False
        self.training: Any = training_pipeline(self.spec, self.augment)
        self.evaluation = evaluation_pipeline(self.spec)

    def prepare_data(self) -> None:
        if not self._is_prepared:
            self.source.prepare()
            self._is_prepared = True
        if self.features:
            is_scoring = self.trainer and self.trainer.state.fn in ("test", "predict")
            needed = [self.splits.test or self.splits.val] if is_scoring else [self.splits.train, self.splits.val]
            self.features.fill(list(filter(None, needed)), self._device, self.trainer.precision if self.trainer else "")

    def cache_features(self, network: Network, max_bytes: float) -> None:
        """Serve the features of the network's frozen backbone in place of images."""
        self.features, self.training = FeatureCache(network, max_bytes), feature_pipeline(self.spec, self.augment)

    def setup(self, stage: str | None = None) -> None:
        """Read the splits, and have the Trainer accumulate to the recipe's batch size unless it was given a number."""
        if self.trainer and self.trainer.accumulate_grad_batches not in (1, self._planned):
            self.accumulate = self.trainer.accumulate_grad_batches
        self._planned = self.plan.accumulate
        if self.trainer:
            self.trainer.accumulate_grad_batches = self._planned
            if self.features:  # only rank 0 has the backbone's weights yet
                self.features.folder = self.trainer.strategy.broadcast(self.features.folder)

    @cached_property
    def splits(self) -> Splits:
        train, *scored = read_splits(self.source, self.names, self.limit, self.protocol)
        return Splits(
            train, *(marked_if_seen(each, self.seen) if each and not each.remark else each for each in scored)
        )

    @property
    def plan(self) -> BatchPlan:
        largest = hardware.max_batch_size(self._device, self.spec.input_size)
        devices, images = self.trainer.world_size if self.trainer else 1, len(self.splits.train.records)
        return plan_batches(self.images_per_step, devices, images, largest, self.batch_size, self.accumulate)

    @cached_property
    def preview(self) -> Batch:
        """A few unaugmented images to draw predictions on, unseen in training where there are such."""
        dataset = DetectionDataset(self.splits.val or self.splits.test or self.splits.train, self.evaluation)
        count = min(PREVIEW_IMAGES, len(dataset))
        return collate([dataset[index * len(dataset) // count] for index in range(count)])

    def train_dataloader(self) -> DataLoader[Any]:
        caches = 1 if START_METHOD == "fork" else max(1, self._workers)  # only forked workers share one
        if self.features:
            dataset: DetectionDataset = self.features.dataset(self.splits.train, self.training)
        else:
            dataset = DetectionDataset(self.splits.train, self.training, self.cache_gb * 1e9 / caches)
        sampler = TrainingSampler(len(dataset), self.plan, self._rank, self.seed, *self._start, self._progress_at)
        return self._loader(dataset, sampler)

    def val_dataloader(self) -> DataLoader[Any] | list[Any]:
        return self._evaluation_loader(self.splits.val)

    def test_dataloader(self) -> DataLoader[Any] | list[Any]:
        return self._evaluation_loader(self.splits.test)

    def predict_dataloader(self) -> DataLoader[Any] | list[Any]:
        return self._evaluation_loader(self.splits.test or self.splits.val)

    def state_dict(self) -> dict[str, Any]:
        """Where the next batch comes from, and what the labels mean."""
        assert self.trainer
        loop = self.trainer.fit_loop
        done = loop.epoch_loop.batch_progress.current.ready
        epochs, batch = divmod(done, int(self.trainer.num_training_batches)) if done else (0, 0)
        epoch = max(0, loop.epoch_progress.current.ready - 1) + epochs
        return {"epoch": epoch, "batch": batch, "plan": list(self.plan), "classes": list(self.spec.classes)}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if not (self.trainer and self.trainer.state.fn == "fit"):
            return
        before = BatchPlan(*state_dict["plan"])
        has_begun = state_dict["epoch"] or state_dict["batch"]  # Lightning's Tuner goes back to a run that hasn't
        if has_begun and (before.per_step != self.plan.per_step or (state_dict["batch"] and before != self.plan)):
            raise UserError(
                f"This run was saved with {before.devices} device(s) taking {before.per_device} images each. "
                f"Resume it the same way: data.batch_size={before.per_device} and trainer.devices."
            )
        self._start = (state_dict["epoch"], state_dict["batch"])

    def teardown(self, stage: str) -> None:
        self._start = (0, 0)

    @property
    def _device(self) -> torch.device:
        return self.trainer.strategy.root_device if self.trainer else torch.device("cpu")

    @property
    def _rank(self) -> int:
        return self.trainer.global_rank if self.trainer else 0

    @property
    def _workers(self) -> int:
        if self.num_workers is not None:
            return self.num_workers
        count = hardware.best_worker_count(self._device, self.trainer.num_devices if self.trainer else 1)
        # Cached features are quicker to read than to hand over, so on a few cores a worker only gets in the way.
        return max(0, count - 1) if self.features and self._device.type == "cpu" else count

    def _progress_at(self, batches: int, epoch: int, batch: int) -> float:
        return progress_at(self.trainer, batches, epoch, batch) if self.trainer else 0

    def _evaluation_loader(self, split: Split | None) -> DataLoader[Any] | list[Any]:
        if split is None:
            return []
        sampler = EvaluationSampler(len(split.records), self.plan.devices, self._rank)
        # A spawned worker imports torch for itself, which is too much memory to keep between validations.
        dataset = self.features.dataset(split) if self.features else DetectionDataset(split, self.evaluation)
        return self._loader(dataset, sampler, persistent=START_METHOD == "fork")

    def _loader(self, dataset: DetectionDataset, keys: Sampler[SampleKey], persistent: bool = True) -> DataLoader[Any]:
        return make_loader(dataset, keys, self.plan.per_device, self._workers, self._device.type == "cuda", persistent)
