import colorsys

import albumentations
import cv2
import numpy as np
import pytest
from helpers import pipeline_for
from PIL import Image

from yolov1 import UserError, load_config
from yolov1.core.structures import Record, Split
from yolov1.data.dataset import DetectionDataset, SampleKey
from yolov1.data.datasets.voc import VOC_CLASSES
from yolov1.data.transforms.pipeline import SaturationExposure

PAPER = {"min_box_side": 0.01, "jitter": 0.2, "flip": True, "saturation": 1.5, "exposure": 1.5}
UNSUITABLE = (
    *("BasicTransform", "DualTransform", "ImageOnlyTransform"),  # base classes
    *("FDA", "HistogramMatching", "PixelDistributionAdaptation", "RandomCropNearBBox"),  # these need more input ...
    *("OverlayElements", "Mosaic", "TextImage", "CropNonEmptyMaskIfExists", "MaskDropout", "Crop"),  # ... and these
    *("ToTensorV2", "ToTensor3D", "Normalize", "ToFloat", "FromFloat"),  # these give no uint8 arrays
)


def augmented(boxes, seeds, image=None, **changes):
    pipeline = pipeline_for(200, **PAPER | changes)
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


def test_a_key_alone_decides_a_sample_and_difficult_objects_are_not_taught(tmp_path):
    Image.effect_noise((80, 60), 50).save(tmp_path / "a.jpg")
    record = Record(tmp_path / "a.jpg", np.array([[20.0, 20, 60, 40]] * 2), np.array([1, 2]), np.array([True, False]))
    samples = DetectionDataset(Split("", "", (), [record]), pipeline_for(64, **PAPER))
    first, other, again = (samples[SampleKey(0, seed)] for seed in ((0, 0, 1), (0, 1, 1), (0, 0, 1)))
    assert np.array_equal(first.image, again.image)
    assert not np.array_equal(first.image, other.image)
    assert first.labels.tolist() == [2]


def test_only_the_papers_recipe_drops_thin_boxes():
    assert {len(labels) for *_, labels in augmented([0.5, 0.5, 0.503, 0.6], range(20), min_box_side=0)} == {1}
    assert (load_config("model=mobile_yolo").augment.min_box_side, load_config().augment.min_box_side) == (0, 0.01)


def test_a_transform_may_change_the_number_of_boxes_and_the_size():
    image = np.zeros((100, 150, 3), np.uint8)
    image[10:40, 15:60, 0] = image[60:90, 90:135, 1] = 255
    shrink = {"_target_": "albumentations.Affine", "scale": 0.5, "border_mode": cv2.BORDER_REFLECT, "p": 1}
    crop = {"_target_": "albumentations.RandomCrop", "height": 150, "width": 170}
    extra = [shrink, {"_target_": "albumentations.OneOf", "transforms": [crop], "p": 1}]
    boxes, plain = [[0.1, 0.1, 0.4, 0.4], [0.6, 0.6, 0.9, 0.9]], {"jitter": 0, "saturation": 1, "exposure": 1}
    first, other, again = augmented(boxes, [0, 1, 0], image, extra=extra, **plain)
    np.testing.assert_equal(first, again)
    assert not np.array_equal(first[0], other[0])
    for result, found, labels in (first, other):
        assert (result.shape, len(labels) > 2) == ((200, 200, 3), True)
        for (x, y), label in zip((100 * (found[:, :2] + found[:, 2:])).astype(int), labels, strict=True):
            assert result[y, x, label] > 200


@pytest.mark.filterwarnings("ignore")
def test_every_transform_that_needs_no_settings_keeps_boxes_and_labels_together():
    image, tried = np.random.default_rng(0).integers(0, 256, (100, 150, 3), np.uint8), 0
    for name, kind in vars(albumentations).items():
        if not (isinstance(kind, type) and issubclass(kind, albumentations.BasicTransform)) or name in UNSUITABLE:
            continue
        if issubclass(kind, albumentations.Transform3D):
            continue
        try:
            pipeline = pipeline_for(64, extra=[{"_target_": f"albumentations.{name}", "p": 1}])
        except UserError:
            continue
        for boxes in (np.array([[0.2, 0.2, 0.8, 0.8]]), np.empty((0, 4))):
            result, found, labels = pipeline(image, boxes, np.ones(len(boxes), int), np.random.default_rng(0))
            assert (result.shape, labels.tolist()) == ((64, 64, 3), [1] * len(found)), name
        tried += 1
    assert tried > 80


@pytest.mark.parametrize(
    ("name", "flip", "flips"),
    [
        *((name, "auto", False) for name in ("left_arrow", "TurnRight", "b", "7", "digit_3", "hand L", "seven", "左")),
        *((name, "auto", True) for name in ("cat", "t-shirt", "RBC", "white-king", "猫", *VOC_CLASSES)),
        ("left_arrow", True, True),
    ],
)
def test_classes_that_a_mirror_would_change_are_not_flipped(name, flip, flips):
    found = augmented([0.1, 0.1, 0.3, 0.3], range(12), jitter=0, flip=flip, classes=(name,))
    assert any(boxes[0, 0] > 0.5 for _, boxes, _ in found) == flips
