import numpy as np
from PIL import Image

from yolov1.data.augment import training_pipeline
from yolov1.data.samples import Draw, Samples
from yolov1.structures import Record

SIDE = 200


def samples_of(folder, mosaic, cache_bytes=0):
    """Three images, each with a rectangle in the colour channel of its label."""
    records = []
    for label in range(3):
        image = np.zeros((100, 150, 3), np.uint8)
        image[20:80, 30:120, label] = 255
        Image.fromarray(image).save(path := folder / f"{label}.png")
        records.append(Record(path, np.array([[30.0, 20, 120, 80]]), np.array([label]), np.array([False])))
    plain = {"classifier": False, "jitter": 0, "flip": True, "saturation": 1, "exposure": 1}
    return Samples(records, training_pipeline(SIDE, "bilinear", **plain, zoom=1.5, mosaic=mosaic), cache_bytes)


def test_a_box_stays_exactly_on_its_object(tmp_path):
    samples = samples_of(tmp_path, mosaic=0)
    for seed in range(30):
        image, (box,), (label,), *_ = samples[Draw(seed, (seed,))]
        rows, columns = np.nonzero(image[..., label] > 127)
        np.testing.assert_allclose(box * SIDE, [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], atol=1)


def test_a_mosaic_keeps_each_label_with_its_own_image(tmp_path):
    samples = samples_of(tmp_path, mosaic=1)
    counts = []
    for seed in range(30):
        image, boxes, labels, *_ = samples[Draw(seed, (seed,))]
        counts.append(len(labels))
        for (x0, y0, x1, y1), label in zip((boxes * SIDE).round().astype(int), labels, strict=True):
            assert image[y0 + 2 : y1 - 2, x0 + 2 : x1 - 2, label].min() > 200
    assert 3 < np.mean(counts) <= 4


def test_the_cache_changes_nothing_and_keeps_to_its_size(tmp_path):
    plain, cached = samples_of(tmp_path, 0.5), samples_of(tmp_path, 0.5, cache_bytes=2.5 * SIDE * SIDE * 3)
    for seed in range(12):
        np.testing.assert_equal(cached[Draw(seed, (seed,))], plain[Draw(seed, (seed,))])
    assert len(cached._cache) == 2
