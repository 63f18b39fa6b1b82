"""What the benchmarks work on. All of it is made from VOC2007 and one video, in a scratch folder."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import av
import cv2
import numpy as np
from harness import YOLOV1, Outcome, call, command

from yolov1.core.decoding import read_image
from yolov1.core.images import write_image
from yolov1.core.structures import Array, Record
from yolov1.data.datasets.voc import VOC_CLASSES
from yolov1.data.formats.coco_json import write_coco_json
from yolov1.data.formats.labels import LabelledBox
from yolov1.data.formats.voc_xml import write_voc_xml
from yolov1.data.formats.yolo_txt import write_yolo_txt
from yolov1.data.loading import load_split
from yolov1.data.source import spread


@dataclass
class Inputs:
    voc: Path
    video: Path
    scratch: Path
    peer_python: Path | None

    def peer(self, function: str, *arguments: object) -> Outcome | None:
        return self.peer_python and call(f"peer.{function}", *arguments, python=self.peer_python)

    def peer_command(self, *words: object) -> Outcome | None:
        return self.peer_python and command(self.peer_python.with_name("yolo"), *words)

    @cached_property
    def records(self) -> list[Record]:
        return load_split(self.voc, "test")[0].records

    @cached_property
    def twelve_megapixels(self) -> Path:
        """Nine photos, enlarged, with a camera's noise so that the file is as large as a phone's."""
        tiles = [cv2.resize(read_image(record.path), (1344, 1008)) for record in spread(self.records, 9)]
        image = np.vstack([np.hstack(tiles[row : row + 3]) for row in (0, 3, 6)])
        write_image(
            path := self.scratch / "large.jpg",
            cv2.add(image, np.random.default_rng(0).integers(0, 6, image.shape, "u1")),
        )
        return path

    @cached_property
    def detections(self) -> Path:
        """The shipped detector's result files for VOC2007 test."""
        command(YOLOV1, "eval", "--data", self.voc, "--save-detections", folder := self.scratch / "detections")
        return folder

    def full_hd(self, frames: int) -> Path:
        if not (path := self.scratch / f"{frames}.mp4").exists():
            with av.open(str(self.video)) as source, av.open(str(path), "w") as target:
                stream = target.add_stream("libx264", 30, {"preset": "veryfast"}, width=1920, height=1080)
                for frame in itertools.islice(source.decode(video=0), frames):
                    frame = frame.reformat(1920, 1080, "yuv420p")
                    frame.pts = None
                    target.mux(stream.encode(frame))
                target.mux(stream.encode())
        return path

    def dataset(self, labels: str, count: int, scale: float = 1) -> Path:
        """`count` of VOC's test images, repeated if need be and enlarged by `scale`, with voc, yolo or coco labels."""
        if (root := self.scratch / f"{labels}-{count}-{scale}").exists():
            return root
        for folder in ("images", "labels"):
            (root / folder).mkdir(parents=True)
        chosen = list(itertools.islice(itertools.cycle(spread(self.records, count)), count))
        for number, record in enumerate(chosen):
            image = root / "images" / f"{number}.jpg"
            if scale == 1:
                image.symlink_to(record.path)
            else:
                write_image(image, cv2.resize(read_image(record.path), None, fx=scale, fy=scale))
        _write_labels(root, labels, chosen)
        return root

    def pasted(self, first: int) -> tuple[Array, Record, list[Record]]:
        """A 4K picture with 35 photos pasted in, its labels, and the photos' own."""
        records = [record for record in self.records[first:] if record.size[1] <= 432][:35]
        picture, corners = np.full((2160, 3840, 3), 114, np.uint8), [(n % 7 * 548, n // 7 * 432) for n in range(35)]
        for record, (x, y) in zip(records, corners, strict=True):
            picture[y : y + record.size[1], x : x + record.size[0]] = read_image(record.path)
        boxes = np.vstack([record.boxes + corner * 2 for record, corner in zip(records, corners, strict=True)])
        labels, difficult = (np.hstack([getattr(each, name) for each in records]) for name in ("labels", "difficult"))
        return picture, Record(Path(), boxes, labels, difficult), records


def _write_labels(root: Path, format: str, records: list[Record]) -> None:
    entries = [
        (
            f"{number}.jpg",
            each.size,
            [LabelledBox(VOC_CLASSES[n], box) for n, box in zip(each.labels, each.boxes.tolist(), strict=True)],
        )
        for number, each in enumerate(records)
    ]
    if format == "coco":
        write_coco_json(root / "labels/instances.json", entries, VOC_CLASSES)
    if format == "yolo":
        (root / "data.yaml").write_text(f"train: images\nval: images\nnames: {list(VOC_CLASSES)}")
    for number, (name, size, objects) in enumerate(entries):
        if format == "voc":
            write_voc_xml(root / f"labels/{number}.xml", objects, size, name)
        elif format == "yolo":
            write_yolo_txt(root / f"labels/{number}.txt", objects, size, VOC_CLASSES)
