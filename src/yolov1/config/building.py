"""From a config to the LightningModule and the DataModule. Everything below here takes plain arguments."""

from pathlib import Path

from yolov1.config.schema import Config, ModelSettings
from yolov1.config.source import build_source
from yolov1.core.errors import UserError
from yolov1.core.parts import TARGET, name_of, prepare
from yolov1.core.process import keep_freed_memory
from yolov1.data.fingerprints import unpack
from yolov1.training.datamodule import DataModule
from yolov1.training.module import TrainingModule
from yolov1.training.optimization import make_optimizer, offered_to_scheduler
from yolov1.training.tasks import ClassificationModule, DetectionModule
from yolov1.weights.header import SHIPPED, read_header
from yolov1.weights.transfer import transfer_weights


def build(config: Config, loads_weights: bool = True) -> tuple[TrainingModule, DataModule]:
    """An ordinary LightningModule and LightningDataModule, which any Trainer can fit.

    Every setting is checked before anything is downloaded. Without `loads_weights` the weights stay random, for a
    checkpoint or another rank to replace.
    """
    keep_freed_memory()
    datamodule = build_datamodule(config)
    module = build_module(config, datamodule.spec.classes)
    if config.model.cache_features:
        datamodule.cache_features(module.network, 1e9 * config.data.feature_cache_gb)
    weights = starting_weights(config.model, datamodule.spec.classes)
    is_pretrained = config.model.backbone.get("pretrained")
    if weights:
        module.initial_weights = "shipped" if weights == SHIPPED else str(weights)
    elif is_pretrained:
        origin = "timm" if config.model.backbone[TARGET].startswith("yolov1.") else "pretrained"
        module.initial_weights = f"{origin}:{name_of(config.model.backbone)}"
    if loads_weights and weights:
        module.loaded = transfer_weights(module.network, weights)
        module.trained_on = unpack(read_header(weights).trained_on)
        datamodule.seen = set(module.trained_on)
    elif loads_weights and is_pretrained:
        module.network.backbone.layers.load_state_dict(module.network.make_backbone(pretrained=True).state_dict())
        module.loaded = f"the backbone is the pretrained {name_of(config.model.backbone)}; the rest is random"
    return module, datamodule


def build_datamodule(config: Config) -> DataModule:
    data, source = config.data, build_source(config.data)
    return DataModule(
        source,
        data.split_names,
        config.model.spec(tuple(source.classes)),
        config.augment,
        config.seed,
        images_per_step=config.optim.batch_size,
        accumulate=config.trainer.accumulate_grad_batches,
        **data.model_dump(include={"protocol", "limit", "batch_size", "num_workers", "cache_gb"}),
    )


def build_module(config: Config, classes: tuple[str, ...]) -> TrainingModule:
    """The module with random weights."""
    model, frozen_stride = config.model, config.model.backbone.get("frozen_stride")
    if not (frozen_stride in (None, "all") or (isinstance(frozen_stride, int) and frozen_stride > 0)):
        raise UserError(f"model.backbone.frozen_stride must be a stride in pixels, all or null, not {frozen_stride!r}.")
    is_random = model.backbone.get("pretrained") is False and not isinstance(model.weights, Path)
    module = (ClassificationModule if model.is_classifier else DetectionModule)(
        model.spec(classes).model_dump(mode="json"),
        model.loss,
        config.optim.model_dump(mode="json"),
        config.seed,
        "all" if model.cache_features else None if is_random else frozen_stride,
        config.compile,
    )
    # Lightning makes these two only once the data is there, which is too late to find a mistake in them.
    optimizer = make_optimizer(module.named_parameters(), config.optim, module.lr)
    prepare(config.optim.scheduler, "optim.scheduler", **offered_to_scheduler(optimizer, lambda _: 0, steps=1000))
    if config.trainer.sync_batchnorm:
        # torch's own conversion would drop the activation that timm keeps inside some of its batch norms.
        from timm.layers.norm_act import convert_sync_batchnorm

        module.network = convert_sync_batchnorm(module.network)
    return module


def starting_weights(model: ModelSettings, classes: tuple[str, ...]) -> Path | None:
    if model.weights != "auto":
        return model.weights
    shipped = read_header(SHIPPED).spec
    # It was trained on all of VOC2007's trainval, so scores on any hold-out of that would flatter it.
    is_voc = set(classes) == set(shipped.classes)
    fits = model.spec(classes).backbone == shipped.backbone and not model.is_classifier
    return SHIPPED if fits and not is_voc else None
