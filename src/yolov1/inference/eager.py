"""PyTorch as the runtime: on a GPU, and on a CPU for a network that doesn't convert."""

import itertools
import threading
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn

from yolov1.errors import UserError
from yolov1.models.network import Network
from yolov1.structures import Array

WARMUP_PASSES = 3  # cuDNN chooses its kernels in these, which it can't while a graph is being recorded


class TorchRuntime:
    """Takes the network over. A GPU runs it in half precision as one CUDA graph: launching the kernels one by one
    takes longer than they do."""

    @torch.no_grad()
    def __init__(self, network: Network, device: str) -> None:
        if device == "cuda" and not torch.cuda.is_available():
            raise UserError("PyTorch finds no GPU. Leave out the device, or choose cpu.")
        self.name, self.spec = f"PyTorch on {device}", network.spec
        self._network, self._turn = fold_batch_norms(network).to(device), threading.Lock()
        self._images = torch.zeros(1, self.spec.input_size, self.spec.input_size, 3, dtype=torch.uint8, device=device)
        self._graph = self._record() if device == "cuda" and not self.spec.is_baseline else None

    @torch.no_grad()
    def __call__(self, image: Array) -> tuple[Array, Array]:
        with self._turn:
            self._images.copy_(torch.from_numpy(image))
            if self._graph:
                self._graph.replay()
            boxes, scores = self._outputs if self._graph else self._network.detect(self._images)
            return boxes.cpu().numpy(), scores.cpu().numpy()

    def _record(self) -> torch.cuda.CUDAGraph:
        self._network.half()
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
    """In place, each into the convolution that feeds it, if that is its neighbour in the same block.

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
