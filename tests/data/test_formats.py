"""What files state beats a guess, and content that we don't understand is never read as something else."""

import json
import os
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from helpers import object_xml
from hypothesis import given, settings
from hypothesis import strategies as st
from layouts import HEIGHT, WIDTH, labelled, scene, write

from yolov1 import UserError
from yolov1.data.datasets.custom import read_dataset
from yolov1.data.formats.labels import LabelledBox
from yolov1.data.formats.writing import DatasetWriter


def sizes(path):
    dataset = read_dataset(Path(path))
    dataset.refuse_if_broken()
    return {name: len(records) for name, records in dataset.splits.items()}


def objects(path):
    dataset = read_dataset(Path(path))
    dataset.refuse_if_broken()
    records = dataset.read("all").records
    return [
        (dataset.classes[label], box)
        for each in records
        for label, box in zip(each.labels, each.boxes.round(3).tolist(), strict=True)
    ]


def xml(content):
    return f"<annotation>{content}</annotation>"


def coco(names, **annotation):
    images = [{"id": number, "file_name": name} for number, name in enumerate(names)]
    boxes = [{"image_id": each["id"], "category_id": 1, "bbox": [60, 20, 80, 60]} | annotation for each in images]
    return json.dumps({"images": images, "categories": [{"id": 1, "name": "cat"}], "annotations": boxes})


@pytest.mark.parametrize(
    ("file", "content", "expected"),
    [
        ("v1/a.yaml", "train: images/train\nval: ../v2/images/val", {"train": 3, "val": 4}),
        ("v1/a.yaml", "train: [images/train, ../v2/images/train]\nval: images/val", {"train": 10, "val": 2}),
        ("configs/a.yaml", "path: {root}/v2\ntrain: images/train\nval: images/val", {"train": 7, "val": 4}),
        ("configs/a.yaml", "train: ../v1/images/train\nval: list.txt", {"train": 3, "val": 1}),
    ],
)
@pytest.mark.parametrize("is_relative", [False, True])
def test_the_paths_in_a_yaml_file_are_followed(here, file, content, expected, is_relative):
    for folder, count in {"v1/images/train": 3, "v1/images/val": 2, "v2/images/train": 7, "v2/images/val": 4}.items():
        for image in labelled(here / folder, count):
            write(here / folder.replace("images", "labels") / f"{image.stem}.txt", f"0 0.5 0.5 {count / 10} 0.5")
            image.with_suffix(".txt").unlink()
    write(here / "configs/list.txt", "../v2/images/val/p0.jpg")
    write(here / file, content.format(root=here) + "\nnames: [cat]")
    os.chdir((here / file).parent if is_relative else here)
    path = Path(file).name if is_relative else here / file
    assert sizes(path) == expected
    for record in read_dataset(Path(path)).read("all").records:
        assert record.boxes[0, 2] - record.boxes[0, 0] == pytest.approx(
            WIDTH / 10 * len(list(record.path.parent.iterdir()))
        )


def test_darknets_data_file_names_the_lists(here):
    lines = [f"data/obj/{image.name}\n" for image in labelled(here / "data/obj", 10)]
    for name, content in {"a.txt": lines[:6], "b.txt": lines[6:], "obj.names": ["cat"]}.items():
        write(here / "data" / name, "".join(content))
    write(here / "data/obj.data", "classes = 1\ntrain = data/a.txt\nvalid = data/b.txt\nnames = data/obj.names\n")
    assert sizes("data/obj.data") == sizes("data") == {"train": 6, "val": 4}
    assert not [each for each in read_dataset(here / "data").problems if "taken" in each.message]


def test_a_folder_that_is_named_after_a_class_is_no_split(here):
    for split in ("flat", "split/train", "split/val"):
        for name in ("car", "train"):
            labelled(here / split / name, [f"{name}{n}" for n in range(5)], xml(object_xml(name)), ".xml")
    assert (sum(sizes("flat").values()), sizes("split")) == (10, {"train": 10, "val": 10})


def test_a_roboflow_export_inside_another_reads_its_own_images(here):
    labelled(here / "train/images", 3), labelled(here / "new/train/images", ["own"])
    write(here / "new/data.yaml", "train: ../train/images\nnames: [cat]\nroboflow: {version: 2}")
    assert list(read_dataset(here / "new/data.yaml").splits["train"]) == ["own"]


def test_a_named_csv_file_takes_no_images_from_its_neighbour(here):
    for name in ("train", "test"):
        scene(name).save(f"{name}.jpg")
        write(here / f"{name}_labels.csv", f"filename,class,xmin,ymin,xmax,ymax\n{name}.jpg,cat,60,20,140,80")
    assert list(read_dataset(here / "test_labels.csv").splits["test"]) == ["test"]


def test_images_are_looked_for_elsewhere_only_with_a_note(here):
    names = [image.name for image in labelled(here / "cam1", 5, suffix=".md")]
    for folder, notes in (("../cam1", 0), ("cam2", 2)):
        write(here / "coco/boxes.json", coco([f"{folder}/{name}" for name in names]))
        dataset = read_dataset(here / "coco/boxes.json")
        assert (len(dataset.read("all").records), len(dataset.problems)) == (5, notes)
    assert f"not in cam2/, so those in {here / 'cam1'}/ were taken" in dataset.problems[-1].message


TURNED = "<attributes><attribute><name>rotation</name><value>90.0</value></attribute></attributes>"


@pytest.mark.parametrize(
    ("file", "content", "box"),
    [
        ("a.json", coco(["p0.jpg"], attributes={"rotation": 90}), [70, 10, 130, 90]),
        ("p0.xml", xml(object_xml("cat", (61, 21, 140, 80), TURNED)), [70, 10, 130, 90]),
        ("p0.xml", xml(object_xml("cat", (61, 21, 140, 80))).replace("object", "Object"), [60, 20, 140, 80]),
        (
            "p0.json",
            '{"shapes": [{"label": "cat", "points": [[140, 80], [60, 20]], "shape_type": "rectangle"}]}',
            [60, 20, 140, 80],
        ),
        (
            "p0.json",
            '{"shapes": [{"label": "cat", "points": [[50, 50], [53, 54]], "shape_type": "circle"}]}',
            [45, 45, 55, 55],
        ),
        (
            "a.csv",
            f"filename,width,height,class,xmin,ymin,xmax,ymax\np0.jpg,{WIDTH},{HEIGHT},cat,60,20,140,80",
            [60, 20, 140, 80],
        ),
        (
            "a.csv",
            "\ufeffMy boxes\r\n\r\nX min;Y min;X max;Y max;Label;Image\r\n60,5;20;140;80; cat ;p0.jpg\r\n;;;;;\r\n",
            [60.5, 20, 140, 80],
        ),
        ("a.json", coco(["p0.jpg"], bbox=[60, 20, 140, 80], bbox_mode=0), [60, 20, 140, 80]),
        (
            "p0.xml",
            xml(object_xml("cat", (61, 21, 140, 80)) + object_xml(extra="<deleted>1</deleted>")),
            [60, 20, 140, 80],
        ),
        ("a.csv", "file,xmin,ymin,xmax,ymax,confidence,class,name\np0.jpg,60,20,140,80,0.9,15,cat", [60, 20, 140, 80]),
        ("a.csv", "p0.jpg,60,20,140,80,cat", [60, 20, 140, 80]),
        ("a.csv", "ImageID,LabelName,XMin,XMax,YMin,YMax\np0,cat,0.3,0.7,0.2,0.8", [60, 20, 140, 80]),
    ],
)
def test_content_that_is_understood(here, file, content, box):
    scene(0).save("p0.jpg")
    write(here / file, content)
    assert objects(".") == [("cat", box)]


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("p0.txt", "0 0.5 0.5 0.4 0.5 0.87 1", "p0.txt: Line 1 looks like a prediction"),
        ("p0.txt", "0 0.5 0.5 0.4 0.5 0.87 12", "a score and a track id"),
        ("p0.txt", "0 0.5 0.5 0.3 0.30 0.2 0.2 0.1 0.1", "p0.txt: Line 1 is a polygon among boxes"),
        ("p0.txt", "0 0.5 0.5 0.4 0.5 0.87 0", "looks like a prediction"),
        ("p0.txt", "0 0.5 0.5 0.3 0.3 0 0.2 0.2 0.1 0.1 0 0.7 0.7 0.1 0.1", "a polygon among boxes"),
        ("p0.txt", "Car 0.00 0 -1.5 60.0 40.0 140.0 120.0 1.5 1.6 3.6 1.0 1.7 20.0 -1.5", "not YOLO's.*KITTI"),
        ("classes.txt", "# classes\ncat", "looks like a comment"),
        ("data.yaml", "nc: 2\nnames: [background, cat, dog]", "`nc` is 2, but there are 3"),
    ],
)
def test_yolo_files_that_could_mean_something_else_are_refused(here, file, content, message):
    labelled(here, 5)
    write(here / "classes.txt", "cat")
    write(here / file, content)
    with pytest.raises(UserError, match=message):
        objects(".")


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("p0.xml", xml(object_xml(extra="<note>数据集</note>")).encode("gbk"), "Save it as UTF-8"),
        ("p0.xml", xml(object_xml()).replace("object>", "item>").encode(), "outside of any <object>"),
        ("annotations.xml", b"<annotations><image/></annotations>", "CVAT's XML"),
        ("a.json", b'[{"annotations": [{"result": [{"value": {"rectanglelabels": []}}]}]}]', "Label Studio"),
        ("a.json", b'[{"image": "p0.jpg", "annotations": [{"coordinates": {"x": 1}}]}]', "Create ML"),
        ("a.tfrecord", b"", "TFRecord"),
        ("a.zip", b"", "Unpack it"),
        ("a.csv", b"filename,class,xmin,ymin,xmax,ymax\np0.jpg,cat,1,2,x,4", "line 2: 'x' is not a number"),
    ],
)
def test_what_is_not_read_is_named(here, file, content, message):
    scene(0).save("p0.jpg")
    (here / file).write_bytes(content)
    with pytest.raises(UserError, match=message):
        objects(".")


def test_an_archive_is_not_taken_for_the_set_beside_it(here):
    labelled(here, 3, xml(object_xml()), ".xml")
    (here / "mine.zip").touch()
    with pytest.raises(UserError, match="Unpack it"):
        objects("mine.zip")


def test_a_class_name_is_one_line_of_normalised_text(here):
    for name, text in {"a": "café au lait", "b": unicodedata.normalize("NFD", "café\n\u202eau\u00a0 lait")}.items():
        labelled(here, [name], xml(object_xml(text)), ".xml")
    assert read_dataset(here).classes == ("café au lait",)


def test_a_rare_class_that_is_like_a_common_one_is_questioned(here):
    write(
        labelled(here / "train", 12, xml(object_xml("bottle")), ".xml")[0].with_suffix(".xml"), xml(object_xml("botle"))
    )
    labelled(here / "val", 1, xml(object_xml("bottle")), ".xml")
    (problem,) = read_dataset(here).problems
    assert (problem.file.name, "Is it 'bottle' misspelt?" in problem.message) == ("p0.xml", True)


NAMES = ("no", "café", "<a> & 'b'", "1.5", "x: y")
corners = st.tuples(
    *(
        st.integers(low, high).map(lambda n: n / 100)
        for low, high in ((0, 9000), (0, 4000), (9200, 100 * WIDTH), (4200, 100 * HEIGHT))
    )
)


@settings(max_examples=30)
@given(
    st.lists(st.tuples(st.sampled_from(NAMES), corners), min_size=1, max_size=4),
    st.sampled_from(["voc", "yolo", "coco"]),
)
def test_what_is_written_is_read_back(tmp_path_factory, boxes, format):
    writer = DatasetWriter(root := tmp_path_factory.mktemp("set"), format, NAMES)
    for name, own in (("größe 1.5", boxes), ("empty", [])):
        scene(name).save(image := writer.images / f"{name}.jpg")
        writer.add(image, (WIDTH, HEIGHT), [LabelledBox(*each) for each in own])
    writer.close()
    found = objects(root)
    assert [name for name, _ in found] == [name for name, _ in boxes]
    np.testing.assert_allclose([box for _, box in found], [box for _, box in boxes], atol=1e-3)
