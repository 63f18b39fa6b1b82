"""model.safetensors: the weights that validated best, or the latest if the run has no validation."""

from pathlib import Path

from lightning import Callback, Trainer

from yolov1.training.divergence import check_weights
from yolov1.training.module import TrainingModule
from yolov1.weights.file import save_weights
from yolov1.weights.header import read_header


class KeepBestWeights(Callback):
    def __init__(self, module: TrainingModule, path: Path, every_n_epochs: int) -> None:
        self.module, self.path, self.every_n_epochs = module, path, every_n_epochs

    def on_validation_end(self, trainer: Trainer, *args: object) -> None:
        if self.module.result and not trainer.sanity_checking:
            self._offer(trainer, self.module.result.metrics)

    def on_train_epoch_end(self, trainer: Trainer, *args: object) -> None:
        validates = self.module.data.splits.val and trainer.enable_validation
        if not validates and (trainer.should_stop or (trainer.current_epoch + 1) % self.every_n_epochs == 0):
            self._offer(trainer, {})

    def _offer(self, trainer: Trainer, scores: dict[str, float]) -> None:
        check_weights(trainer)
        if not trainer.is_global_zero:
            return
        # The file itself holds the score to beat, so no crash or resume can forget it.
        best = read_header(self.path).scores if self.path.exists() else {}
        metric = self.module.ranked_by
        if scores.get(metric, 0) >= best.get(metric, 0):
            save_weights(self.path, self.module.scored_network, trainer.global_step, scores)
