"""A weights file's numbers, verified, and read without torch."""

from pathlib import Path

import numpy as np
import safetensors.numpy

from yolov1.core.errors import UserError
from yolov1.core.migration import migrate_tensors
from yolov1.core.structures import Array
from yolov1.weights.header import find_weights, read_header, verify_tensors


def read_arrays(path: Path) -> dict[str, Array]:
    verify_tensors(file := find_weights(path), read_header(file))
    try:
        arrays = migrate_tensors(safetensors.numpy.load_file(file))
    except (TypeError, AttributeError) as error:
        raise UserError(f"{file} holds a kind of number that yolov1 doesn't write: {error}") from error
    if broken := [name for name, array in arrays.items() if not np.isfinite(array).all()]:
        raise UserError(
            f"{file} holds numbers that are not finite, in {broken[0]}. It is damaged, or its run diverged."
        )
    return arrays
