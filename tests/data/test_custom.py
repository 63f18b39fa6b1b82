import json
import struct
import unicodedata
import zlib

import numpy as np
import pytest
from helpers import contents_of
from hypothesis import given, settings
from hypothesis import strategies as st
from layouts import CLASSES, HEIGHT, LAYOUTS, OBJECTS, WIDTH, as_coco, as_xml, make_set, picture, write
from PIL import Image

from yolov1.core.errors import UserError
from yolov1.data.datasets.custom import Custom, read_dataset
from yolov1.data.source import SplitNames, read_splits


def objects_in(dataset):
    return {
        split: {
            unicodedata.normalize("NFC", name): [
                (dataset.classes[label], tuple(box))
                for label, box in zip(record.labels, record.boxes.round(6).tolist(), strict=True)
            ]
            for name, record in records.items()
        }
        for split, records in dataset.splits.items()
    }


def problems_in(dataset):
    """Without the notes on stale paths, which some of the layouts have."""
    return [problem for problem in dataset.problems if not problem.message.endswith(" taken.")]


def only_problem(root):
    (problem,) = problems_in(read_dataset(root))
    return problem


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_boxes_and_is_left_as_it_was(tmp_path, layout):
    root = make_set(tmp_path / "données", layout)
    before = contents_of(root)
    dataset = read_dataset(root)
    assert (dataset.format, sorted(dataset.classes), problems_in(dataset)) == (layout.split()[0], sorted(CLASSES), [])
    assert objects_in(dataset) == OBJECTS
    assert contents_of(root) == before


@pytest.mark.parametrize("layout", LAYOUTS)
def test_files_as_people_save_them(tmp_path, layout):
    for file in list(contents_of(make_set(tmp_path, layout))):
        file.with_name(f"._{file.name}").write_bytes(b"\0\5\26\7")
        if file.suffix in (".txt", ".xml", ".json", ".yaml", ".names"):
            text = file.read_text().replace(" 0.", "\t 0.").replace("\n", " \r\n\r\n")
            file.write_bytes(text.encode("utf-8-sig"))
        else:
            file.rename(file.with_name(unicodedata.normalize("NFD", file.name)))
    dataset = read_dataset(tmp_path)
    assert (objects_in(dataset), problems_in(dataset)) == (OBJECTS, [])


corners = st.tuples(st.integers(0, 98), st.integers(0, 48), st.integers(100, WIDTH), st.integers(50, HEIGHT))


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from(CLASSES), corners), min_size=1, max_size=4), st.sampled_from(list(LAYOUTS)))
def test_round_trip(tmp_path_factory, objects, layout):
    splits = {split: {f"in_{split}": objects} for split in OBJECTS}
    assert objects_in(read_dataset(make_set(tmp_path_factory.mktemp("set"), layout, splits))) == splits


@pytest.mark.parametrize(
    ("row", "box"),
    [
        ("0.0 0.25 0.5 0.1 2e-1", (40, 40, 60, 60)),
        ("0 0.1 0.2 0.5 0.1 0.3 0.9", (20, 10, 100, 90)),
        ("0 0.046181 0.5 0.092363 1.02", (0, 0, 18.4725, 100)),
    ],
)
def test_yolo_rows(tmp_path, row, box):
    write(make_set(tmp_path, "yolo labelimg") / "val/b.txt", row)
    dataset = read_dataset(tmp_path)
    assert (objects_in(dataset)["val"]["b"], dataset.problems) == ([("no", box)], [])


def coco_with(**changes):
    content = as_coco(OBJECTS["val"])
    content["annotations"][0] |= changes
    return json.dumps(content)


BOMB = '<!DOCTYPE a [<!ENTITY x "no">]>' + as_xml(OBJECTS["val"]["b"]).replace(">no<", ">&x;<")


@pytest.mark.parametrize(
    ("layout", "file", "content", "cause"),
    [
        ("yolo labelimg", "val/b.txt", "0 50 40 20 20", "pixels"),
        ("yolo labelimg", "val/b.txt", "\n2 .5 .5 .2 .2", "line 2, '2 .5 .5 .2 .2': the class id 2 is unknown"),
        ("yolo labelimg", "val/b.txt", "0.5 .5 .5 .2 .2", "class id 0.5"),
        ("yolo labelimg", "val/b.txt", "0 0,5 0,5 0,2 0,2", "decimal points"),
        ("yolo labelimg", "val/b.txt", "0 .5 .5 .2 .2 .9", "class x y width height"),
        ("yolo labelimg", "val/b.txt", "0 .5 .5 .4 .4 .45 .45 1 .55 .55 1", "keypoints"),
        ("yolo labelimg", "val/b.txt", "0 .5 nan .2 .2", "class x y width height"),
        ("yolo labelimg", "val/b.txt", "0 .5 .5 -.2 .2", "negative"),
        ("yolo labelimg", "val/b.txt", "0 1.3 .5 .2 .2", "outside"),
        pytest.param("yolo labelimg", "val/b.txt", " " * 20_000_001, "larger than 20 MB", id="huge"),
        ("yolo labelimg", "val/b.jpg", "<html>", "not a readable image"),
        ("voc devkit", "Annotations/b.xml", "<annotation>", "not readable XML"),
        ("voc devkit", "Annotations/b.xml", BOMB, "entities"),
        ("voc devkit", "Annotations/b.xml", as_xml(OBJECTS["val"]["b"], (400, 200)), "resized"),
        ("coco roboflow", "val/_annotations.coco.json", coco_with(category_id=4), "unknown category_id 4"),
        ("coco roboflow", "val/_annotations.coco.json", coco_with(image_id=4), "unknown image_id 4"),
        ("coco roboflow", "val/_annotations.coco.json", coco_with(bbox=[1, 2]), "annotations.0.bbox"),
        ("coco roboflow", "val/_annotations.coco.json", coco_with()[:-9], "Invalid JSON"),
    ],
)
def test_what_is_broken_is_named_and_stops_training(tmp_path, layout, file, content, cause):
    write(make_set(tmp_path, layout) / file, content)
    problem = read_dataset(tmp_path).problems[0]
    assert (problem.file, problem.blocking) == (tmp_path / file, True)
    assert cause in problem.message
    with pytest.raises(UserError, match=file):
        Custom(tmp_path).prepare()


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_an_image_that_is_cut_short_is_unreadable(tmp_path, suffix):
    (make_set(tmp_path, "yolo labelimg") / "val/b.jpg").unlink()
    picture(image := tmp_path / f"val/b.{suffix}")
    image.write_bytes(image.read_bytes()[:-2000])
    assert "not a readable image" in only_problem(tmp_path).message


def test_a_huge_image_is_refused_by_its_header(tmp_path):
    picture(image := make_set(tmp_path, "yolo labelimg") / "val/b.jpg", format="png")
    header = b"IHDR" + struct.pack(">II", 30_000, 30_000) + image.read_bytes()[24:29]
    image.write_bytes(
        image.read_bytes()[:12] + header + struct.pack(">I", zlib.crc32(header)) + image.read_bytes()[33:]
    )
    assert "megapixels" in only_problem(tmp_path).message


@pytest.mark.parametrize("layout", ["voc devkit", "yolo darknet", "coco roboflow"])
def test_labels_are_for_the_upright_photo(tmp_path, layout):
    exif = Image.Exif()
    exif[0x0112] = 6
    (image,) = make_set(tmp_path, layout).rglob("b.jpg")
    picture(image, (HEIGHT, WIDTH), exif=exif)
    assert objects_in(read_dataset(tmp_path)) == OBJECTS
    if layout != "yolo darknet":  # which states no size
        picture(image, exif=exif)
        assert "EXIF" in read_dataset(tmp_path).problems[0].message


def test_a_zero_size_is_no_size_and_a_crowd_is_difficult(tmp_path):
    write(make_set(tmp_path / "voc", "voc devkit") / "Annotations/b.xml", as_xml(OBJECTS["val"]["b"], (0, 0)))
    assert objects_in(read_dataset(tmp_path / "voc")) == OBJECTS
    write(make_set(tmp_path / "coco", "coco roboflow") / "val/_annotations.coco.json", coco_with(iscrowd=1))
    assert read_dataset(tmp_path / "coco").splits["val"]["b"].difficult.tolist() == [True]


@pytest.mark.parametrize(
    ("objects", "message"),
    [
        ([("no", (5, 5, 6, 6))], "left out"),
        ([("no", (150, 5, 300, 60))], "clipped"),
        ([("No", (5, 5, 60, 60))], "another than 'no'"),
        ([("cafés", (5, 5, 60, 60))], "Is it 'café' misspelt?"),
    ],
)
def test_nothing_is_mended_or_dropped_silently(tmp_path, objects, message):
    write(file := make_set(tmp_path, "voc devkit") / "Annotations/b.xml", as_xml(objects))
    problem = only_problem(tmp_path)
    assert (problem.file, problem.blocking) == (file, False)
    assert message in problem.message


def test_images_and_labels_without_each_other(tmp_path):
    make_set(tmp_path, "yolo roboflow")
    (tmp_path / "train/labels/empty.txt").rename(tmp_path / "train/labels/b.txt")  # the name of an image in val
    dataset = read_dataset(tmp_path)
    assert objects_in(dataset) == OBJECTS
    assert [(problem.file.name, problem.blocking) for problem in problems_in(dataset)] == [
        ("empty.jpg", False),
        ("b.txt", False),
    ]

    (tmp_path / "train/labels/a.txt").unlink()
    assert "have no label file" in read_dataset(tmp_path).problems[0].message


@pytest.mark.parametrize("layout", ["voc two folders", "yolo ultralytics", "coco standard"])
def test_splits_may_use_the_same_names(tmp_path, layout):
    splits = {split: {"1": next(iter(images.values()))} for split, images in OBJECTS.items()}
    found = objects_in(read_dataset(make_set(tmp_path, layout, splits)))
    assert {split: [*images.values()] for split, images in found.items()} == {s: [i["1"]] for s, i in splits.items()}
    assert len({name for images in found.values() for name in images}) == 3


def test_the_automatic_split_is_the_same_in_every_format_and_as_images_are_added(tmp_path):
    def held_out(layout, count):
        images = {f"{n}.rf.{copy}": OBJECTS["val"]["b"] for n in range(count) for copy in "xy"}
        dataset = read_dataset(make_set(tmp_path / f"{layout}{count}", layout, {"train": images}))
        assert dataset.splits["train"].keys() | dataset.splits["val"].keys() == images.keys()
        return set(dataset.splits["val"])

    few = held_out("voc devkit", 20)
    assert few == held_out("yolo labelimg", 20) == held_out("coco roboflow", 20)
    assert few == {name for name in held_out("voc devkit", 40) if int(name.partition(".")[0]) < 20}
    assert few == {name.replace(".x", ".y") for name in few} | {name.replace(".y", ".x") for name in few}
    assert 2 <= len(few) <= 16


def test_no_scored_image_is_trained_on(tmp_path):
    make_set(tmp_path, "yolo ultralytics")
    write(tmp_path / "set.yaml", "train: images\nval: images\ntest: images/test\nnames: [no, café]")
    train, val, test = (
        {record.id for record in split.records}
        for split in read_splits(Custom(tmp_path), SplitNames("trainval", "val", "test"), None)
    )
    assert (test, train | val, train & val) == ({"c"}, {"b", *OBJECTS["train"]}, set())


def test_two_formats_in_one_folder_need_a_choice(tmp_path):
    write(make_set(tmp_path, "yolo labelimg") / "val/b.xml", as_xml([]))
    with pytest.raises(UserError, match="both voc and yolo"):
        read_dataset(tmp_path)
    assert objects_in(read_dataset(tmp_path, "yolo")) == OBJECTS


def test_an_edited_label_is_read_afresh(tmp_path):
    read_dataset(make_set(tmp_path, "yolo labelimg"))
    write(tmp_path / "val/b.txt", "1 .5 .5 1 1")
    np.testing.assert_array_equal(read_dataset(tmp_path).splits["val"]["b"].boxes, [[0, 0, WIDTH, HEIGHT]])


def test_lists_split_a_single_coco_file_and_the_rest_is_for_training(tmp_path):
    everything = {name: objects for images in OBJECTS.values() for name, objects in images.items()}
    make_set(tmp_path, "coco roboflow", {"all": everything})
    write(tmp_path / "val.txt", "b.jpg")
    write(tmp_path / "test.txt", "all/c")
    assert objects_in(read_dataset(tmp_path)) == OBJECTS


def test_the_file_that_is_named_is_the_one_that_is_read(tmp_path):
    write(make_set(tmp_path, "yolo roboflow") / "mine.yaml", "names: [x, y]")
    assert read_dataset(tmp_path / "mine.yaml").classes == ("x", "y")


@pytest.mark.parametrize("layout", ["voc two folders", "coco roboflow", "coco standard"])
def test_labels_whose_image_is_gone_do_not_move_to_its_namesake(tmp_path, layout):
    make_set(tmp_path, layout, OBJECTS | {"val": OBJECTS["val"] | {"empty": OBJECTS["val"]["b"]}})
    next(tmp_path.glob("val*/**/empty.[jJ]*")).unlink()
    dataset = read_dataset(tmp_path)
    assert objects_in(dataset) == OBJECTS
    assert [problem.blocking for problem in problems_in(dataset)] == [False]


def test_a_set_with_no_usable_box_is_refused(tmp_path):
    make_set(tmp_path, "coco roboflow", {"train": {"a": [("no", (0.1, 0.1, 0.5, 0.5))]}})
    with pytest.raises(UserError, match="in fractions"):
        Custom(tmp_path).prepare()
