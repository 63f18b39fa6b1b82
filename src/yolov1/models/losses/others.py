"""The losses of classifiers and of the baselines, which torch and torchvision compute."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor


class CrossEntropyLoss:
    coding = "classes"

    def __call__(self, output: Tensor, boxes: Tensor, labels: Tensor) -> dict[str, Tensor]:
        """output: (N, C) logits. labels: (N, 1)."""
        return {"cross_entropy": torch.nn.functional.cross_entropy(output, labels[:, 0])}


@dataclass(frozen=True)
class BaselineLoss:
    """The loss that torchvision has for a baseline's head."""

    head: Any
    coding = "baseline"

    def __call__(self, output: Any, boxes: Tensor, labels: Tensor) -> dict[str, Tensor]:
        return self.head.loss(output, boxes, labels)
