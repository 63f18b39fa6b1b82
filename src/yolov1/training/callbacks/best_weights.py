"""model.safetensors: the weights that validated best, or the latest if the run has no validation."""

import math
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, Trainer
from lightning.pytorch.callbacks import EarlyStopping

from yolov1.core.structures import Split
from yolov1.data.fingerprints import digest_of
from yolov1.evaluation.scores import evaluate
from yolov1.inference.detector import Detector
from yolov1.inference.eager import TorchRuntime
from yolov1.inference.evaluating import detect_split
from yolov1.training.divergence import check_weights
from yolov1.training.progress import is_ending
from yolov1.weights.file import load_network, save_weights
from yolov1.weights.header import read_header


class KeepBestWeights(Callback):
    """The file itself holds the score to beat, so no crash or resume can forget it."""

    def __init__(self, path: Path, every_n_epochs: int, trust: list[str]) -> None:
        self.path, self.every_n_epochs, self.trust = path, every_n_epochs, trust
        self._val_digest: str | None = None

    def on_fit_start(self, trainer: Any, pl_module: Any) -> None:
        """If the validation set has changed since the run stopped, no score from before may count."""
        split, has_changed = trainer.datamodule.splits.val, False
        if trainer.is_global_zero and split and not pl_module.network.spec.is_classifier:
            self._val_digest = digest_of(split)
            if has_changed := self.path.exists() and read_header(self.path).val_digest != self._val_digest:
                self._evaluate_again(split)
        if trainer.strategy.broadcast(has_changed):
            for stopping in (each for each in trainer.callbacks if isinstance(each, EarlyStopping)):
                stopping.wait_count = 0
                stopping.best_score = torch.tensor(-math.inf if stopping.mode == "max" else math.inf)

    def on_validation_end(self, trainer: Trainer, pl_module: Any) -> None:
        if not trainer.sanity_checking:
            self._offer(trainer, pl_module, pl_module.result.metrics)

    def on_train_epoch_end(self, trainer: Any, pl_module: Any) -> None:
        validates = trainer.datamodule.splits.val and trainer.enable_validation
        if not validates and (is_ending(trainer) or (trainer.current_epoch + 1) % self.every_n_epochs == 0):
            self._offer(trainer, pl_module, {})

    def _offer(self, trainer: Trainer, module: Any, scores: dict[str, float]) -> None:
        check_weights(trainer)
        if trainer.is_global_zero:
            best = read_header(self.path).scores if self.path.exists() else {}
            if scores.get(module.monitor, 0) >= best.get(module.monitor, 0):
                module.save(self.path, scores=scores, val_digest=self._val_digest)

    def _evaluate_again(self, split: Split) -> None:
        header = read_header(self.path)
        runtime = TorchRuntime(load_network(self.path, self.trust), "cpu")
        scores = evaluate(detect_split(Detector.for_evaluation(runtime), split), split)
        if header.val_digest:  # format 1 didn't record one
            print(f"The validation set has changed. The weights of step {header.step:,} now score {scores.headline()}.")
        facts: dict[str, Any] = dict(header) | {"scores": {"val_map": scores.map}, "val_digest": self._val_digest}
        save_weights(self.path, load_network(self.path, self.trust), **facts)
