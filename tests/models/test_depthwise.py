import copy
import itertools

import pytest
import torch
from torch import nn

from yolov1.models.depthwise import DepthwiseConv, speed_up_depthwise


@pytest.mark.parametrize(("size", "stride", "side"), list(itertools.product([3, 5, 7], [1, 2], [2, 9, 12])))
@pytest.mark.parametrize(("kind", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 2e-2)])
def test_gradients_are_torchs(size, stride, side, kind, tolerance):
    torch.manual_seed(0)
    plain = nn.Conv2d(16, 16, size, stride, size // 2, groups=16)
    fast = copy.deepcopy(plain)
    speed_up_depthwise(fast)
    assert isinstance(fast, DepthwiseConv)
    features = torch.randn(2, 16, side, side).to(memory_format=torch.channels_last).requires_grad_()

    expected = torch.autograd.grad(plain(features).square().sum(), [features, *plain.parameters()])
    with torch.autocast("cpu", enabled=kind == torch.bfloat16):
        output = fast(features.to(kind))
    found = torch.autograd.grad(output.float().square().sum(), [features, *fast.parameters()])

    for ours, torchs in zip(found, expected, strict=True):
        assert (ours - torchs).norm() < tolerance * torchs.norm()
