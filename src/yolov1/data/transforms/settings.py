"""The settings under `augment`. `conf/augment/paper.yaml` says what each one means."""

from typing import Literal

from pydantic import Field

from yolov1.core.parts import Part
from yolov1.core.spec import Strict


class AugmentSettings(Strict):
    jitter: float = Field(0, ge=0, lt=0.5)
    flip: bool | Literal["auto"] = False
    saturation: float = Field(1, ge=1)
    exposure: float = Field(1, ge=1)
    zoom: float = Field(1, ge=1, le=10)
    mosaic: float = Field(0, ge=0, le=1)
    close_mosaic: float = Field(0, ge=0, le=1)
    min_box_side: float = Field(0, ge=0, lt=1)
    extra: tuple[Part, ...] = ()
