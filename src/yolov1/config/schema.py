"""The composed config as checked, typed data. `conf/` holds the values and says what they mean.

A default here is what a user's own YAML file, or a stored run, gets if it lacks the key.
"""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from yolov1.core.migration import FORMAT
from yolov1.core.parts import TARGET, Part
from yolov1.core.spec import Architecture, ModelSpec, Strict
from yolov1.core.structures import APProtocol
from yolov1.data.source import SplitNames
from yolov1.data.transforms.settings import AugmentSettings
from yolov1.training.settings import OptimSettings

# Hydra reads 2024 as a number, also where it is a name.
NUMBER_AS_TEXT = BeforeValidator(lambda value: str(value) if isinstance(value, int | float) else value)
Text = Annotated[str, NUMBER_AS_TEXT]
# Absolute, so that a run resumes from any working folder.
AbsolutePath = Annotated[Path, NUMBER_AS_TEXT, AfterValidator(lambda path: path.expanduser().absolute())]


class ModelSettings(Architecture):
    loss: Part
    cache_features: bool = False
    weights: Literal["auto"] | AbsolutePath | None = Field(None, union_mode="left_to_right")

    @property
    def parts(self) -> dict[str, Part]:
        return super().parts | {"model.loss": self.loss}

    def spec(self, classes: tuple[str, ...]) -> ModelSpec:
        excluded: Any = {"loss": True, "cache_features": True, "weights": True, "backbone": {"frozen_stride"}}
        return ModelSpec.checked(self.model_dump(exclude=excluded) | {"classes": classes})


class DataSettings(Strict):
    """The keys that every data set has. All others are the part that `source` gives."""

    model_config = ConfigDict(extra="allow")

    root: AbsolutePath | None = None
    val_labels: AbsolutePath | None = None
    train_split: Text = "train"
    val_split: Text | None = "val"
    test_split: Text | None = None
    protocol: APProtocol | None = None
    limit: PositiveInt | None = None
    batch_size: PositiveInt | None = None
    num_workers: NonNegativeInt | None = None
    cache_gb: NonNegativeFloat = 0
    feature_cache_gb: PositiveFloat = 40
    fine_tuning: dict[str, Any] = Field({}, exclude=True)  # Hydra has already copied these to where they apply

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if not isinstance(self.source.get(TARGET), str):
            raise ValueError(f"data needs a {TARGET} such as mine.MySource.")
        if self.val_split and self.val_split in ("test", self.test_split):
            raise ValueError("data.val_split can't be the test split: checkpoints are chosen on it.")
        return self

    @property
    def source(self) -> Part:
        paths = {"root": self.root, "val_labels": self.val_labels}
        return (self.model_extra or {}) | {key: path for key, path in paths.items() if path}

    @property
    def split_names(self) -> SplitNames:
        return SplitNames(self.train_split, self.val_split, self.test_split)


class TrainerSettings(Strict):
    """The arguments that we act on ourselves. Any others go to Lightning, which checks them."""

    model_config = ConfigDict(extra="allow")

    accelerator: str = "auto"
    precision: Literal["auto", "32-true", "32", 32, "bf16-mixed", "16-mixed"] = "auto"
    sync_batchnorm: bool = False
    accumulate_grad_batches: PositiveInt | None = None
    max_epochs: PositiveInt | Literal[-1] | None = None
    max_steps: PositiveInt | Literal[-1] = -1
    max_time: str | None = None
    check_val_every_n_epoch: PositiveInt | Literal["auto"] | None = 1
    log_every_n_steps: PositiveInt = 10
    enable_progress_bar: bool = True

    @field_validator("max_time", mode="before")
    @classmethod
    def _is_a_duration(cls, text: Any) -> Any:
        parts = str(text).split(":")
        if text is not None and not (len(parts) == 4 and all(map(str.isdecimal, parts)) and any(map(int, parts))):
            raise ValueError(f"trainer.max_time must be DD:HH:MM:SS, such as 00:00:10:00 for 10 minutes, not {text}.")
        return text

    @model_validator(mode="after")
    def _has_an_end(self) -> Self:
        if self.max_epochs in (None, -1) and self.max_steps == -1 and not self.max_time:
            raise ValueError(
                "The schedule needs an end: set trainer.max_epochs, trainer.max_steps or trainer.max_time."
            )
        return self


class CheckpointSettings(Strict):
    every_n_epochs: PositiveInt
    every_minutes: PositiveFloat


class GitState(Strict):
    commit: str
    dirty: bool


class Config(Strict):
    """Every setting of a run, as its config.yaml holds them."""

    name: Text | None = None
    seed: int = Field(ge=0, lt=2**32)
    compile: bool | Literal["auto"] = "auto"
    model: ModelSettings
    data: DataSettings
    augment: AugmentSettings
    optim: OptimSettings
    trainer: TrainerSettings
    callbacks: dict[str, Part | None] = {}
    logger: Part
    checkpoint: CheckpointSettings

    # Where the run came from. These are filled in as it starts.
    format: int = FORMAT
    run_id: Annotated[Text, Field(pattern=r"^[\w.-]+$")] | None = None
    overrides: tuple[str, ...] = ()
    command: str | None = None
    versions: dict[str, str] = {}
    git: GitState | None = None  # of the working folder
    run_dir: Path | None = Field(None, exclude=True)  # None: a new folder under logs/runs

    @field_validator("callbacks", mode="before")
    @classmethod
    def _name_a_lone_callback(cls, callbacks: Any) -> Any:
        return {"callback": callbacks} if isinstance(callbacks, dict) and TARGET in callbacks else callbacks or {}

    @field_validator("logger", mode="before")
    @classmethod
    def _unwrap_a_named_logger(cls, logger: Any) -> Any:
        """lightning-hydra-template's files put the logger under a name."""
        is_named = isinstance(logger, dict) and len(logger) == 1 and TARGET not in logger
        return next(iter(logger.values())) if is_named else logger

    @model_validator(mode="after")
    def _has_one_task(self) -> Self:
        has_classifier_head = self.model.head[TARGET] == "yolov1.models.ClassifierHead"
        if has_classifier_head and not self.model.is_classifier:
            raise ValueError("model/head=classifier is for pretraining: add data=imagenet.")
        if self.model.is_classifier and not has_classifier_head and self.model.head[TARGET].startswith("yolov1."):
            raise ValueError("Pretraining needs a classifier: add model/neck=none model/head=classifier.")
        if self.model.is_classifier and (self.augment.zoom > 1 or self.augment.mosaic or self.model.cache_features):
            raise ValueError("augment.zoom, augment.mosaic and model.cache_features are for detectors.")
        return self

    @property
    def parts(self) -> dict[str, Any]:
        """All that can name a class, by the keys of `trust.PLACES`."""
        others = {"data": self.data.source, "callbacks": self.callbacks, "logger": self.logger}
        return (
            self.model.parts
            | self.optim.parts
            | others
            | {"augment.extra": self.augment.extra, "trainer": self.trainer.model_extra}
        )
