"""The plain data from which a network is rebuilt, and the base class of all checked settings."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveInt, ValidationError
from pydantic_core import ErrorDetails

from yolov1.core.errors import UserError
from yolov1.core.images import ResizeRule
from yolov1.core.names import normalised
from yolov1.core.parts import TARGET, Part, name_of

Probability = Annotated[float, Field(ge=0, lt=1)]
Fraction = Annotated[float, Field(gt=0, le=1)]

BASELINE_HEADS = ("yolov1.models.FasterRCNNHead", "yolov1.models.RetinaNetHead", "yolov1.models.SSDHead")


class Strict(BaseModel):
    """Settings that refuse unknown keys, so that a misspelt one is never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def checked(cls, content: Any, source: object = None) -> Self:
        """Validate plain data. A `UserError` names the first bad key, and the file if there is a `source`."""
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
    if problem["type"] == "assertion_error":
        return f"{'.'.join(keys)}: {problem['ctx']['error']}."
    if problem["type"] == "extra_forbidden":
        return f"{'.'.join(keys)} is not a setting."
    return f"{'.'.join(keys)}: {problem['msg']}, not {problem['input']!r:.80}."


class Architecture(Strict):
    """A network without its classes."""

    backbone: Part
    neck: Part
    head: Part
    batch_norm: bool
    input_size: int = Field(ge=16, le=4096)
    grid_size: PositiveInt  # S. A dense head uses neither this nor B
    boxes_per_cell: PositiveInt  # B
    resize: ResizeRule
    task: Literal["detection", "classification"] = "detection"

    @property
    def parts(self) -> dict[str, Part]:
        return {"model.backbone": self.backbone, "model.neck": self.neck, "model.head": self.head}

    @property
    def is_classifier(self) -> bool:
        return self.task == "classification"

    @property
    def is_baseline(self) -> bool:
        return self.head[TARGET] in BASELINE_HEADS

    def refuse_classifier(self) -> None:
        if self.is_classifier:
            raise UserError("These are a classifier's weights. Train a detector from them with model.weights=.")

    def refuse_unless_yolo(self) -> None:
        self.refuse_classifier()
        if self.is_baseline:
            raise UserError(f"These weights are a baseline's ({name_of(self.head)}). This command is for YOLO models.")


class ModelSpec(Architecture):
    """All that is needed to rebuild a network."""

    classes: tuple[Annotated[str, AfterValidator(normalised)], ...] = Field(min_length=1)

    def at_size(self, input_size: int) -> Self:
        return self.checked(self.model_dump() | {"input_size": input_size})
