"""Generated pictures of coloured shapes, in VOC's layout: a data set that needs no download."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from yolov1.core.errors import UserError
from yolov1.core.structures import Array, Split
from yolov1.data.datasets.devkit import SPLIT_LISTS, Devkit
from yolov1.data.formats.labels import LabelledBox
from yolov1.data.formats.voc_xml import write_voc_xml
from yolov1.data.source import DataSource

SIDE = 160
IMAGES = {"train": 2000, "val": 200, "test": 500}

_TURN = np.linspace(0, 2 * np.pi, 48, endpoint=False)
OUTLINES = {  # within the unit square, touching all four sides
    "circle": (1 + np.column_stack([np.cos(_TURN), np.sin(_TURN)])) / 2,
    "square": np.array([(0, 0), (1, 0), (1, 1), (0, 1)]),
    "triangle": np.array([(0.5, 0), (1, 1), (0, 1)]),
}


@dataclass(frozen=True)
class Shapes(DataSource):
    root: Path
    classes = tuple(OUTLINES)

    def prepare(self) -> None:
        if (self.root / SPLIT_LISTS).is_dir():
            return
        if self.root.exists() and any(self.root.iterdir()):
            raise UserError(f"data.root: {self.root} holds other files. Give a new folder to generate shapes in.")
        self.root.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.root.parent, prefix=".generating-") as scratch:
            _generate(Path(scratch, "shapes"))
            try:
                Path(scratch, "shapes").replace(self.root)
            except OSError:
                if not (self.root / SPLIT_LISTS).is_dir():  # else another job has just made the same files
                    raise

    def read(self, split: str) -> Split:
        return Devkit(self.root).read(split, self.classes)


def _generate(folder: Path) -> None:
    for name in ("Annotations", "JPEGImages", SPLIT_LISTS):
        (folder / name).mkdir(parents=True)
    for seed, (split, count) in enumerate(IMAGES.items()):
        random = np.random.default_rng(seed)
        ids = [f"{split}_{number:04}" for number in range(count)]
        for image_id in ids:
            image, objects = draw_shapes(random)
            cv2.imencode(".jpg", image)[1].tofile(folder / "JPEGImages" / f"{image_id}.jpg")
            write_voc_xml(folder / "Annotations" / f"{image_id}.xml", objects, (SIDE, SIDE), f"{image_id}.jpg")
        Devkit(folder).split_list(split).write_text("\n".join(ids) + "\n")


def draw_shapes(random: np.random.Generator) -> tuple[Array, list[LabelledBox]]:
    """One to four bright shapes on a dark, mottled ground. Colour says nothing about the class."""
    image = cv2.resize(random.integers(0, 90, (6, 6, 3), np.uint8), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    objects: list[LabelledBox] = []
    for _ in range(random.integers(1, 5)):
        name = str(random.choice(list(OUTLINES)))
        size = int(random.integers(SIDE // 6, SIDE // 2))
        x0, y0 = random.integers(0, SIDE - size + 1, 2).tolist()
        x1, y1 = x0 + size, y0 + size
        if any(x0 < box[2] and box[0] < x1 and y0 < box[3] and box[1] < y1 for _, box, _ in objects):
            continue
        outline = np.rint(OUTLINES[name] * (size - 1) + (x0, y0)).astype(np.int32)
        cv2.fillPoly(image, [outline], random.integers(110, 256, 3).tolist(), cv2.LINE_AA)
        objects.append(LabelledBox(name, (x0, y0, x1, y1)))
    return image, objects
