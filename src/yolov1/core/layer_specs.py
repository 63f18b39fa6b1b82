"""The layer specs that a layer table is made of. They are plain data, so that a weights file can hold a table."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, PositiveInt


@dataclass(frozen=True)
class Conv:
    size: PositiveInt
    filters: PositiveInt
    stride: PositiveInt = 1
    linear: bool = False  # no batch norm and no activation
    groups: PositiveInt = 1
    unnormalised: bool = False  # no batch norm, even in a network that has it
    kind: Literal["conv"] = "conv"


@dataclass(frozen=True)
class MaxPool:
    """2x2, stride 2. An odd side rounds up, as in darknet."""

    kind: Literal["max_pool"] = "max_pool"


@dataclass(frozen=True)
class Local:
    """A 3x3 convolution that has weights of its own at each position."""

    filters: PositiveInt
    kind: Literal["local"] = "local"


@dataclass(frozen=True)
class Connected:
    outputs: PositiveInt
    linear: bool = False
    kind: Literal["connected"] = "connected"


@dataclass(frozen=True)
class Dropout:
    probability: Annotated[float, Field(ge=0, lt=1)]
    kind: Literal["dropout"] = "dropout"


Layer = Annotated[Conv | MaxPool | Local | Connected | Dropout, Field(discriminator="kind")]
