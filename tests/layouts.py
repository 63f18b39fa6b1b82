"""One small data set, written as each tool would write it."""

import json
import zlib

import numpy as np
from helpers import object_xml
from PIL import Image

WIDTH, HEIGHT = 200, 100
CLASSES = ["no", "café"]
# By split, then by image: (class, corners in pixels).
OBJECTS = {
    "train": {
        "a": [("no", (10, 20, 60, 80)), ("café", (100, 0, 200, 50))],
        "größe 1.5": [("café", (0, 0, 30, 40))],
        "empty": [],
    },
    "val": {"b": [("no", (50, 10, 150, 90))]},
    "test": {"c": [("café", (20, 30, 40, 100))]},
}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content, encoding="utf-8")


def picture(path, size=(WIDTH, HEIGHT), **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.effect_noise(size, 40).convert("RGB").save(path, **options)


def scene(seed, size=(WIDTH, HEIGHT)):
    """A smooth picture that is unlike that of any other seed."""
    patches = np.random.default_rng(zlib.crc32(str(seed).encode())).integers(0, 256, (8, 10, 3), np.uint8)
    return Image.fromarray(patches).resize(size, Image.Resampling.BICUBIC)


def labelled(folder, names, label="0 0.5 0.5 0.4 0.5\n", suffix=".txt"):
    """Distinct pictures, each with this label file beside it. A number stands for that many names."""
    images = [folder / f"{name}.jpg" for name in ([f"p{n}" for n in range(names)] if isinstance(names, int) else names)]
    for image in images:
        write(image.with_suffix(suffix), label)
        scene(image.parts[-3:]).save(image)
    return images


def as_xml(objects, size=(WIDTH, HEIGHT)):
    stated = f"<filename>stale.jpg</filename><size><width>{size[0]}</width><height>{size[1]}</height></size>"
    boxes = "\n".join(object_xml(name, (x0 + 1, y0 + 1, x1, y1)) for name, (x0, y0, x1, y1) in objects)
    return f"<annotation>\n{stated}\n{boxes}</annotation>"


def as_txt(objects):
    return "".join(
        f"{CLASSES.index(name)} {(x0 + x1) / 2 / WIDTH} {(y0 + y1) / 2 / HEIGHT} "
        f"{(x1 - x0) / WIDTH} {(y1 - y0) / HEIGHT}\n"
        for name, (x0, y0, x1, y1) in objects
    )


def as_coco(images):
    """With gaps in the ids, and Roboflow's category above the real ones."""
    ids = {name: 3 + 7 * label for label, name in enumerate(CLASSES)}
    return {
        "categories": [
            {"id": 0, "name": "things", "supercategory": "none"},
            *({"id": id_, "name": name, "supercategory": "things"} for name, id_ in ids.items()),
        ],
        "images": [
            {"id": n, "file_name": f"{name}.jpg", "width": WIDTH, "height": HEIGHT} for n, name in enumerate(images)
        ],
        "annotations": [
            {"image_id": n, "category_id": ids[name], "bbox": [x0, y0, x1 - x0, y1 - y0]}
            for n, objects in enumerate(images.values())
            for name, (x0, y0, x1, y1) in objects
        ],
    }


NAMES = "\n".join(CLASSES)
# The paths of an image and of its labels, then other files.
LAYOUTS = {
    "voc devkit": ("JPEGImages/{name}.jpg", "Annotations/{name}.xml", {"ImageSets/Main/{split}.txt": "{names}"}),
    "voc two folders": ("{split}/photos/{name}.JPG", "{split}/xmls/{name}.xml", {}),
    "voc named folders": ("{split}_images/{name}.jpg", "{split}_labels/{name}.xml", {}),
    "voc side by side": ("{split}/{name}.png", "{split}/{name}.png.xml", {}),
    "yolo ultralytics": (
        "images/{split}/{name}.jpg",
        "labels/{split}/{name}.txt",
        {"set.yaml": "path: /x\ntrain: images/train\nval: [images/val]\ntest: images/test\nnames: {{0: no, 1: café}}"},
    ),
    "yolo roboflow": (
        "{split}/images/{name}.jpg",
        "{split}/labels/{name}.txt",
        {
            "data.yaml": "train: ../train/images\nval: ../val/images\ntest: ../test/images\nnames: [no, café]",
            "README.roboflow.txt": "Exported",
        },
    ),
    "yolo with a path": (
        "set/{split}/{name}.jpg",
        "set/{split}/{name}.txt",
        {"config/data.yaml": "path: ../set\ntrain: train\nval: val\ntest: test\nnames: [no, café]"},
    ),
    "yolo labelimg": ("{split}/{name}.jpg", "{split}/{name}.txt", {"{split}/classes.txt": NAMES}),
    "yolo darknet": ("obj/{name}.jpg", "obj/{name}.txt", {"obj.names": NAMES, "{split}.txt": "{paths}"}),
    "coco standard": ("{split}2017/{name}.jpg", "annotations/instances_{split}2017.json", {}),
    "coco roboflow": ("{split}/{name}.jpg", "{split}/_annotations.coco.json", {}),
}


def make_set(root, layout, splits=OBJECTS):
    image_path, label_path, others = LAYOUTS[layout]
    for split, images in splits.items():
        for name, objects in images.items():
            picture(root / image_path.format(split=split, name=name))
            if not layout.startswith("coco"):
                text = as_xml(objects) if layout.startswith("voc") else as_txt(objects)
                write(root / label_path.format(split=split, name=name), text)
        if layout.startswith("coco"):
            write(root / label_path.format(split=split), json.dumps(as_coco(images), indent=1, ensure_ascii=False))
        listed = {"names": "\n".join(images), "paths": "\n".join(f"C:\\darknet\\obj\\{name}.jpg" for name in images)}
        for path, text in others.items():
            write(root / path.format(split=split), text.format(**listed))
    return root
