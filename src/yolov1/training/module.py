"""The LightningModule that detectors and classifiers share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import torch
from lightning import Callback, LightningModule
from lightning.pytorch.utilities.types import OptimizerLRSchedulerConfig
from torch import Tensor
from torch.optim import Optimizer

from yolov1.core.detections import Detections
from yolov1.core.errors import UserError
from yolov1.core.migration import FORMAT
from yolov1.core.parts import Part
from yolov1.core.spec import ModelSpec
from yolov1.core.structures import Batch, Split
from yolov1.core.trust import check_trust
from yolov1.data import fingerprints
from yolov1.evaluation.scores import Scores
from yolov1.models.depthwise import speed_up_depthwise
from yolov1.models.network import Network
from yolov1.training.callbacks.ema import EMA
from yolov1.training.checkpoint_file import CheckpointFile
from yolov1.training.compiling import Compile, compiled_forward
from yolov1.training.optimization import make_optimizer, make_scheduler
from yolov1.training.settings import OptimSettings
from yolov1.weights.file import save_weights


class Result(NamedTuple):
    """The metrics of one validation or test pass."""

    metrics: dict[str, float]
    headline: str
    scores: Scores | None = None  # a detector's


class TrainingModule(LightningModule, ABC):
    monitor: str  # the validation metric that picks the weights to keep

    def __init__(
        self,
        spec: dict[str, Any],
        loss: Part,
        optim: dict[str, Any],
        seed: int = 0,
        frozen_stride: int | Literal["all"] | None = None,
        compile: Compile = "auto",
    ) -> None:
        """The arguments are plain data, so that a checkpoint holds them and still loads without unpickling."""
        super().__init__()
        self.save_hyperparameters(logger=False)
        torch.manual_seed(seed)
        self.network, self.optim = Network(ModelSpec.checked(spec)), OptimSettings.checked(optim)
        self.loss = self.network.make_loss(loss)
        if frozen_stride:
            self.network.backbone.freeze(frozen_stride)
        if compile is not True:
            speed_up_depthwise(self.network)
        self.lr = self.optim.lr  # where Lightning's Tuner looks for it
        self.ema = EMA(self.optim.ema_decay) if self.optim.ema_decay else None
        self.initial_weights, self.loaded = "random", ""  # where the weights came from, and which parts did
        self.trained_on: set[bytes] = set()  # the images' fingerprints
        self.sends_to_loggers = True  # `Monitor` turns it off, and writes averaged rows
        self.result: Result | None = None
        self._loaded_step = 0  # without a Trainer, `global_step` is 0
        self._compiled: Callable[[Tensor], Any] | None = None

    @classmethod
    def load_from_checkpoint(  # type: ignore[override]
        cls, checkpoint_path: str | Path, map_location: Any = "cpu", trust: Collection[str] = (), **changes: Any
    ) -> Self:
        """Load the module. The checkpoint may name only our parts, the libraries', and those in `trust`."""
        checkpoint = CheckpointFile().load_checkpoint(checkpoint_path)
        if not isinstance(saved := checkpoint.get("hyper_parameters"), dict):
            raise UserError(f"{checkpoint_path} doesn't describe its network. Resume its run, or use its weights file.")
        parts = ModelSpec.checked(saved["spec"]).parts | OptimSettings.checked(saved["optim"]).parts
        check_trust(parts | {"model.loss": saved["loss"]}, trust, checkpoint_path)
        options = {key: changes.pop(key, None) for key in ("strict", "weights_only", "hparams_file")}
        module = cls(**saved | changes)
        module.load_state_dict(checkpoint["state_dict"], strict=options["strict"] is not False)
        module.on_load_checkpoint(checkpoint)
        return module.to(map_location or "cpu")

    def save(self, path: str | Path, **facts: Any) -> None:
        """Write the weights file that `predict`, `eval` and `export` take. `facts` are further fields of its header."""
        packed, step = fingerprints.pack(self.trained_on) or None, self.global_step or self._loaded_step
        save_weights(Path(path), self.averaged_network, step=step, trained_on=packed, **facts)

    @property
    def averaged_network(self) -> Network:
        """The network that is saved: the EMA while there is one in training."""
        return (self.ema and self.ema.network) or self.network

    def forward(self, images: Tensor) -> Any:
        """The head's output for (N, side, side, 3) RGB uint8, or for (N, 3, side, side) floats from 0 to 1."""
        if isinstance(images, Tensor) and images.is_floating_point() and images.shape[1] == 3:
            images = 255 * images.permute(0, 2, 3, 1)
        return (self._compiled if self._compiled and self.training else self.network)(images)

    # Training

    def configure_callbacks(self) -> list[Callback]:
        return [self.ema] if self.ema else []

    def configure_optimizers(self) -> OptimizerLRSchedulerConfig:
        # A fused optimiser undoes float16's loss scaling itself, which is too late for clipping.
        optimizer = make_optimizer(self.named_parameters(), self.optim, self.lr, self.trainer.precision != "16-mixed")
        return {
            "optimizer": optimizer,
            "lr_scheduler": make_scheduler(optimizer, self.optim, self.trainer, self.monitor),
        }

    def configure_gradient_clipping(
        self, optimizer: Optimizer, gradient_clip_val: float | None = None, gradient_clip_algorithm: str | None = None
    ) -> None:
        # Lightning's own clipping refuses fused optimisers.
        if gradient_clip_val and gradient_clip_algorithm == "value":
            torch.nn.utils.clip_grad_value_(self.parameters(), gradient_clip_val)
        elif norm := gradient_clip_val or self.optim.max_gradient_norm:
            torch.nn.utils.clip_grad_norm_(self.parameters(), norm)

    def on_train_start(self) -> None:
        self.result = None
        self._compiled = compiled_forward(self.network, self.trainer, self.hparams["compile"])
        split = getattr(getattr(self.trainer.train_dataloader, "dataset", None), "split", None)
        if split and self.trainer.is_global_zero and not self.network.spec.is_classifier:
            self.trained_on |= fingerprints.fingerprints_of(split)

    def on_train_batch_start(self, batch: Batch, batch_idx: int) -> None:
        # Dropout then depends on where in the run we are, and a checkpoint needs no generator's state.
        where = (self.hparams["seed"], self.current_epoch, batch_idx, self.global_rank)
        torch.manual_seed(np.random.SeedSequence(where).generate_state(1).item())

    def training_step(self, batch: Batch) -> dict[str, Any]:
        terms = self.loss(self(batch.images), batch.boxes, batch.labels)
        if not isinstance(terms, dict):
            raise UserError('model.loss must return a dict of named terms, such as {"box": tensor}.')
        loss = torch.stack(list(terms.values())).sum()
        logged = {"loss": loss.detach()} | {f"loss_{name}": term.detach() for name, term in terms.items()}
        rate = max(group["lr"] for group in self.trainer.optimizers[0].param_groups)
        for name, value in (logged | {"lr": torch.tensor(rate)}).items():
            # The progress bar reads its values at every step, which would make a GPU wait.
            self.log(name, value, prog_bar=name == "loss" and loss.is_cpu, logger=self.sends_to_loggers and None)
        return {"loss": loss, "logged": logged, "lr": rate}

    def on_train_end(self) -> None:
        self._compiled = None

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint |= {"format": FORMAT, "trained_on": fingerprints.pack(self.trained_on)}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.trained_on |= fingerprints.unpack(checkpoint.get("trained_on"))
        self._loaded_step = checkpoint.get("global_step", 0)

    # Validation and test

    @abstractmethod
    def predict(self, network: Network, images: Tensor, sizes: list[tuple[int, int]]) -> list[Detections]:
        """images: (N, side, side, 3) RGB uint8. Boxes come in pixels of `sizes`, which are widths and heights."""

    @abstractmethod
    def start_evaluation(self, split: Split) -> None: ...

    @abstractmethod
    def evaluate_batch(self, batch: Batch, counts: Tensor) -> None:
        """`counts` is (N,) bool: false for the images that only fill up a rank's shard."""

    @abstractmethod
    def finish_evaluation(self) -> Result: ...

    def on_validation_epoch_start(self) -> None:
        loader: Any = self.trainer.test_dataloaders if self.trainer.testing else self.trainer.val_dataloaders
        self._images = len(loader.dataset)
        self.start_evaluation(loader.dataset.split)

    def validation_step(self, batch: Batch) -> None:
        # In float32, so that the figure is the one that the saved weights get from `yolov1 eval --precision float32`.
        with torch.autocast(self.device.type, enabled=False):
            self.evaluate_batch(batch, batch.indices < self._images)

    def on_validation_epoch_end(self) -> None:
        if self.trainer.sanity_checking:
            return
        result, prefix = self.finish_evaluation(), "test" if self.trainer.testing else "val"
        self.result = result._replace(metrics={f"{prefix}_{name}": value for name, value in result.metrics.items()})
        # Every rank has the same values already.
        self.log_dict(
            self.result.metrics, prog_bar=True, logger=self.sends_to_loggers and None, reduce_fx="max", sync_dist=True
        )

    on_test_epoch_start, test_step, on_test_epoch_end = (
        on_validation_epoch_start,
        validation_step,
        on_validation_epoch_end,
    )

    def predict_step(self, batch: Batch) -> list[Detections]:
        return self.predict(self.network, batch.images, [(width, height) for width, height in batch.sizes.tolist()])
