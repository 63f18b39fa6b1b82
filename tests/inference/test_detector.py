import numpy as np
import pytest
from helpers import SHAPES_RUN
from PIL import Image, ImageOps, ImageSequence

from yolov1 import Detector
from yolov1.core.errors import UserError


@pytest.fixture(scope="module")
def detector():
    return Detector.load(SHAPES_RUN, score=0)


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


def test_a_16_bit_picture_is_the_same_as_a_file_and_in_memory(detector, tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(0, 2**16, (40, 50), np.uint16)).save(path := tmp_path / "a.png")
    np.testing.assert_array_equal(detector(Image.open(path)).scores, detector(path).scores)


def test_a_stream_may_reuse_its_array(detector):
    frames = np.random.default_rng(0).integers(0, 256, (9, 40, 50, 3), np.uint8)
    buffer = np.empty_like(frames[0])
    reusing = (np.copyto(buffer, frame) or buffer for frame in frames)
    for found, frame in zip(detector.stream(reusing), frames, strict=True):
        np.testing.assert_array_equal(found.scores, detector(frame).scores)


def test_a_stream_may_move_on_within_one_pil_image(detector, tmp_path):
    frames = np.random.default_rng(0).integers(0, 256, (9, 40, 50, 3), np.uint8)
    Image.fromarray(frames[0]).save(tmp_path / "a.tif", append_images=[*map(Image.fromarray, frames[1:])])
    for found, frame in zip(
        detector.stream(ImageSequence.Iterator(Image.open(tmp_path / "a.tif"))), frames, strict=True
    ):
        np.testing.assert_array_equal(found.scores, detector(frame).scores)
