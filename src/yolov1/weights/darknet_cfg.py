"""A darknet .cfg of the YOLOv1 family, as a layer table. Whatever we would compute differently is refused."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from yolov1.core.errors import UserError
from yolov1.core.files import read_text
from yolov1.core.layer_specs import Connected, Conv, Dropout, Layer, Local, MaxPool

ALIASES = {"network": "net", "conv": "convolutional", "conn": "connected", "max": "maxpool", "avg": "avgpool"}


@dataclass
class Section:
    name: str
    location: str  # file and line
    options: dict[str, str] = field(default_factory=dict)

    def refusal(self, what: str) -> UserError:
        return UserError(f"{self.location}: [{self.name}] {what}.")

    def number(self, key: str, default: int | None = None) -> int:
        text = self.options.get(key, str(default))
        if not text.isdecimal():
            raise self.refusal(f"needs a whole number for {key}")
        return int(text)

    def require(self, key: str, value: int, default: int | None = None) -> None:
        if (found := self.number(key, value if default is None else default)) != value:
            raise self.refusal(f"with {key}={found} is not supported: only {key}={value} is")

    def is_linear(self) -> bool:
        if (activation := self.options.get("activation", "logistic")) not in ("leaky", "linear"):
            raise self.refusal(f"with activation={activation} is not supported: only leaky and linear are")
        return activation == "linear"


@dataclass
class Cfg:
    input_size: int
    layers: list[Layer] = field(default_factory=list)
    is_centred: bool = False  # pixels run from -1 to 1, not from 0
    pooled_from: int | None = None  # in a classifier, how many layers come before the global pool
    detection: Section | None = None


def read_cfg(path: Path) -> Cfg:
    net, *sections = _read_sections(path)
    net.require("width", net.number("height"), default=0)
    net.require("channels", 3)
    cfg = Cfg(net.number("height"))
    for section in sections:
        match section.name:
            case "crop" if not cfg.layers:
                cfg.is_centred = not section.number("noadjust", 0)
                if sections[-1].name == "detection":  # a backbone takes any size
                    section.require("crop_width", cfg.input_size)
                    section.require("crop_height", cfg.input_size)
            case "detection" if section is sections[-1]:
                for key, value, default in (("coords", 4, 1), ("sqrt", 1, 0), ("softmax", 0, 0)):
                    section.require(key, value, default)
                cfg.detection = section
            case "avgpool" if sections[-1].name != "detection":
                cfg.pooled_from = len(cfg.layers)
            case "softmax" | "cost" if cfg.pooled_from is not None:
                pass
            case _:
                cfg.layers.append(_read_layer(section))
    return cfg


def _read_layer(section: Section) -> Layer:
    normalised = bool(section.number("batch_normalize", 0))
    if section.name != "convolutional" or section.is_linear():
        section.require("batch_normalize", 0)
    match section.name:
        case "convolutional":
            size = section.number("size", 1)
            if not section.number("pad", 0):
                section.require("padding", size // 2, default=0)
            if size % 2 == 0:
                raise section.refusal("with an even size is not supported")
            for key, value in (
                ("groups", 1),
                ("dilation", 1),
                ("binary", 0),
                ("xnor", 0),
                ("flipped", 0),
                ("antialiasing", 0),
            ):
                section.require(key, value)
            filters, stride = section.number("filters", 1), section.number("stride", 1)
            return Conv(size, filters, stride, section.is_linear(), unnormalised=not normalised)
        case "maxpool":
            section.require("stride", 2, default=1)
            section.require("size", 2)
            section.require("padding", 1)
            return MaxPool()
        case "local":
            for key, value, default in (("size", 3, 1), ("stride", 1, 1), ("pad", 1, 0)):
                section.require(key, value, default)
            if section.is_linear():
                raise section.refusal("with activation=linear is not supported")
            return Local(section.number("filters", 1))
        case "connected":
            return Connected(section.number("output", 1), section.is_linear())
        case "dropout":
            if not re.fullmatch(r"0?\.\d+|0", probability := section.options.get("probability", ".5")):
                raise section.refusal("needs a probability from 0 to under 1")
            return Dropout(float(probability))
    raise section.refusal("is not supported: it is no layer of the YOLOv1 family")


def _read_sections(path: Path) -> list[Section]:
    """configparser can't: sections repeat."""
    sections: list[Section] = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        line = "".join(line.partition("#")[0].partition(";")[0].split())
        key, equals, value = line.partition("=")
        if line.startswith("["):
            sections.append(Section(ALIASES.get(line[1:-1], line[1:-1]), f"{path}:{number}"))
        elif equals and sections:
            sections[-1].options.setdefault(key, value)  # darknet takes the first
        elif line:
            raise UserError(f"{path}:{number}: expected a [section] or key=value, not {line!r:.60}.")
    if not sections or sections[0].name != "net":
        raise UserError(f"{path} is not a darknet .cfg: it doesn't start with [net].")
    return sections
