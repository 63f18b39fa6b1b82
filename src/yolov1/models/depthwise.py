"""Gradients of depthwise convolutions on a CPU, by the routes for which oneDNN has fast kernels.

It has none for the weights of a kernel that is over 3 wide, nor for the input of a strided one in bfloat16, and
takes 15 to 50 times as long over those. The results are the same.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from torch.nn.grad import conv2d_weight

STRIP = 3


class DepthwiseConv(nn.Conv2d):
    def forward(self, features: Tensor) -> Tensor:
        if not (torch.is_grad_enabled() and features.is_cpu):
            return super().forward(features)
        output = _Convolve.apply(features, self.weight.to(features.dtype), self.stride)
        return output if self.bias is None else output + self.bias.to(output.dtype).view(-1, 1, 1)


def speed_up_depthwise(network: nn.Module) -> None:
    """Give the network's depthwise convolutions the fast gradients, in place. The state dict stays as it is."""
    for layer in network.modules():
        if type(layer) is nn.Conv2d and 1 < layer.groups == layer.in_channels == layer.out_channels:
            size = layer.kernel_size[0]
            shape = (layer.kernel_size, layer.padding, layer.dilation, layer.padding_mode)
            if size >= STRIP and shape == ((size, size), (size // 2,) * 2, (1, 1), "zeros"):
                layer.__class__ = DepthwiseConv


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, weight: Tensor, stride: tuple[int, int]) -> Tensor:
        ctx.save_for_backward(features, weight)
        ctx.stride = stride
        return torch.conv2d(features, weight, None, stride, weight.shape[-1] // 2, groups=len(weight))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        features, weight = ctx.saved_tensors
        channels, _, size, _ = weight.shape
        margin, gradient = size // 2, gradient.to(features.dtype)
        of_features = of_weight = None
        if ctx.needs_input_grad[0]:
            kind = features.dtype if ctx.stride == (1, 1) else torch.float32
            of_features = torch.ops.aten.convolution_backward(
                *(tensor.to(kind) for tensor in (gradient, features, weight)),
                *(None, ctx.stride, (margin, margin), (1, 1), False, (0, 0), channels, (True, False, False)),
            )[0]
        if ctx.needs_input_grad[1]:
            # A strip of the kernel's columns is a narrow kernel on shifted features.
            of_weight = torch.empty_like(weight)
            for first in {*range(0, size - STRIP, STRIP), size - STRIP}:
                shifted = pad(features, (margin - first, first + STRIP - 1 - margin))
                of_weight[..., first : first + STRIP] = conv2d_weight(
                    shifted, (channels, 1, size, STRIP), gradient, ctx.stride, (margin, 0), groups=channels
                )
        return of_features, of_weight, None
