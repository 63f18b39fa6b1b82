"""Our weights file: safetensors, with a `Header` as JSON in its metadata."""

import io
from collections.abc import Collection
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from yolov1.core.errors import UserError
from yolov1.core.files import replacing
from yolov1.core.parts import targets_in
from yolov1.core.spec import ModelSpec
from yolov1.models.network import Network
from yolov1.weights.arrays import read_arrays
from yolov1.weights.header import (
    HEADER_KEY,
    Header,
    digest_of_tensors,
    read_trusted_header,
)

PLACEHOLDER = "tensor digest".center(64, "-")


def save_weights(path: Path, network: Network, half: bool = False, **facts: Any) -> None:
    """`facts` are fields of `Header`.

    `half` stores matrices and kernels in float16. Batch norm's variances can be too small for it.
    """
    header = Header.model_validate(facts | {"spec": network.spec, "tensor_digest": PLACEHOLDER})
    # Cloned, since safetensors refuses tensors that share memory, as those of tied layers do.
    tensors = {
        name: tensor.cpu().clone(memory_format=torch.contiguous_format) for name, tensor in network.state_dict().items()
    }
    for name, tensor in tensors.items():
        if tensor.is_floating_point():
            tensors[name] = tensor.half() if half and tensor.ndim > 1 else tensor.float()
    content = safetensors.torch.save(tensors, {HEADER_KEY: header.model_dump_json()})
    with replacing(path) as file:
        file.write(content)
        file.seek(content.index(PLACEHOLDER.encode()))
        file.write(digest_of_tensors(io.BytesIO(content)).encode())


def read_tensors(path: Path) -> dict[str, Tensor]:
    """The file's tensors, once they have been verified."""
    return {name: torch.from_numpy(array) for name, array in read_arrays(path).items()}


def load_network(path: Path, trust: Collection[str] = (), input_size: int | None = None) -> Network:
    """The saved network on the CPU, ready to predict, at its own input size unless another is given."""
    spec, tensors = read_trusted_header(path, trust).spec, read_tensors(path)
    misfit = f"The tensors in {path} don't fit the network that it describes."
    if not _may_fit(spec, tensors):
        raise UserError(misfit)
    network = Network(spec if input_size is None else spec.at_size(input_size))
    try:
        network.load_state_dict(tensors)
    except RuntimeError as error:
        if input_size in (None, spec.input_size):
            raise UserError(misfit) from error
        raise UserError(f"{path} has layers that only take {spec.input_size} pixels. Leave out the size.") from error
    return network.eval()


def _may_fit(spec: ModelSpec, tensors: dict[str, Tensor]) -> bool:
    """Compare shapes without taking memory: a small file can describe a huge network."""
    if not all(target.startswith("yolov1.") for target in targets_in(spec.parts)):
        return True  # a user's own part need not work on the meta device
    try:
        with torch.device("meta"):
            expected = Network(spec).state_dict()
    except (NotImplementedError, RuntimeError):  # some of timm's models read values as they are built
        return True
    return {name: each.shape for name, each in expected.items()} == {name: each.shape for name, each in tensors.items()}
