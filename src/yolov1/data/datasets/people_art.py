"""People-Art (Westlake et al., 2016), as it is published."""

from pathlib import Path

from yolov1.core.errors import UserError
from yolov1.core.files import read_lines
from yolov1.core.structures import Split
from yolov1.data.datasets.devkit import as_stated
from yolov1.data.formats.labels import ImageLabels, Problem
from yolov1.data.formats.voc_xml import read_annotation

FROM_VOC = "photo/"  # these are images of VOC2007's trainval


def is_people_art(root: Path) -> bool:
    return _split_list(root, "test").is_file()


def read_people_art(root: Path, split: str) -> tuple[Split, list[Problem]]:
    if not (file := _split_list(root, split)).is_file():
        raise UserError(f"There is no split {split!r}: {file} is missing.")
    rows = [line.rpartition(" ")[::2] for line in read_lines(file)]
    records = []
    for name, flag in ((name.strip(), flag) for name, flag in rows if not name.startswith(FROM_VOC)):
        annotation = root / "Annotations" / f"{name}.xml"
        is_negative = flag == "-1" and not annotation.exists()
        labels = ImageLabels(annotation, []) if is_negative else read_annotation(annotation)
        records.append(as_stated(root / "JPEGImages" / name, labels, ("person",), name))
    note = Problem(file, f"{len(rows) - len(records)} photos are left out, as they are VOC training images.")
    return Split("People-Art", split, ("person",), records), [note]


def _split_list(root: Path, split: str) -> Path:
    return root / "Annotations" / f"person_{split}.txt"
