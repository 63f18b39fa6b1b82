"""The fastest settings for the machine at hand."""

import os
import platform
from contextlib import suppress
from pathlib import Path

import torch

MOST_WORKERS = 16


def device_type(accelerator: str) -> str:
    """Lightning's name for an accelerator, as torch's."""
    if accelerator not in ("auto", "gpu"):
        return accelerator
    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def best_precision(device: str) -> str:
    """bfloat16 only where the hardware computes in it: emulated, it is far slower than float32."""
    if device == "cuda":
        faster = torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        faster = device == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return "bf16-mixed" if faster else "32-true"


def roomy_batch_size(device: torch.device, input_size: int) -> int:
    """A batch that the largest of the paper's networks has room for. On a CPU, larger ones are no faster."""
    at_448 = 16
    if device.type == "cuda":
        gigabytes = torch.cuda.get_device_properties(device).total_memory / 2**30
        at_448 = 64 if gigabytes > 30 else 32 if gigabytes > 20 else 16
    return max(1, round(at_448 * (448 / input_size) ** 2))


def best_worker_count(device: torch.device, devices_on_node: int) -> int:
    """A GPU needs every spare core to feed it. On a CPU the network needs most of them itself."""
    cores = available_cores() // devices_on_node
    return min(MOST_WORKERS, (cores + 2) // 4 if device.type == "cpu" else max(1, cores - 1))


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
