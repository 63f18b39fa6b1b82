import copy

import pytest
import torch
from torch import nn

from yolov1.training import Muon


def descend(parameters, optimizer, steps, seed=0):
    torch.manual_seed(seed)
    for _ in range(steps):
        for parameter in parameters:
            parameter.grad = torch.randn(parameter.numel()).view_as(parameter)
        optimizer.step()


@pytest.mark.parametrize("shape", [(64, 16, 3, 3), (200, 64, 1, 1)])
def test_a_kernel_moves_as_its_matrix_does_under_torchs_muon(shape):
    start = torch.randn(shape)
    kernel, matrix = (
        nn.Parameter(start.clone(memory_format=torch.channels_last)),
        nn.Parameter(start.flatten(1).clone()),
    )
    descend([kernel], Muon([kernel], 0.01, matrix_rate=2, weight_decay=0.1), 3)
    descend([matrix], torch.optim.Muon([matrix], 0.02, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"), 3)
    ours, torchs = (kernel - start).flatten(1), matrix - start.flatten(1)
    assert (ours - torchs).norm() < 0.03 * torchs.norm()  # which computes in bfloat16


def test_vectors_depthwise_kernels_and_output_layers_move_as_under_adamw():
    ours = [nn.Parameter(torch.randn(shape)) for shape in [(128,), (128, 1, 5, 5), (24, 128, 1, 1)]]
    torchs = copy.deepcopy(ours)
    descend(ours, Muon(ours, 0.01), 3)
    descend(torchs, torch.optim.AdamW(torchs, 0.01), 3)
    torch.testing.assert_close(ours, torchs, rtol=0, atol=0)


def test_it_resumes_exactly():
    layer = nn.Linear(64, 64)
    descend(whole := list(layer.parameters()), optimizer := Muon(whole, 0.01), 2)
    resumed = Muon(parts := copy.deepcopy(whole), 0.01)
    resumed.load_state_dict(copy.deepcopy(optimizer.state_dict()))
    descend(whole, optimizer, 2, seed=1)
    descend(parts, resumed, 2, seed=1)
    torch.testing.assert_close(parts, whole, rtol=0, atol=0)
