"""The fastest settings for the machine at hand."""

import os
import platform
from contextlib import suppress
from pathlib import Path

import torch
from lightning import Trainer

from yolov1.inference.eager import has_usable_gpu

MAX_WORKERS = 16


def device_type(accelerator: str) -> str:
    """torch's name for an accelerator. `auto` takes only what is known to be right: a usable NVIDIA GPU, or the CPU.

    Apple's MPS is untried, and some torch releases get our operations wrong on it, so it has to be asked for.
    """
    if accelerator == "gpu":
        return "mps" if torch.backends.mps.is_available() else "cuda"
    if accelerator == "auto":
        return "cuda" if has_usable_gpu() else "cpu"
    return accelerator


def best_precision(device: str) -> str:
    """Mixed precision only where the hardware computes in it: emulated, it is far slower than float32."""
    if device == "cuda" and torch.cuda.is_available():
        major = torch.cuda.get_device_capability()[0]
        return "bf16-mixed" if major >= 8 else "16-mixed" if major == 7 else "32-true"
    return "bf16-mixed" if device == "cpu" and torch.cpu._is_avx512_bf16_supported() else "32-true"


def max_batch_size(device: torch.device, input_size: int) -> int:
    """A batch that the largest of the paper's networks has room for. On a CPU, larger ones are no faster."""
    at_448 = 16
    if device.type == "cuda":
        gigabytes = torch.cuda.get_device_properties(device).total_memory / 2**30
        at_448 = 64 if gigabytes > 30 else 32 if gigabytes > 20 else 16
    return max(1, round(at_448 * (448 / input_size) ** 2))


def best_worker_count(device: torch.device, devices_on_node: int) -> int:
    """A GPU needs every spare core to feed it. On a CPU the network needs most of them itself."""
    # srun binds each task to cores of its own. Lightning's launcher and torchrun leave the node's to all.
    is_bound = "SLURM_PROCID" in os.environ and "LOCAL_RANK" not in os.environ
    own_cores = int(os.environ.get("SLURM_CPUS_PER_TASK", 0)) if is_bound else 0
    cores = min(own_cores, available_cores()) or available_cores() // devices_on_node
    return min(MAX_WORKERS, (cores + 2) // 4 if device.type == "cpu" else max(1, cores - 1))


def is_out_of_memory(error: BaseException) -> bool:
    """torch reports it on a CPU, and for a loader's worker that the kernel has killed, only in words."""
    words = (
        "can't allocate memory",
        "not enough memory",
        "killed by signal: Killed",
        "Insufficient memory",
        "shared memory",
    )
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(each in str(error) for each in words)


def describe_hardware(trainer: Trainer) -> str:
    count = f"{trainer.world_size} x " if trainer.world_size > 1 else ""
    return f"{count}{describe_device(trainer.strategy.root_device)}, {trainer.precision}"


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    if device.type != "cpu":
        return device.type
    name = platform.processor() or platform.machine()
    with suppress(OSError, StopIteration), Path("/proc/cpuinfo").open() as lines:
        name = next(line for line in lines if line.startswith("model name")).partition(":")[2].strip()
    return f"CPU ({name}, {available_cores()} cores)"


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
