"""Ultralytics' YOLO26n doing the nearest job, with random weights. These run in the peer's environment."""

import shutil
import time
from pathlib import Path

import cv2
import numpy as np
from harness import once
from ultralytics import YOLO
from ultralytics.cfg import get_cfg
from ultralytics.data import build_yolo_dataset
from ultralytics.data.utils import check_det_dataset

from yolov1.core.timer import measure

MODEL = "yolo26n.yaml"


def _dataset(root: str, **settings: object) -> object:
    Path(root, "labels.cache").unlink(missing_ok=True)
    data = check_det_dataset(f"{root}/data.yaml")
    return build_yolo_dataset(get_cfg(overrides=settings), data["train"], 16, data)


def scan(root: str) -> None:
    """It reads the labels and each image's header, and decodes nothing."""
    _dataset(root)


def loaded_images_a_second(root: str, side: int, mosaic: float) -> list[float]:
    """Scale, shift, flip, saturation and value, without the extras that it adds if albumentations is installed."""
    cv2.setNumThreads(0)
    dataset = _dataset(root, imgsz=side, mosaic=mosaic, hsv_h=0.0, augmentations=[])
    return [len(dataset) / once(lambda: sum(1 for place in range(len(dataset)) if dataset[place])) for _ in range(2)]


def trained_images_a_second(root: str, side: int) -> float:
    model, marks = YOLO(MODEL), []
    model.add_callback("on_train_batch_end", lambda _: marks.append(time.perf_counter()))
    model.train(
        data=f"{root}/data.yaml", imgsz=side, batch=16, epochs=1, plots=False, augmentations=[], project=Path.cwd()
    )
    return 16 / np.median(np.diff(marks))


def validated_images_a_second(root: str, side: int) -> float:
    model, marks = YOLO(MODEL), []
    for event in ("on_val_start", "on_val_end"):
        model.add_callback(event, lambda _: marks.append(time.perf_counter()))
    model.val(data=f"{root}/data.yaml", imgsz=side, plots=False, project=Path.cwd())
    return len(list(Path(root, "images").iterdir())) / (marks[1] - marks[0])


def predict_ms(photo: str, from_array: bool) -> float:
    model, source = YOLO(MODEL), cv2.imread(photo) if from_array else photo
    return measure(lambda: model.predict(source, verbose=False), 2).median_ms


def streamed_images_a_second(folder: str) -> float:
    model = YOLO(MODEL)
    model.predict(np.zeros((480, 640, 3), np.uint8), verbose=False)
    return len(list(Path(folder).iterdir())) / once(
        lambda: sum(1 for _ in model.predict(folder, stream=True, verbose=False))
    )


def export_onnx(path: str) -> None:
    """At its default 640 pixels."""
    shutil.move(YOLO(MODEL).export(format="onnx", simplify=False, verbose=False), path)
