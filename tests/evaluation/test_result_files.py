import numpy as np
import pytest
from helpers import split_of

from yolov1.core.errors import UserError
from yolov1.evaluation.result_files import coordinate_hint, read_result_files, write_result_files
from yolov1.evaluation.table import DetectionTable

CATS = split_of([[(0, (0, 0, 5, 5), False)], []], classes=("cat",))


def read(folder, content):
    (folder / "comp4_det_test_cat.txt").write_bytes(content)
    return read_result_files(folder, CATS).rows.tolist()


def test_round_trip_with_awkward_class_names(tmp_path):
    split = split_of([[], []], classes=("dog", "hot_dog", "../up", "café au lait", "50%"))
    table = DetectionTable.from_flat([(label % 2, label, 0.1 * label, 1.5, 2, 30, 40) for label in range(5)])
    write_result_files(tmp_path / "out", table, split)
    assert len(list((tmp_path / "out").iterdir())) == 5
    np.testing.assert_allclose(read_result_files(tmp_path / "out", split).rows, table.rows)
    with pytest.raises(UserError, match="never overwritten"):
        write_result_files(tmp_path / "out", table, split)


@pytest.mark.parametrize(
    "content",
    [b"image1 0.5 11 21 30 40\n", b"\xef\xbb\xbfimage1 0.5 11 21 30 40\r\n\r\n", b"\n image1\t5e-1  11.0\t21 30 40 "],
)
def test_files_as_people_save_them(tmp_path, content):
    assert read(tmp_path, content) == [[1, 0, 0.5, 10, 20, 30, 40]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"image1 0.5 11 21 30", r"cat\.txt:1: expected"),
        (b"\nimage1 0,5 11 21 30 40", r"cat\.txt:2: expected"),
        (b"image1 nan 11 21 30 40", r"cat\.txt:1: expected"),
        (b"image7 0.5 11 21 30 40", "no image 'image7'"),
        ("image1 0.5 11 21 30 40".encode("utf-16"), "UTF-8"),
    ],
)
def test_broken_lines_are_named(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, content)


def test_a_misspelt_or_doubled_class_file_is_not_scored_as_zero(tmp_path):
    (tmp_path / "comp4_det_test_kat.txt").touch()
    with pytest.raises(UserError, match="no file for the class 'cat'"):
        read_result_files(tmp_path, CATS)
    (tmp_path / "comp3_det_test_cat.txt").touch()
    with pytest.raises(UserError, match="both hold"):
        read(tmp_path, b"")


def test_files_are_matched_to_classes_by_any_spelling(tmp_path):
    split = split_of([[(0, (0, 0, 5, 5), False), (1, (0, 0, 5, 5), False)]], classes=("tvmonitor", "Potted Plant"))
    for name in ("TV", "potted_plant"):
        (tmp_path / f"comp4_det_test_{name}.txt").write_text("image0 0.5 1 1 5 5")
    assert read_result_files(tmp_path, split).labels.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("box", "hint"),
    [
        ("41 21 100 90", None),
        ("200 200 250 250", None),
        ("40 20 60 70", "x, y, width"),
        ("70 55 60 70", "a centre"),
        (".2 .1 .5 .45", "fractions"),
    ],
)
def test_boxes_in_another_form_get_a_hint(tmp_path, box, hint):
    split = split_of([[(0, (40, 20, 100, 90), False)]], classes=("cat",))
    (tmp_path / "cat.txt").write_text(f"image0 0.5 {box}")
    found = coordinate_hint(read_result_files(tmp_path, split), split)
    assert hint in found if hint else found is None
