"""Plain data from which a network is rebuilt. It holds short names, never import paths."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError
from pydantic_core import ErrorDetails

from yolov1.errors import UserError
from yolov1.images import ResizeRule
from yolov1.rows import Layer

Probability = Annotated[float, Field(ge=0, lt=1)]


class Strict(BaseModel):
    """Refuses unknown keys, so that a misspelt one can't do nothing."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def checked(cls, content: Any, source: object = None) -> Self:
        """From plain data, or a `UserError` that names the first bad key, and the file if there is a `source`."""
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            raise UserError((f"{source}: " if source else "") + _describe(error.errors()[0], content)) from error


def _describe(problem: ErrorDetails, content: Any) -> str:
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    keys = []
    for part in problem["loc"]:  # which also names the members of unions that pydantic tried
        if isinstance(content, dict) and part in content:
            keys.append(str(part))
            content = content[part]
    if problem["type"] == "missing":
        return f"{'.'.join([*keys, str(problem['loc'][-1])])} is missing."
    if problem["type"] == "extra_forbidden":
        return f"{'.'.join(keys)} is not a setting."
    return f"{'.'.join(keys)}: {problem['msg']}, not {problem['input']!r}."


class BackboneSpec(Strict):
    name: str  # a table in `models/tables.py`, or a timm model
    layers: tuple[Layer, ...] = ()  # the table itself, if it is neither


class NeckSpec(Strict):
    """The layers that are added to a pretrained backbone for detection.

    convolutions: the paper's, a 3x3 convolution for each of `strides`.
    pyramid: a grid for each of `strides`, which are then pixels to a cell. Each has the coarser maps merged in.
    """

    kind: Literal["convolutions", "pyramid"] = "convolutions"
    width: PositiveInt
    strides: tuple[PositiveInt, ...]
    depth: PositiveInt = 1  # a pyramid's blocks at each level
    separable: bool = False  # whether those are depthwise, then pointwise


class FullyConnectedHead(Strict):
    kind: Literal["fully_connected"]
    bottleneck: PositiveInt | None
    width: PositiveInt
    dropout: Probability


class LocallyConnectedHead(Strict):
    kind: Literal["locally_connected"]
    width: PositiveInt
    dropout: Probability


class TableHead(Strict):
    """As a darknet .cfg gives it."""

    kind: Literal["table"]
    layers: tuple[Layer, ...]  # all but the last, whose size follows from S, B and the classes


class ConvolutionalHead(Strict):
    kind: Literal["convolutional"]


class DenseHead(Strict):
    kind: Literal["dense"]


class BaselineHead(Strict):
    """One of torchvision's detectors, to compare with."""

    kind: Literal["faster_rcnn", "ssd", "retinanet"]


class ClassifierHead(Strict):
    kind: Literal["classifier"]


HeadSpec = (
    FullyConnectedHead
    | LocallyConnectedHead
    | TableHead
    | ConvolutionalHead
    | DenseHead
    | BaselineHead
    | ClassifierHead
)


class Architecture(Strict):
    backbone: BackboneSpec
    neck: NeckSpec
    head: HeadSpec = Field(discriminator="kind")
    batch_norm: bool
    input_size: int = Field(ge=16, le=4096)
    grid_size: PositiveInt  # S. A dense head uses neither this nor B
    boxes_per_cell: PositiveInt  # B
    resize: ResizeRule

    @property
    def is_classifier(self) -> bool:
        return isinstance(self.head, ClassifierHead)

    @property
    def is_baseline(self) -> bool:
        return isinstance(self.head, BaselineHead)

    def refuse_classifier(self) -> None:
        if self.is_classifier:
            raise UserError("These are a classifier's weights. Train a detector from them with model.weights=.")


class ModelSpec(Architecture):
    classes: tuple[str, ...] = Field(min_length=1)
