"""The feature cache: filling it with DINOv2's features, and training on them."""

from collections.abc import Iterator
from pathlib import Path

from harness import Row, call, figure_row, once
from inputs import Inputs
from training import TRAINING_ONLY, train

from yolov1 import build, load_config
from yolov1.config.trainer import build_trainer

IMAGES = 160


def rows(inputs: Inputs) -> Iterator[Row]:
    data = [f"data.root={inputs.voc}", "data.years=[2007]", f"data.limit={IMAGES}", *TRAINING_ONLY]
    yield figure_row("Caching DINOv2 at 280 pixels", call("caching.cached_images_a_second", data), "img/s")
    for experiment in ("dino_quick", "paper_method"):
        ours = train(f"experiment={experiment}", *data, "trainer.max_epochs=10")
        yield figure_row(
            f"Training `{experiment}` on them", ours._replace(value=ours.value["images_per_second"]), "img/s"
        )


def cached_images_a_second(overrides: list[str]) -> float:
    config = load_config("experiment=dino_quick", *overrides)
    data = build(config)[1]
    data.trainer = build_trainer(config, Path.cwd(), [], [])  # which chooses the device and the arithmetic
    return len(data.splits.train.records) / once(data.prepare_data)
