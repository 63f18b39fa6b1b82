import colorsys

import numpy as np
import pytest
from PIL import Image

from yolov1.data.augment import SaturationExposure, training_pipeline
from yolov1.data.samples import Draw, Samples
from yolov1.structures import Record

PAPER = {"classifier": False, "jitter": 0.2, "flip": True, "saturation": 1.5, "exposure": 1.5}


def augmented(boxes, seeds, image=None, **changes):
    pipeline = training_pipeline(200, "bilinear", **{**PAPER, **changes})
    image = np.zeros((100, 150, 3), np.uint8) if image is None else image
    boxes = np.array(boxes, float).reshape(-1, 4)
    return [pipeline(image, boxes, np.arange(len(boxes)), np.random.default_rng(seed)) for seed in seeds]


def test_boxes_stay_on_their_objects():
    image = np.zeros((100, 150, 3), np.uint8)
    image[10:60, 15:75] = 255
    for result, (box,), _ in augmented([0.1, 0.1, 0.5, 0.6], range(50), image, exposure=1):
        rows, columns = np.nonzero(result[..., 0] > 127)
        np.testing.assert_allclose(box * 200, [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], atol=1)


def test_the_window_is_darknets_and_the_flip_is_independent_of_it():
    boxes = np.array([boxes[0] for _, boxes, _ in augmented([0.25, 0.4, 0.35, 0.5], range(600))])
    window = 0.1 / (boxes[:, 2:] - boxes[:, :2])
    flipped = boxes[:, 0] > 0.5
    assert 0.6 <= window.min() < 0.65
    assert 1.35 < window.max() <= 1.4
    assert flipped.mean() == pytest.approx(0.5, abs=0.07)
    assert np.abs(np.corrcoef([*window.T, flipped]) - np.eye(3)).max() < 0.15


def test_edge_cases_pass_and_the_order_is_shuffled():
    boxes = [[-5e-7, 0.58, 0.09, 0.71], [0.3, 0.3, 0.7, 1.01], [0.5, 0.5, 0.5, 0.5], [0.5, 0.5, 0.503, 0.6]]
    orders = {tuple(labels) for _, _, labels in augmented(boxes, range(60))}
    assert orders == {(0, 1), (1, 0), (1,)}
    assert augmented([], [0])[0][1].shape == (0, 4)


@pytest.mark.parametrize(("s", "v"), [(1.5, 1.5), (0.7, 1.2), (1.3, 0.67)])
def test_colour_change_equals_a_trip_through_hsv(s, v):
    image = np.random.default_rng(0).integers(0, 256, (1, 200, 3), np.uint8)
    hsv = [colorsys.rgb_to_hsv(*pixel) for pixel in image[0] / 255]
    expected = 255 * np.clip([colorsys.hsv_to_rgb(hue, sat * s, value * v) for hue, sat, value in hsv], 0, 1)
    np.testing.assert_allclose(SaturationExposure(1.5, 1.5).apply(image, s=s, v=v)[0], expected, atol=0.51)


def test_a_draw_alone_decides_a_sample_and_difficult_objects_are_not_taught(tmp_path):
    Image.effect_noise((80, 60), 50).save(tmp_path / "a.jpg")
    record = Record(tmp_path / "a.jpg", np.array([[20.0, 20, 60, 40]] * 2), np.array([1, 2]), np.array([True, False]))
    samples = Samples([record], training_pipeline(64, "bilinear", **PAPER))
    first, other, again = (samples[Draw(0, seed)] for seed in ((0, 0, 1), (0, 1, 1), (0, 0, 1)))
    assert np.array_equal(first.image, again.image)
    assert not np.array_equal(first.image, other.image)
    assert first.labels.tolist() == [2]
