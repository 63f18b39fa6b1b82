"""What runs a network."""

from typing import Literal, Protocol, Self

from yolov1.core.structures import Array
from yolov1.weights.header import Header

Device = Literal["auto", "cpu", "cuda"]
Precision = Literal["auto", "float32", "bfloat16"]


class Runtime(Protocol):
    name: str
    precision: str  # the arithmetic that it uses
    streams: int  # images that it works on at once
    header: Header

    def __call__(self, image: Array) -> tuple[Array, Array]:
        """(side, side, 3) RGB uint8 -> (1, K, 4) corners in fractions of the image, and (1, K, C) scores."""

    def for_throughput(self) -> Self:
        """The runtime that is fastest over many images from several threads, though each may take longer."""
