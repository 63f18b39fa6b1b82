"""The Muon optimiser (Jordan et al., 2024), which learns more than AdamW in a short run.

torch's takes no convolutions, and it and timm's always compute in bfloat16, which most CPUs only emulate.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from yolov1.core.spec import Probability
from yolov1.training.hardware import best_precision

# Of a matrix's shorter side. Depthwise kernels and output layers are under it; above it, a step takes too long.
MIN_SIDE, MAX_SIDE = 64, 1024
ADAM_RMS = 0.2  # of AdamW's usual update, so that its learning rates carry over (Liu et al., 2025)


class Muon(torch.optim.AdamW):
    """AdamW, except that a weight matrix moves along its orthogonalised momentum, at `matrix_rate` times the rate."""

    def __init__(
        self, params: Any, lr: float, momentum: Probability = 0.95, matrix_rate: float = 1, **adamw: Any
    ) -> None:
        super().__init__(params, lr, **adamw)
        self.momentum, self.matrix_rate = momentum, matrix_rate

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        gradients = {}
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None and weight.ndim > 1 and MIN_SIDE <= min(weight.flatten(1).shape) <= MAX_SIDE:
                    self._move(weight, weight.grad, self.matrix_rate * group["lr"], group["weight_decay"])
                    gradients[weight], weight.grad = weight.grad, None  # which hides it from AdamW
        super().step()
        for weight, gradient in gradients.items():
            weight.grad = gradient
        return loss

    @torch.no_grad()
    def _move(self, weight: Tensor, gradient: Tensor, rate: float, decay: float) -> None:
        if not (state := self.state[weight]):
            state |= {
                "step": torch.zeros(()),
                "exp_avg": torch.zeros_like(weight),
            }  # AdamW loads no state without a step
        ahead = gradient.lerp(state["exp_avg"].lerp_(gradient, 1 - self.momentum), self.momentum)  # Nesterov's
        has_bfloat16 = best_precision(weight.device.type) == "bf16-mixed"
        update = orthogonalised(ahead.flatten(1).to(torch.bfloat16 if has_bfloat16 else weight.dtype))
        weight.mul_(1 - rate * decay).sub_(
            update.reshape_as(weight), alpha=rate * ADAM_RMS * math.sqrt(max(update.shape))
        )


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near to 1, by five Newton-Schulz steps."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix
