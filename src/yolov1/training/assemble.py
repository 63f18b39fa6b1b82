"""From config to objects. Everything below here takes plain arguments."""

import inspect
from pathlib import Path

import torch
from lightning import Trainer
from lightning.fabric.plugins.environments.slurm import SLURMEnvironment
from lightning.fabric.utilities.exceptions import MisconfigurationException

from yolov1.data.augment import scoring_pipeline, training_pipeline
from yolov1.data.custom import Custom
from yolov1.data.imagenet import ImageNet
from yolov1.data.shapes import Shapes
from yolov1.data.source import Source, SplitNames
from yolov1.data.voc import Voc
from yolov1.errors import UserError
from yolov1.models.backbones import build_backbone
from yolov1.models.dense_loss import DenseLoss
from yolov1.models.loss import PaperLoss
from yolov1.models.network import Network
from yolov1.models.tables import BACKBONES
from yolov1.training import hardware
from yolov1.training.checkpoints import CheckpointFile
from yolov1.training.datamodule import DataModule
from yolov1.training.depthwise import speed_up_depthwise
from yolov1.training.module import TrainingModule
from yolov1.training.ranks import is_first_process
from yolov1.training.settings import CustomSettings, ImageNetSettings, ModelSettings, Settings, VocSettings
from yolov1.training.tasks import ClassificationModule, DetectionLoss, DetectionModule
from yolov1.weights.header import SHIPPED, read_header

# Arguments of Lightning's Trainer that would undo what a run promises, and what to use in their place.
NOT_FOR_TRAINER = {
    "gradient_clip_val": "optim.max_gradient_norm",
    "gradient_clip_algorithm": "optim.max_gradient_norm",
    "default_root_dir": "hydra.run.dir",
    "enable_checkpointing": "checkpoint.every_n_epochs",
    "logger": "logger=csv or logger=wandb",
    "fast_dev_run": "data.limit=8 trainer.max_epochs=1",
    "overfit_batches": "experiment=overfit",
    "min_epochs": "trainer.max_epochs",
    "min_steps": "trainer.max_steps",
}


def build_trainer(settings: Settings, root: Path) -> Trainer:
    """Without callbacks and loggers, which are added once everything has been checked."""
    own, passed_on = settings.trainer, dict(settings.trainer.model_extra or {})
    for key in passed_on:
        if key in NOT_FOR_TRAINER:
            raise UserError(f"trainer.{key} is not used here. Use {NOT_FOR_TRAINER[key]}.")
        if key not in inspect.signature(Trainer).parameters:
            raise UserError(f"trainer.{key} is not an argument of Lightning's Trainer.")
    device = hardware.device_type(passed_on["accelerator"])
    if own.sync_batchnorm and device != "cuda":
        raise UserError("trainer.sync_batchnorm needs GPUs: torch can't synchronise batch norm on a CPU.")
    try:
        trainer = Trainer(
            **{"num_sanity_val_steps": 0, "benchmark": not passed_on["deterministic"], **passed_on},
            strategy=own.strategy,
            precision=hardware.best_precision(device) if own.precision == "auto" else own.precision,  # type: ignore[arg-type]
            check_val_every_n_epoch=1 if own.check_val_every_n_epoch == "auto" else own.check_val_every_n_epoch,
            log_every_n_steps=own.log_every_n_steps,
            max_epochs=-1,  # `Schedule` ends the run
            default_root_dir=root,
            # Lightning's requeueing would save in the middle of a step, to a file of its own.
            plugins=[CheckpointFile(), *([SLURMEnvironment(auto_requeue=False)] if SLURMEnvironment.detect() else [])],
            use_distributed_sampler=False,
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
    except (MisconfigurationException, TypeError, ValueError, RuntimeError) as error:
        raise UserError(f"trainer: {' '.join(str(error).split())}") from error
    if trainer.limit_train_batches == 0:
        raise UserError("trainer.limit_train_batches=0 trains nothing. To score weights, use yolov1 eval.")
    if trainer.world_size == 1 and not is_first_process():
        raise UserError("Several processes were started for one device. Add trainer=ddp, and set trainer.devices.")
    return trainer


def build_source(settings: Settings) -> Source:
    data = settings.data
    if isinstance(data, VocSettings):
        needs_test = data.train_on_2007_test or "test" in (data.train_split, data.test_split)
        return Voc(
            data.root,
            data.years,
            needs_test,
            data.mirror if data.download else None,
            dict(data.md5.items()),
            data.train_on_2007_test,
        )
    if isinstance(data, ImageNetSettings):
        return ImageNet(data.root, data.val_labels)
    if isinstance(data, CustomSettings):
        return Custom(data.root, data.format)
    return Shapes(data.root)


def build_data(settings: Settings) -> DataModule:
    data, model = settings.data, settings.model
    return DataModule(
        build_source(settings),
        SplitNames(data.train_split, data.val_split, data.test_split),
        training_pipeline(model.input_size, model.resize, classifier=model.is_classifier, **dict(settings.augment)),
        scoring_pipeline(model.input_size, model.resize, classifier=model.is_classifier),
        input_size=model.input_size,
        seed=settings.seed,
        images_per_step=settings.optim.batch_size,
        limit=data.limit,
        batch_size=data.batch_size,
        accumulate=settings.trainer.accumulate_grad_batches,
        num_workers=data.num_workers,
        cache_gb=data.cache_gb,
    )


def build_network(settings: Settings, classes: tuple[str, ...]) -> Network:
    model = settings.model
    if model.backbone.pretrained and model.backbone.name in BACKBONES:
        raise UserError(f"model.backbone.pretrained: timm has no {model.backbone.name}. Use model.weights=RUN.")
    torch.manual_seed(settings.seed)
    network = Network(model.spec(classes))
    speed_up_depthwise(network)
    if model.backbone.frozen_stride and (model.backbone.pretrained or isinstance(model.weights, Path)):
        network.backbone.freeze(model.backbone.frozen_stride)
    if settings.trainer.sync_batchnorm:
        # torch's own conversion would drop the activation that timm keeps inside some of its batch norms.
        from timm.layers.norm_act import convert_sync_batchnorm

        return convert_sync_batchnorm(network)
    return network


def starting_weights(model: ModelSettings, classes: tuple[str, ...]) -> Path | None:
    if model.weights != "auto":
        return model.weights
    shipped = read_header(SHIPPED).spec
    # It was trained on all of VOC2007's trainval, so scores on any hold-out of that would flatter it.
    is_voc = set(classes) == set(shipped.classes)
    fits = model.backbone.name == shipped.backbone.name and model.backbone.pretrained and not model.is_classifier
    return SHIPPED if fits and not is_voc else None


def load_pretrained_backbone(network: Network, model: ModelSettings) -> None:
    pretrained = build_backbone(model.backbone, model.input_size, model.batch_norm, pretrained=True)
    network.backbone.load_state_dict(pretrained.state_dict())


def build_loss(model: ModelSettings, network: Network) -> DetectionLoss:
    if model.is_baseline:
        return network.head.loss
    options = model.loss.model_dump(exclude={"kind"})
    return (
        DenseLoss(network.head.sides, **options)
        if model.loss.kind == "dense"
        else PaperLoss(model.boxes_per_cell, **options)
    )


def build_module(settings: Settings, network: Network, data: DataModule) -> TrainingModule:
    if isinstance(settings.data, ImageNetSettings):
        return ClassificationModule(network, data, settings.optim)
    return DetectionModule(network, data, settings.optim, build_loss(settings.model, network), settings.data.protocol)
