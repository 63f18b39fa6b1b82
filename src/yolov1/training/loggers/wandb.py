"""Weights & Biases: one run for one job, with tables, curves and pictures."""

import shlex
import socket
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import numpy as np
import wandb
from lightning import Callback, Trainer
from lightning.pytorch import loggers

from yolov1.core.detections import Detections
from yolov1.evaluation.scores import Scores
from yolov1.training.callbacks.pictures import batch_pictures, predicted_boxes, true_boxes
from yolov1.training.ranks import is_first_process

RECALLS = np.linspace(0, 1, 51)
CONNECT_SECONDS = 5


class WandbLogger(loggers.WandbLogger):
    """Lightning's logger, but offline if there is no login or no network, where that one would end the run."""

    def __init__(
        self,
        save_dir: Path,
        name: str,
        id: str,
        project: str,
        entity: str | None = None,
        group: str | None = None,
        tags: tuple[str, ...] = (),
        offline: bool = False,
        log_model: bool = False,
    ) -> None:
        stays_here = offline or (is_first_process() and not _can_go_online())
        mode = "offline" if stays_here and wandb.setup().settings.mode != "disabled" else None
        # Lightning passes resume="allow", without which syncing a resumed offline run would erase its history.
        settings = wandb.Settings(quiet=True, console="off")
        super().__init__(
            name, save_dir, id=id, project=project, entity=entity, group=group, tags=tags, mode=mode, settings=settings
        )
        self.uploads_weights = log_model


class WandbReport(Callback):
    """Adds what isn't a scalar to the run of any WandbLogger."""

    def __init__(self, logger: loggers.WandbLogger) -> None:
        self.logger = logger

    def on_fit_start(self, trainer: Trainer, pl_module: Any) -> None:
        if trainer.is_global_zero and self.logger.experiment.offline:
            folder = shlex.quote(f"{self.logger.save_dir}/wandb")
            print(f"W&B is offline. To upload this run: wandb login && wandb sync {folder}/offline-run-*")

    def on_validation_end(self, trainer: Any, pl_module: Any) -> None:
        if trainer.is_global_zero and not trainer.sanity_checking and (scores := pl_module.result.scores):
            images = _overlays(pl_module, trainer.datamodule.preview)
            self.logger.log_metrics({**_charts("val", scores), "val_images": images}, trainer.global_step)  # type: ignore[dict-item]

    def on_test_end(self, trainer: Trainer, pl_module: Any) -> None:
        if trainer.is_global_zero and (scores := pl_module.result.scores):
            self.logger.log_metrics(_charts("test", scores), trainer.global_step)


def finish_run(logger: loggers.WandbLogger, facts: dict[str, Any], weights: Path | None) -> None:
    """End the W&B run. Without `weights` it has failed, which W&B would show as finished unless it is told."""
    if wandb.run is not None:
        wandb.run.summary.update(facts)
        if weights and getattr(logger, "uploads_weights", False):
            wandb.run.log_artifact(weights, name=f"model-{wandb.run.id}", type="model")
        wandb.run.finish(exit_code=int(weights is None))


def _can_go_online() -> bool:
    """Whether there is a login and the server, or the proxy to it, takes a connection. It never prompts."""
    settings = wandb.setup().settings
    if settings.mode in ("offline", "dryrun", "disabled") or not wandb.login(prompt=False, verify=False):
        return False
    address = urlsplit(settings.base_url)
    if (proxy := getproxies().get(address.scheme)) and not proxy_bypass(address.netloc):
        address = urlsplit(proxy if "//" in proxy else f"//{proxy}")
    try:
        port = address.port or (443 if address.scheme == "https" else 80)
        socket.create_connection((address.hostname, port), CONNECT_SECONDS).close()
    except OSError:
        return False
    return True


def _overlays(module: Any, batch: Any) -> list[wandb.Image]:
    boxes = predicted_boxes(module, batch), true_boxes(batch, module.network.spec.classes)
    return [
        wandb.Image(picture, boxes={"predicted": _overlay(predicted), "true": _overlay(true)}, file_type="jpg")
        for picture, predicted, true in zip(batch_pictures(batch), *boxes, strict=True)
    ]


def _charts(prefix: str, scores: Scores) -> dict[str, Any]:
    precisions = [curve.best_precision(RECALLS).tolist() for curve in scores.curves.values()]
    return {
        f"{prefix}_ap": wandb.Table(["class", "ap"], [list(item) for item in scores.ap.items()]),
        f"{prefix}_precision_recall": wandb.plot.line_series(
            RECALLS.tolist(), precisions, list(scores.curves), f"Precision on {scores.split.title}", "recall"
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
