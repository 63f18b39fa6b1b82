"""The two things that we train: detectors, and classifiers whose backbones detectors start from."""

import itertools
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from yolov1.evaluation.scores import Protocol
from yolov1.inference.suppression import select_detections
from yolov1.models.network import Network
from yolov1.structures import Batch, Detections, Split
from yolov1.training.datamodule import DataModule
from yolov1.training.metric import DetectionAP
from yolov1.training.module import Result, TrainingModule
from yolov1.training.settings import OptimSettings

DetectionLoss = Callable[[Tensor, Tensor, Tensor], dict[str, Tensor]]
"""From a head's output, true boxes and labels to named terms."""


class DetectionModule(TrainingModule):
    ranked_by = "val_map"

    def __init__(
        self, network: Network, data: DataModule, optim: OptimSettings, loss: DetectionLoss, protocol: Protocol
    ) -> None:
        super().__init__(network, data, optim)
        self.loss, self.protocol = loss, protocol

    def loss_terms(self, output: Tensor, batch: Batch) -> dict[str, Tensor]:
        return self.loss(output, batch.boxes, batch.labels)

    def predict(self, images: Tensor, sizes: list[tuple[int, int]]) -> list[Detections]:
        boxes, scores = self.scored_network.detect(images)
        return select_detections(boxes.cpu().numpy(), scores.cpu().numpy(), sizes, self.network.spec.classes)

    def start_scoring(self, split: Split) -> None:
        self.metric = DetectionAP(split, self.protocol).to(self.device)

    def score_batch(self, batch: Batch, counts: Tensor) -> None:
        found = self.predict(batch.images, [(width, height) for width, height in batch.sizes.tolist()])
        self.metric.update(batch.places[counts].tolist(), list(itertools.compress(found, counts.tolist())))

    def finish_scoring(self) -> Result:
        scores = self.metric.compute()
        self.metric.reset()
        return Result({"map": scores.map}, scores.headline(), scores)


class ClassificationModule(TrainingModule):
    ranked_by = "val_top1"

    def loss_terms(self, output: Tensor, batch: Batch) -> dict[str, Tensor]:
        return {"cross_entropy": torch.nn.functional.cross_entropy(output, batch.labels[:, 0])}

    def predict(self, images: Tensor, sizes: list[tuple[int, int]]) -> list[Detections]:
        """The likeliest class, as a box around the whole image."""
        scores, labels = self.scored_network(images).softmax(dim=1).cpu().max(dim=1, keepdim=True)
        return [
            Detections(np.array([[0, 0, *size]]), score.numpy(), label.numpy(), self.network.spec.classes)
            for size, score, label in zip(sizes, scores, labels, strict=True)
        ]

    def start_scoring(self, split: Split) -> None:
        self.split_name = split.name
        self.tally = torch.zeros(3, device=self.device)  # images, top-1 hits, top-5 hits

    def score_batch(self, batch: Batch, counts: Tensor) -> None:
        logits = self.scored_network(batch.images)
        hits = logits.topk(min(5, logits.shape[1])).indices == batch.labels
        self.tally = self.tally + torch.stack([counts, counts & hits[:, 0], counts & hits.any(dim=1)]).sum(dim=1)

    def finish_scoring(self) -> Result:
        images, top1, top5 = self.trainer.strategy.reduce(self.tally, reduce_op="sum").tolist()
        headline = f"top-1 {top1 / images:.1%}, top-5 {top5 / images:.1%} on {self.split_name}, {images:,.0f} images"
        return Result({"top1": top1 / images, "top5": top5 / images}, headline)
