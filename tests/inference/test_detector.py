import cv2
import numpy as np
import pytest
from helpers import FIXTURES, PHOTO, SHAPES_RUN
from PIL import Image, ImageOps, ImageSequence
from videos import scene, write_video

from yolov1 import Detector
from yolov1.core.boxes import iou
from yolov1.core.detections import Detections
from yolov1.core.errors import UserError
from yolov1.inference.tiling import detect_in_tiles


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


def test_detections_are_indexed_and_drawn(detector, tmp_path):
    Image.fromarray(scene()).save(tmp_path / "a.png")
    found = detector(tmp_path / "a.png")
    best = found[found.scores > 0.3]
    assert (best.names[0], len(found[:2]), found[0].boxes.tolist()) == ("square", 2, found.boxes[:1].tolist())
    assert 0 < len(best) < len(found)
    np.testing.assert_array_equal(best.draw(), best.draw(scene()))
    assert (best.draw() != scene()).any()
    np.testing.assert_array_equal(found[:0].draw(), scene())


def test_a_bgr_array_gives_the_same_boxes(detector):
    bgr = cv2.cvtColor(scene(), cv2.COLOR_RGB2BGR)
    for found in (detector(bgr, bgr=True), *detector.stream([bgr], bgr=True)):
        np.testing.assert_array_equal(found.scores, detector(scene()).scores)


def test_a_stream_takes_what_predict_takes_and_holds_no_frames(tmp_path):
    detector = Detector.load(SHAPES_RUN, classes=["square"])
    Image.fromarray(scene()).save(tmp_path / "a.png")
    video = write_video(tmp_path / "b.mp4", scene(), 3)
    assert [len(list(detector.stream(source))) for source in (video, str(tmp_path), f"{tmp_path}/*.png")] == [3, 4, 1]
    kept = [(found, found.draw().shape) for found in detector.stream(video, track=True)]
    assert [(found.origin.frame, found.ids.tolist(), found.origin.pixels, shape) for found, shape in kept] == [
        (number, [1], None, (160, 160, 3)) for number in range(3)
    ]


def test_another_size_unless_the_head_is_connected():
    smaller = Detector.load(size=256)
    assert smaller.runtime(np.zeros((256, 256, 3), np.uint8))[0].shape == (1, 16 * 16, 4)
    np.testing.assert_allclose(smaller(PHOTO).boxes[0], Detector.load()(PHOTO).boxes[0], atol=25)
    with pytest.raises(UserError, match="only take 48 pixels"):
        Detector.load(FIXTURES / "format-1/darknet.safetensors", size=200)


def test_nms_acts_on_a_baseline():
    assert len(Detector.load(FIXTURES / "format-1/ssd", 0, 0.1)(scene())) < 100
    loose = Detector.load(FIXTURES / "format-1/ssd", 0, 1)(scene())
    same_class = loose.boxes[loose.labels == loose.labels[0]]
    assert np.sort(iou(same_class[:, None], same_class).ravel())[-len(same_class) - 1] > 0.5


def test_tiles_find_each_object_once_wherever_the_seams_fall():
    def detect(pixels, score):
        """A detector that finds every white rectangle, or the part of it in view, unless the view is too large."""
        stats = cv2.connectedComponentsWithStats(pixels[..., 0].copy())[2][1:, :4].astype(np.float32)
        boxes = np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:]])[: None if len(pixels) <= 200 else 0]
        return Detections(boxes, np.full(len(boxes), 0.9), np.zeros(len(boxes), int), ("a",))

    objects = [[0, 0, 30, 40], [90, 180, 120, 215], [185, 60, 230, 110], [660, 440, 700, 500], [300, 250, 560, 330]]
    picture = np.zeros((500, 700, 3), np.uint8)
    for x0, y0, x1, y1 in objects:
        picture[y0:y1, x0:x1] = 255
    np.testing.assert_allclose(
        sorted(detect_in_tiles(detect, picture, 200, 0.25, 0.5).boxes.tolist()), sorted(objects), atol=0.01
    )


def test_tiles_find_what_is_too_small_for_one_look():
    picture = np.full((1500, 2500, 3), 114, np.uint8)
    picture[700:916, 1000:1384] = cv2.resize(np.asarray(Image.open(PHOTO)), (384, 216))
    found = Detector.load(tile=500, classes=["person"])(picture)
    np.testing.assert_allclose(found.boxes, [[1191, 708, 1269, 877]], atol=12)
