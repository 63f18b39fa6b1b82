"""PyTorch as the runtime: on a GPU, and on a CPU for a network that doesn't convert."""

import itertools
import re
import threading
from contextlib import ExitStack
from typing import Any, Self

import torch
from torch import Tensor, nn

from yolov1.core.errors import UserError
from yolov1.core.structures import Array
from yolov1.models.network import Network
from yolov1.weights.header import Header

WARMUP_PASSES = 3  # cuDNN chooses its kernels in these, which it can't while a graph is being recorded


def has_usable_gpu() -> bool:
    """Whether there is an NVIDIA GPU that this build of torch has kernels for. Recent ones have none for a V100."""
    if not torch.cuda.is_available():
        return False
    major, minor = torch.cuda.get_device_capability()
    built = [re.fullmatch(r"(sm|compute)_(\d+)(\d)[a-z]?", name) for name in torch.cuda.get_arch_list()]
    # Machine code runs within its major version, and PTX on any later card. ROCm's names are of another form.
    return not any(built) or any(
        (int(each[2]), int(each[3])) <= (major, minor) and (each[1] == "compute" or int(each[2]) == major)
        for each in built
        if each
    )


class TorchRuntime:
    """Runs a network, which it changes in place.

    A GPU runs it, in `half` precision, as one CUDA graph: launching the kernels one by one takes longer than they do.
    """

    streams = 1

    @torch.no_grad()
    def __init__(self, network: Network, device: str, header: Header | None = None, half: bool = True) -> None:
        if device == "cuda" and not has_usable_gpu():
            raise UserError("PyTorch finds no GPU that it has kernels for. Leave out the device, or choose cpu.")
        self.name, self.spec = f"PyTorch on {device}", network.spec
        self.header = header or Header(spec=network.spec)
        self._network, self._lock = fold_batch_norms(network).to(device), threading.Lock()
        self._images = torch.zeros(1, self.spec.input_size, self.spec.input_size, 3, dtype=torch.uint8, device=device)
        is_recorded = device == "cuda" and not self.spec.is_baseline
        self.precision = "float16" if half and is_recorded else "float32"
        self._graph = self._record() if is_recorded else None

    @torch.no_grad()
    def __call__(self, image: Array) -> tuple[Array, Array]:
        with self._lock:
            self._images.copy_(torch.from_numpy(image))
            if self._graph:
                self._graph.replay()
            boxes, scores = self._outputs if self._graph else self._network.detect(self._images)
            return boxes.cpu().numpy(), scores.cpu().numpy()

    def for_throughput(self) -> Self:
        return self

    def _record(self) -> torch.cuda.CUDAGraph:
        self._network.to(getattr(torch, self.precision))
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()), torch.backends.cudnn.flags(enabled=True, benchmark=True):
            for _ in range(WARMUP_PASSES):
                self._network.detect(self._images)
            torch.cuda.synchronize()
            with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
                self._outputs = self._network.detect(self._images)
        return graph


@torch.no_grad()
def fold_batch_norms(network: Network) -> Network:
    """Fold each batch norm, in place, into the convolution that feeds it, if that is its neighbour in a block.

    Elsewhere, as in a pre-activation network, a shortcut may read the convolution's output too.
    """
    made_by: dict[Tensor, Any] = {}
    fed_by: dict[nn.Module, Any] = {}

    def visit(layer: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        fed_by[layer], made_by[output] = made_by.get(inputs[0]), layer

    with ExitStack() as hooks:
        for layer in network.eval().modules():
            if type(layer) is nn.Conv2d or isinstance(layer, nn.BatchNorm2d):
                hooks.enter_context(layer.register_forward_hook(visit))
        network.detect(torch.zeros(1, network.spec.input_size, network.spec.input_size, 3))

    norm: Any
    for block in list(network.modules()):
        for (_, conv), (name, norm) in itertools.pairwise(list(block.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d) and fed_by.get(norm) is conv:
                fused = nn.utils.fuse_conv_bn_eval(conv, norm)
                conv.weight, conv.bias = fused.weight, fused.bias
                setattr(block, name, getattr(norm, "act", nn.Identity()))  # timm keeps the activation inside
    return network
