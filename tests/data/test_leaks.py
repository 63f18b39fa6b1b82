"""Validation must not have seen the training images."""

import shutil

import numpy as np
import pytest
from layouts import labelled, scene, write
from PIL import Image, ImageChops, ImageDraw

from yolov1.data.datasets.custom import read_dataset


@pytest.fixture
def root(tmp_path):
    write(tmp_path / "classes.txt", "cat\ndog")
    return tmp_path


def frames(root, name, seed, count, step=1):
    for number, image in enumerate(labelled(root, [name.format(number) for number in range(count)])):
        ImageChops.offset(scene(seed), step * number, 0).save(image)


def test_copies_of_scored_pictures_leave_training(root):
    train, val, test = (labelled(root / split, count) for split, count in (("train", 10), ("val", 3), ("test", 1)))
    shutil.copy(train[0], val[0])
    Image.open(train[1]).resize((90, 45)).save(val[1])
    Image.open(train[2]).resize((1203, 601)).save(test[0], quality=40)
    dataset = read_dataset(root)
    assert [record.path for record in dataset.splits["train"].values()] == train[3:]
    assert [(each.file, "leaves training" in each.message) for each in dataset.problems] == [
        (each, True) for each in train[:3]
    ]


@pytest.mark.parametrize("side", [1, 12])
def test_a_fixed_cameras_pictures_of_different_things_are_no_copies(root, side):
    for number in range(40):
        x, y = 20 + number % 8 * 20, 10 + number // 8 * 16
        (image,) = labelled(
            root / ("val" if number % 5 == 0 else "train"), [number], f"0 {x / 200} {y / 100} 0.06 0.12"
        )
        ImageDraw.Draw(picture := scene("board")).ellipse((x, y, x + side, y + side), "white")
        picture.save(image)
    assert {name: len(records) for name, records in read_dataset(root).splits.items()} == {"train": 32, "val": 8}


@pytest.mark.parametrize(("name", "step"), [("clip{clip}_frame{{:04}}", 40), ("{clip}/{{}}", 1), ("{clip}{{}}", 1)])
def test_no_clip_is_on_both_sides_of_the_automatic_split(root, name, step):
    for clip in range(10, 30):
        frames(root, name.format(clip=clip), clip, 7, step)
    train, val = (
        {str(each.path.relative_to(root)).removeprefix("clip")[:2] for each in own.values()}
        for own in read_dataset(root).splits.values()
    )
    assert (train & val, 2 <= len(val) <= 8) == (set(), True)


@pytest.mark.parametrize(
    "name", ["cam{clip}_2024-05-01_12-{n:02}-00", "{hash:08x}-cam{clip}_frame{n}", "cam{clip}_frame{n}_t{n}0"]
)
def test_a_frames_number_need_not_come_last(root, name):
    for clip, n in np.ndindex(10, 7):
        (image,) = labelled(root, [name.format(clip=clip, n=n, hash=(7 * clip + n) * 2654435761 % 2**32)])
        ImageChops.offset(scene(clip), 3 * n, 0).save(image)
    train, val = ({name.partition("cam")[2][0] for name in own} for own in read_dataset(root).splits.values())
    assert (train & val, 1 <= len(val) <= 4) == (set(), True)


@pytest.mark.parametrize("layout", ["eval/", "dev/", "autosplit_{}.txt", "{}_list.txt"])
def test_a_stated_validation_split_under_another_name_stays_out_of_training(root, layout):
    is_folder = layout.endswith("/")
    train = labelled(root / ("train" if is_folder else "images"), list("abcdef"))
    val = labelled(root / (layout if is_folder else "images"), list("wxyz"))
    for name, images in () if is_folder else (("train", train), ("val", val)):
        write(root / layout.format(name), "\n".join(f"./images/{each.name}" for each in images))
    assert [list(own) for own in read_dataset(root).splits.values()] == [list("abcdef"), list("wxyz")]


def test_one_long_clip_is_split_in_stretches(root):
    frames(root, "{}", 0, 120)
    held = np.array(sorted(map(int, read_dataset(root).splits["val"])))
    assert (22 <= len(held) <= 26, np.count_nonzero(np.diff(held) > 1)) == (True, 1)


def test_copies_stay_together_in_the_automatic_split(root):
    for image in labelled(root, 30):
        (copy,) = labelled(root, [f"copy of {image.stem} (a)"])
        Image.open(image).resize((300, 150)).save(copy)
    train, val = (
        {name.removeprefix("copy of ").removesuffix(" (a)") for name in own}
        for own in read_dataset(root).splits.values()
    )
    assert (train & val, len(val) > 2) == (set(), True)


def test_a_class_that_is_filmed_once_is_both_trained_and_validated(root):
    for label, name in enumerate(("cat", "dog")):
        frames(root, f"{name}_{{}}", name, 20)
        for file in root.glob(f"{name}_*.txt"):
            write(file, f"{label} 0.5 0.5 0.4 0.5")
    for records in read_dataset(root).splits.values():
        assert {each.labels.item() for each in records.values()} == {0, 1}
