"""Hardware that we don't have, as torch and the environment would describe it."""

import pytest
import torch

from yolov1.training import hardware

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
