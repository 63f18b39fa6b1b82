"""Which format a set's labels are in."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from yolov1.core.errors import UserError
from yolov1.data.formats import coco_json, csv_boxes, labelme_json, voc_xml, yolo_config, yolo_txt
from yolov1.data.formats.file_index import FileIndex
from yolov1.data.formats.labels import Labels

Format = Literal["voc", "yolo", "coco", "labelme", "csv"]

READERS: dict[Format, Callable[[FileIndex], Labels]] = {
    "voc": voc_xml.read_voc_xml,
    "yolo": yolo_txt.read_yolo_txt,
    "coco": coco_json.read_coco_json,
    "labelme": labelme_json.read_labelme_json,
    "csv": csv_boxes.read_csv_boxes,
}
BY_SUFFIX: dict[str, Format] = {
    ".yaml": "yolo",
    ".yml": "yolo",
    ".data": "yolo",
    ".json": "coco",
    ".csv": "csv",
    ".tsv": "csv",
}
ARCHIVES = (".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".7z", ".rar")
# Formats that we don't read, by their suffix and what their first bytes hold.
UNREAD = (
    ("CVAT's XML", ".xml", rb"<annotations>"),
    ("dlib's XML", ".xml", rb"<dataset>"),
    ("Label Studio's JSON", ".json", rb'"(rectanglelabels|from_name|annotation_id)"'),
    ("Create ML's JSON", ".json", rb'"coordinates"\s*:\s*\{'),
    ("VGG Image Annotator's JSON", ".json", rb'"shape_attributes"|"_via_'),
    ("VGG Image Annotator's CSV", ".csv", rb"region_shape_attributes"),
    ("Supervisely's JSON", ".json", rb'"classTitle"'),
    ("VoTT's JSON", ".json", rb'"boundingBox"'),
    ("BDD100K's JSON", ".json", rb'"box2d"'),
    ("a CSV file without the columns filename, class, xmin, ymin, xmax and ymax", ".csv", rb"(?i)bbox|x_?min|,x,"),
    ("TensorFlow's TFRecord", (".tfrecord", ".record"), rb""),
    ("MATLAB's format", ".mat", rb""),
    ("Parquet", ".parquet", rb""),
)


def refuse_other_files(path: Path) -> None:
    """Refuse a file that describes no set, or the set around it would be read in its place."""
    if path.is_file() and path.suffix.lower() in ARCHIVES:
        raise UserError(f"{path} is an archive. Unpack it, and give the folder that comes out.")
    if path.is_file() and path.suffix.lower() not in BY_SUFFIX:
        _refuse_unread([path])
        raise UserError(
            f"{path} doesn't describe a data set. Give the set's folder, or its YAML, .data, JSON or CSV file."
        )


def recognise(index: FileIndex) -> Format:
    if index.named:
        _refuse_unread([index.named] if index.named.suffix.lower() == ".json" else [])
        return BY_SUFFIX[index.named.suffix.lower()]
    present: dict[Format, object] = {
        "voc": index.named_like_images(".xml"),
        "yolo": index.named_like_images(".txt"),
        "coco": coco_json.label_files(index),
    }
    if not any(present.values()):  # these two often lie beside what was converted from or to them
        present = {"labelme": labelme_json.is_present(index), "csv": csv_boxes.label_files(index)}
    match [name for name, files in present.items() if files]:
        case [only]:
            return only
        case []:
            if yolo_config.find_config(index)[0]:  # whose images lie elsewhere
                return "yolo"
            _refuse_unread(index.files)
            if archives := index.ending(*ARCHIVES):
                raise UserError(f"{index.home} holds no labels, but the archive {archives[0].name}. Unpack it.")
            if not index.images:
                raise UserError(
                    f"{index.home} holds no images. Give the folder that has both the images and their labels."
                )
            raise UserError(
                f"{index.home} holds no labels: expected VOC .xml, YOLO .txt or LabelMe .json named like the images, "
                "COCO .json, or a .csv."
            )
        case several:
            raise UserError(
                f"{index.home} holds both {' and '.join(several)} labels, which may differ. "
                f"Choose: --format {several[0]}, or data.format={several[0]} when training."
            )


def _refuse_unread(files: list[Path]) -> None:
    for name, suffixes, signature in UNREAD:
        for file in [each for each in files if each.name.lower().endswith(suffixes)][:5]:
            with file.open("rb") as content:
                start = content.read(20_000)
            if re.search(signature, start) and not re.search(rb'"(categories|file_name)"', start):
                raise UserError(f"{file} is {name}, which we don't read. Export the labels as VOC, YOLO or COCO.")
