"""One W&B run for one job. Imported only under `logger=wandb`, and only by rank 0."""

import shlex
from typing import Any

import numpy as np
import wandb
from lightning import Callback, Trainer
from lightning.pytorch.loggers import WandbLogger

from yolov1.evaluation.scores import Scores
from yolov1.structures import Detections
from yolov1.training.console import say
from yolov1.training.module import TrainingModule
from yolov1.training.pictures import batch_pictures, predicted_boxes, true_boxes
from yolov1.training.run_folder import RunConfig, RunFolder, Summary
from yolov1.training.settings import WandbSettings

RECALLS = np.linspace(0, 1, 51)


class WandbRun(Callback):
    """Scalars go through `logger`. The callback adds the tables, curves and pictures."""

    def __init__(self, settings: WandbSettings, config: RunConfig, folder: RunFolder, module: TrainingModule) -> None:
        self.settings, self.folder, self.module = settings, folder, module
        self.run = wandb.init(
            id=config.run_id,
            resume="allow" if (online := _can_go_online(settings)) else None,
            mode=None if online or wandb.setup().settings.mode == "disabled" else "offline",
            project=settings.project,
            entity=settings.entity,
            group=settings.group,
            tags=settings.tags,
            name=folder.path.name,
            dir=folder.path,
            config=config.model_dump(mode="json"),
            settings=wandb.Settings(quiet=True, console="off"),
        )
        self.run.define_metric("*", step_metric="trainer/global_step")
        self.logger = WandbLogger(experiment=self.run)
        if self.run.offline:
            say(f"W&B is offline. To upload this run: wandb login && {self._sync_command()}")

    def on_validation_end(self, trainer: Trainer, *args: object) -> None:
        if (result := self.module.result) and result.scores:
            self._log(trainer.global_step, {**_charts("val", result.scores), "val_images": self._overlays()})

    def finish(self, summary: Summary, tested: Scores | None = None) -> None:
        """Without an exit code, W&B would show a crashed run as finished."""
        if tested:
            self._log(summary.steps, _charts("test", tested))
        self.run.summary.update({"status": summary.status, "protocol": summary.protocol, **summary.scores})
        if summary.status == "finished" and self.settings.log_model:
            self.run.log_artifact(self.folder.weights, name=f"model-{self.run.id}", type="model")
        self.run.finish(exit_code=int(summary.status != "finished"))

    def _sync_command(self) -> str:
        return f"wandb sync {shlex.quote(str(self.folder.path / 'wandb'))}/offline-run-*"

    def _log(self, step: int | None, content: dict[str, Any]) -> None:
        self.run.log({"trainer/global_step": step, **content})

    def _overlays(self) -> list[wandb.Image]:
        batch = self.module.data.preview
        truths = true_boxes(batch, self.module.network.spec.classes)
        return [
            wandb.Image(picture, boxes={"predicted": _overlay(predicted), "true": _overlay(true)}, file_type="jpg")
            for picture, predicted, true in zip(
                batch_pictures(batch), predicted_boxes(self.module, batch), truths, strict=True
            )
        ]


def _can_go_online(settings: WandbSettings) -> bool:
    """Never prompts, and asks no server."""
    if settings.offline or wandb.setup().settings.mode in ("offline", "dryrun", "disabled"):
        return False
    return wandb.login(prompt=False, verify=False)


def _charts(prefix: str, scores: Scores) -> dict[str, Any]:
    precisions = [curve.best_precision(RECALLS).tolist() for curve in scores.curves.values()]
    return {
        f"{prefix}_ap": wandb.Table(["class", "ap"], [list(item) for item in scores.ap.items()]),
        f"{prefix}_precision_recall": wandb.plot.line_series(
            RECALLS.tolist(), precisions, list(scores.curves), f"Precision on {scores.split}", "recall"
        ),
    }


def _overlay(detections: Detections) -> dict[str, Any]:
    columns = detections.boxes.tolist(), detections.labels.tolist(), detections.scores.tolist()
    return {
        "box_data": [
            {
                "position": dict(zip(("minX", "minY", "maxX", "maxY"), box, strict=True)),
                "domain": "pixel",
                "class_id": label,
                "scores": {"score": score},
            }
            for box, label, score in zip(*columns, strict=True)
        ],
        "class_labels": dict(enumerate(detections.classes)),
    }
