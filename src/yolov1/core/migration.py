"""The format of our stored files, and the one migration that brings each kind up from format 1.

Format 1 named parts by short names, kept the run's length in a callback and the EMA in the LightningModule.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Final

from yolov1.core.errors import UserError

FORMAT: Final = 2

Content = dict[str, Any]

TABLE_BACKBONES = ("yolo", "fast_yolo", "tiny")
HEADS = {
    "fully_connected": "FullyConnectedHead",
    "locally_connected": "LocallyConnectedHead",
    "table": "TableHead",
    "convolutional": "ConvolutionalHead",
    "dense": "DenseHead",
    "classifier": "ClassifierHead",
    "faster_rcnn": "FasterRCNNHead",
    "retinanet": "RetinaNetHead",
    "ssd": "SSDHead",
}
LOSSES = {"paper": "YOLOv1Loss", "dense": "DenseLoss", "cross_entropy": "CrossEntropyLoss", "baseline": "BaselineLoss"}
SOURCES = {"voc": "VOC", "shapes": "Shapes", "custom": "Custom", "imagenet": "ImageNet"}


def up_to_date(path: Path, content: object, migrate: Callable[[Content], Content] = dict) -> Content:
    """A stored file's content in today's format. `migrate` is the function below for that kind of file."""
    if not isinstance(content, dict) or not isinstance(found := content.get("format"), int):
        raise UserError(f"{path} was not written by yolov1: it has no format version.")
    if found not in (1, FORMAT):
        raise UserError(f"{path} has format {found}, and this release reads up to format {FORMAT}. Upgrade yolov1.")
    try:
        return content if found == FORMAT else migrate(content) | {"format": FORMAT}
    except (KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{path} is not a whole file of format 1: it fails at {error}.") from error


def migrate_header(header: Content) -> Content:
    return header | {"spec": _architecture(header["spec"])}


def migrate_tensors(tensors: Content) -> Content:
    return {
        name.removesuffix("deviation") + "std" if name.endswith("backbone.deviation") else name: tensor
        for name, tensor in tensors.items()
    }


def migrate_config(config: Content) -> Content:
    model, data, optim, logger = (dict(config[key]) for key in ("model", "data", "optim", "logger"))
    model["loss"] = _part("models", LOSSES, _renamed(model["loss"], focal_power="gamma"), "kind")
    if logger.pop("name") == "wandb":
        logger["_target_"] = "yolov1.training.WandbLogger"
    momentum, schedule = optim.pop("momentum"), optim.pop("schedule")
    optim["optimizer"] = {
        "sgd": {"_target_": "torch.optim.SGD", "momentum": momentum},
        "adamw": {"_target_": "torch.optim.AdamW", "betas": [momentum, 0.999]},
    }[optim.pop("name")]
    optim["scheduler"] = {"_target_": "yolov1.training.WarmupDecayLR"} | _renamed(
        schedule, warmup_share="warmup_fraction", drops="milestones"
    )
    return config | {
        "model": _architecture(model),
        "data": _part("data", SOURCES, data, "name"),
        "augment": config["augment"] | {"min_box_side": 0.01},
        "optim": _renamed(optim, average_decay="ema_decay"),
        "logger": logger or {"_target_": "yolov1.training.CSVLogger"},
    }


def migrate_checkpoint(checkpoint: Content) -> Content:
    import torch  # the other kinds of file are read without it

    schedule, step = checkpoint["callbacks"]["Schedule"], checkpoint["global_step"]
    tensors = migrate_tensors(checkpoint["state_dict"])
    current = {name: tensor for name, tensor in tensors.items() if name.startswith("network.")}
    average = {"network" + name.removeprefix("average"): tensors[name] for name in tensors if name not in current}
    averaging = {"current_model_state": current, "averaging_state": {"n_averaged": torch.tensor(step)}}
    return (checkpoint | (averaging if average else {})) | {
        "state_dict": average or current,
        "lr_schedulers": [{"last_epoch": step}],
        "callbacks": {
            "Monitor": checkpoint["callbacks"]["Monitor"] | {key: schedule[key] for key in ("elapsed", "epochs")},
            "Timer": {"time_elapsed": {"train": schedule["elapsed"]}},
            "Checkpoints": {"is_finished": schedule["progress"] == 1},
            **({"EMA": {"latest_update_step": step}} if average else {}),
        },
    }


def _architecture(model: Content) -> Content:
    backbone, neck = dict(model["backbone"]), dict(model["neck"])
    if backbone.get("layers") or backbone["name"] in TABLE_BACKBONES:
        backbone = {"_target_": "yolov1.models.TableBackbone"} | _without(backbone, "pretrained")
    else:
        backbone = {"_target_": "yolov1.models.TimmBackbone"} | _without(backbone, "layers")
    if neck.pop("kind", None) == "pyramid":
        neck = {"_target_": "yolov1.models.FPN", "depth": 1, "separable": False} | neck
    else:
        neck = {"_target_": "yolov1.models.ConvNeck"} | _without(neck, "depth", "separable")
    task = "classification" if model["head"]["kind"] == "classifier" else "detection"
    return model | {
        "backbone": backbone,
        "neck": neck,
        "head": _part("models", HEADS, model["head"], "kind"),
        "task": task,
    }


def _part(package: str, classes: dict[str, str], settings: Content, key: str) -> Content:
    return {"_target_": f"yolov1.{package}.{classes[settings[key]]}"} | _without(settings, key)


def _without(settings: Content, *keys: str) -> Content:
    return {key: value for key, value in settings.items() if key not in keys}


def _renamed(settings: Content, **new_names: str) -> Content:
    return {new_names.get(key, key): value for key, value in settings.items()}
