"""What runs a network."""

from typing import Literal, Protocol

from yolov1.core.structures import Array
from yolov1.weights.header import Header

Device = Literal["auto", "cpu", "cuda"]


class Runtime(Protocol):
    name: str
    header: Header

    def __call__(self, image: Array) -> tuple[Array, Array]:
        """(side, side, 3) RGB uint8 -> (1, K, 4) corners in fractions of the image, and (1, K, C) scores."""
