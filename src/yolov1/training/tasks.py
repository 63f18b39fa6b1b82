"""The two things that we train: detectors, and classifiers whose backbones detectors start from."""

import itertools

import numpy as np
import torch
from torch import Tensor

from yolov1.core.detections import Detections
from yolov1.core.structures import Batch, Split
from yolov1.inference.nms import select_detections
from yolov1.models.network import Network
from yolov1.training.metric import DetectionAP
from yolov1.training.module import Result, TrainingModule


class DetectionModule(TrainingModule):
    monitor = "val_map"

    def predict(self, network: Network, images: Tensor, sizes: list[tuple[int, int]]) -> list[Detections]:
        boxes, scores = (part.float().cpu().numpy() for part in network.detect(images))
        return select_detections(boxes, scores, sizes, network.spec.classes)

    def start_evaluation(self, split: Split) -> None:
        self.metric = DetectionAP(split).to(self.device)

    def evaluate_batch(self, batch: Batch, counts: Tensor) -> None:
        found = itertools.compress(self.predict_step(batch), counts.tolist())
        self.metric.update(batch.indices[counts].tolist(), list(found))

    def finish_evaluation(self) -> Result:
        scores = self.metric.scores()
        self.metric.reset()
        return Result({"map": scores.map}, scores.headline(), scores)


class ClassificationModule(TrainingModule):
    monitor = "val_top1"

    def predict(self, network: Network, images: Tensor, sizes: list[tuple[int, int]]) -> list[Detections]:
        """The likeliest class, as a box around the whole image."""
        scores, labels = network(images).softmax(dim=1).cpu().max(dim=1, keepdim=True)
        return [
            Detections(np.array([[0, 0, *size]]), score.numpy(), label.numpy(), network.spec.classes)
            for size, score, label in zip(sizes, scores, labels, strict=True)
        ]

    def start_evaluation(self, split: Split) -> None:
        self.split_title = split.title
        self.tally = torch.zeros(3, device=self.device)  # images, top-1 hits, top-5 hits

    def evaluate_batch(self, batch: Batch, counts: Tensor) -> None:
        logits = self.network(batch.images)
        hits = logits.topk(min(5, logits.shape[1])).indices == batch.labels
        self.tally = self.tally + torch.stack([counts, counts & hits[:, 0], counts & hits.any(dim=1)]).sum(dim=1)

    def finish_evaluation(self) -> Result:
        images, top1, top5 = self.trainer.strategy.reduce(self.tally, reduce_op="sum").tolist()
        headline = f"top-1 {top1 / images:.1%}, top-5 {top5 / images:.1%} on {self.split_title}, {images:,.0f} images"
        return Result({"top1": top1 / images, "top5": top5 / images}, headline)
