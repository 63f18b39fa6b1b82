"""The composed config as checked, typed data. `conf/` holds the values and says what they mean.

A default here is what a saved run that lacks the key was trained with.
"""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from yolov1.data.custom import Format
from yolov1.evaluation.scores import Protocol
from yolov1.spec import Architecture, BackboneSpec, ModelSpec, Probability, Strict
from yolov1.weights.header import read_header

# Absolute, so that a run resumes from any working directory.
AbsolutePath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
Share = Annotated[float, Field(gt=0, le=1)]


class BackboneSettings(BackboneSpec):
    pretrained: bool = False
    frozen_stride: PositiveInt | None = None


class PaperLossSettings(Strict):
    kind: Literal["paper"]
    lambda_coord: NonNegativeFloat
    lambda_noobj: NonNegativeFloat


class DenseLossSettings(Strict):
    kind: Literal["dense"]
    cells_per_object: PositiveInt | None
    focal_power: Literal[0] | Annotated[float, Field(ge=1)]  # in between, the gradient is infinite at a perfect score
    box: Literal["giou", "squared_error"]
    box_weight: NonNegativeFloat
    even_boxes: bool = False


class PlainLossSettings(Strict):
    kind: Literal["cross_entropy", "baseline"]


class ModelSettings(Architecture):
    backbone: BackboneSettings
    loss: PaperLossSettings | DenseLossSettings | PlainLossSettings = Field(discriminator="kind")
    weights: Literal["auto"] | AbsolutePath | None = Field(union_mode="left_to_right")

    @model_validator(mode="before")
    @classmethod
    def _fill_in_from_weights(cls, content: Any) -> Any:
        if not isinstance(content, dict) or "backbone" in content or not content.get("weights"):
            return content
        saved = read_header(Path(str(content["weights"])).expanduser()).spec
        if saved.is_classifier and "head" not in content:
            raise ValueError(
                "model.weights has only a backbone. Add model/neck=convolutions model/head=fully_connected"
            )
        return saved.model_dump(exclude={"classes"}) | {
            key: value for key, value in content.items() if value is not None
        }

    def spec(self, classes: tuple[str, ...]) -> ModelSpec:
        architecture = self.model_dump(
            exclude={"loss": True, "weights": True, "backbone": {"pretrained", "frozen_stride"}}
        )
        return ModelSpec(**architecture, classes=classes)


class DataSettings(Strict):
    root: AbsolutePath
    train_split: str
    val_split: str | None
    test_split: str | None
    limit: PositiveInt | None
    batch_size: PositiveInt | None
    num_workers: NonNegativeInt | None
    cache_gb: NonNegativeFloat = 0

    @model_validator(mode="after")
    def _test_is_only_scored(self) -> Self:
        if self.val_split and self.val_split in ("test", self.test_split):
            raise ValueError("data.val_split can't be the test split: checkpoints are chosen on it.")
        return self


class VocSettings(DataSettings):
    name: Literal["voc"]
    years: tuple[Literal[2007, 2012], ...] = Field(min_length=1)
    protocol: Protocol
    train_on_2007_test: bool = False
    download: bool
    mirror: str
    md5: dict[Literal["trainval2007", "test2007", "trainval2012"], str | None]

    @model_validator(mode="after")
    def _years_are_usable(self) -> Self:
        if len(set(self.years)) < len(self.years):
            raise ValueError("data.years names a year twice.")
        if self.train_on_2007_test and (self.test_split == "test" or 2007 not in self.years):
            raise ValueError("data.train_on_2007_test needs 2007 in data.years, and data.test_split=null.")
        if self.test_split == "test" and 2007 not in self.years:
            raise ValueError("VOC2012's test labels are private. Add 2007 to data.years, or set data.test_split=null.")
        return self


class ShapesSettings(DataSettings):
    name: Literal["shapes"]
    protocol: Protocol


class CustomSettings(DataSettings):
    name: Literal["custom"]
    format: Format | None
    protocol: Protocol
    fine_tuning: dict[str, Any] = Field({}, exclude=True)  # Hydra has already copied these to where they apply


class ImageNetSettings(DataSettings):
    name: Literal["imagenet"]
    val_labels: AbsolutePath | None


class AugmentSettings(Strict):
    jitter: float = Field(ge=0, lt=0.5)
    flip: bool
    saturation: float = Field(ge=1)
    exposure: float = Field(ge=1)
    zoom: float = Field(1, ge=1, le=10)
    mosaic: float = Field(0, ge=0, le=1)


class ScheduleSettings(Strict):
    warmup_steps: NonNegativeInt
    warmup_share: Share
    drops: tuple[Share, ...]
    power: NonNegativeFloat


class OptimSettings(Strict):
    name: Literal["sgd", "adamw"]
    lr: PositiveFloat
    backbone_share: Share = 1
    momentum: Probability
    weight_decay: NonNegativeFloat
    batch_size: PositiveInt
    max_gradient_norm: PositiveFloat | None
    average_decay: Probability | None
    schedule: ScheduleSettings


class TrainerSettings(Strict):
    """The arguments that we act on ourselves. Any others go to Lightning, which checks them."""

    model_config = ConfigDict(extra="allow")

    strategy: Literal["auto", "ddp"]
    precision: Literal["auto", "32-true", "32", 32, "bf16-mixed", "16-mixed"]
    sync_batchnorm: bool
    accumulate_grad_batches: PositiveInt | None
    max_epochs: PositiveInt | Literal[-1] | None
    max_steps: PositiveInt | Literal[-1]
    max_time: str | None
    check_val_every_n_epoch: PositiveInt | Literal["auto"] | None
    log_every_n_steps: PositiveInt
    enable_progress_bar: bool

    @field_validator("max_time", mode="before")
    @classmethod
    def _is_a_duration(cls, text: Any) -> Any:
        parts = str(text).split(":")
        if text is not None and not (len(parts) == 4 and all(map(str.isdecimal, parts)) and any(map(int, parts))):
            raise ValueError(f"trainer.max_time must be DD:HH:MM:SS, such as 00:00:10:00 for 10 minutes, not {text}.")
        return text

    @model_validator(mode="after")
    def _has_an_end(self) -> Self:
        if not (self.epochs or self.steps or self.seconds):
            raise ValueError(
                "The schedule needs an end: set trainer.max_epochs, trainer.max_steps or trainer.max_time."
            )
        return self

    @property
    def epochs(self) -> int | None:
        return None if self.max_epochs == -1 else self.max_epochs

    @property
    def steps(self) -> int | None:
        return None if self.max_steps == -1 else self.max_steps

    @property
    def seconds(self) -> int | None:
        if self.max_time is None:
            return None
        days, hours, minutes, seconds = map(int, self.max_time.split(":"))
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds


class CsvSettings(Strict):
    name: Literal["csv"]


class WandbSettings(Strict):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: Literal["wandb"]
    project: str
    entity: str | None
    group: str | None
    tags: tuple[str, ...]
    offline: bool
    log_model: bool


class CheckpointSettings(Strict):
    every_n_epochs: PositiveInt
    every_minutes: PositiveFloat


class Settings(Strict):
    seed: int = Field(ge=0, lt=2**32)
    model: ModelSettings
    data: VocSettings | ShapesSettings | CustomSettings | ImageNetSettings = Field(discriminator="name")
    augment: AugmentSettings
    optim: OptimSettings
    trainer: TrainerSettings
    logger: CsvSettings | WandbSettings = Field(discriminator="name")
    checkpoint: CheckpointSettings

    @model_validator(mode="after")
    def _one_task(self) -> Self:
        classifies = {self.model.is_classifier, self.model.loss.kind == "cross_entropy", self.data.name == "imagenet"}
        if len(classifies) > 1:
            raise ValueError("data=imagenet, model/head=classifier and model/loss=cross_entropy only work together.")
        if (self.model.head.kind == "dense") != (self.model.loss.kind == "dense"):
            raise ValueError("model/head=dense and model/loss=dense only work together.")
        if self.model.is_baseline != (self.model.loss.kind == "baseline"):
            raise ValueError(
                "model/loss=baseline goes with the heads faster_rcnn, ssd and retinanet, and they with it."
            )
        if self.model.is_classifier and (self.augment.zoom > 1 or self.augment.mosaic):
            raise ValueError("augment.zoom and augment.mosaic are for detectors.")
        return self
