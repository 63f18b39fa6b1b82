"""Hardware that we don't have, as torch and the environment would describe it."""

from types import SimpleNamespace

import pytest
import torch
from lightning.pytorch.callbacks import Timer

from yolov1.training import hardware
from yolov1.training.compiling import is_worth_compiling

BUILT_FOR = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]


@pytest.mark.parametrize(
    ("capability", "device", "precision"),
    [
        ((6, 1), "cpu", None),
        ((7, 0), "cpu", None),
        ((7, 5), "cuda", "16-mixed"),
        ((8, 9), "cuda", "bf16-mixed"),
        ((13, 0), "cuda", "bf16-mixed"),
    ],
)
def test_auto_takes_a_gpu_only_if_torch_has_kernels_for_it(monkeypatch, capability, device, precision):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: BUILT_FOR)
    assert hardware.device_type("auto") == device
    assert device == "cpu" or hardware.best_precision(device) == precision


def test_auto_leaves_apples_gpu_alone(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert (hardware.device_type("auto"), hardware.device_type("mps")) == ("cpu", "mps")


@pytest.mark.parametrize(
    ("cores", "environment"),
    [
        (16, {"SLURM_PROCID": "3", "SLURM_CPUS_PER_TASK": "16"}),
        (128, {"SLURM_PROCID": "0", "SLURM_CPUS_PER_TASK": "128", "LOCAL_RANK": "3"}),
        (128, {}),
    ],
)
def test_each_of_8_gpus_gets_its_own_cores_once(monkeypatch, cores, environment):
    monkeypatch.setattr(hardware, "available_cores", lambda: cores)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert hardware.best_worker_count(torch.device("cuda"), 8) == 15


@pytest.mark.parametrize(
    ("device", "changes", "expected"),
    [
        ("cuda", {}, True),
        ("cpu", {}, False),
        ("cuda", {"estimated_stepping_batches": 2000}, False),
        ("cuda", {"estimated_stepping_batches": 2000, "accumulate_grad_batches": 4}, True),
        ("cuda", {"global_step": 34_000}, False),
        ("cuda", {"callbacks": [Timer("00:00:02:00")]}, False),
        ("cuda", {"callbacks": [Timer("00:01:00:00")], "estimated_stepping_batches": float("inf")}, True),
    ],
)
def test_auto_compiles_only_where_a_gpu_has_long_to_go(device, changes, expected):
    run = {"estimated_stepping_batches": 35_000, "global_step": 0, "accumulate_grad_batches": 1, "callbacks": []}
    trainer = SimpleNamespace(strategy=SimpleNamespace(root_device=torch.device(device)), **run | changes)
    assert is_worth_compiling(SimpleNamespace(spec=SimpleNamespace(is_baseline=False)), trainer) == expected
