"""The augmenting loader on one core, from JPEG files to batches. Both sides keep some images for mosaics."""

import os
from collections.abc import Iterator

import torch
from harness import Row, call, once
from inputs import Inputs

from yolov1 import load_config
from yolov1.config.building import build_datamodule
from yolov1.core.process import keep_freed_memory
from yolov1.data.dataset import DetectionDataset, SampleKey
from yolov1.training.loader import make_loader

BOTH_EPOCHS = "{:,.0f}, then {:,.0f} img/s"


def rows(inputs: Inputs) -> Iterator[Row]:
    for images, count, scale in (("VOC images", 1_000, 1), ("ten times the pixels", 200, 3.2)):
        root = inputs.dataset("yolo", count, scale)
        for recipe, model, side, mosaic in (("The paper's", "yolo", 448, 0), ("Our", "mobile_yolo", 416, 0.5)):
            peer = inputs.peer("loaded_images_a_second", root, side, mosaic)
            ours = call("loading.images_a_second", model, root, mosaic)
            yield Row(
                f"{recipe} augmentation at {side}, {images}",
                BOTH_EPOCHS.format(*ours.value),
                ours.megabytes,
                f"Ultralytics: {BOTH_EPOCHS.format(*peer.value)}" if peer else "",
            )


def images_a_second(model: str, root: str, mosaic: float) -> list[float]:
    """In the first epoch and the second."""
    keep_freed_memory()  # as train.py does
    own_data = ["data=custom", f"data.root={root}", "data.val_split=null"]
    data = build_datamodule(load_config(f"model={model}", f"augment.mosaic={mosaic}", *own_data))
    samples = DetectionDataset(data.splits.train, data.training, data.cache_gb * 1e9)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    torch.set_num_threads(1)  # as in a worker
    loader = make_loader(
        samples, [SampleKey(index, (index,)) for index in range(len(samples))], 16, 0, pin_memory=False
    )
    return [len(samples) / once(lambda: sum(1 for _ in loader)) for _ in range(2)]
