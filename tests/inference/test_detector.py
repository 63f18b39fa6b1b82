import numpy as np
import pytest
from helpers import spec_for
from PIL import Image, ImageOps

from yolov1 import Detector
from yolov1.errors import UserError
from yolov1.models.network import Network


@pytest.fixture(scope="module")
def detector():
    return Detector(Network(spec_for("experiment=smoke")), score=0)


def test_every_form_of_a_rotated_photo_gives_the_same_boxes(detector, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    pixels = np.random.default_rng(0).integers(0, 256, (40, 100, 3), np.uint8)
    Image.fromarray(pixels).save(path := tmp_path / "phone.png", exif=exif)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(path)))

    expected = detector(upright)

    assert len(expected.names) > 0
    assert (expected.boxes <= [40, 100, 40, 100]).all()
    for picture in (path, str(path), Image.open(path)):
        np.testing.assert_array_equal(detector(picture).boxes, expected.boxes)
    assert [len(found) for found in detector([path] * 11)] == [len(expected)] * 11


@pytest.mark.parametrize("array", [np.zeros((9, 9, 3)), np.zeros((9, 9), np.uint8), np.zeros((0, 9, 3), np.uint8)])
def test_other_arrays_are_refused(detector, array):
    with pytest.raises(UserError, match="height, width, 3"):
        detector(array)
