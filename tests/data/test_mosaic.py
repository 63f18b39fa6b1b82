from dataclasses import astuple

import numpy as np
import pytest
from helpers import pipeline_for
from PIL import Image

from yolov1.core.structures import Record, Split
from yolov1.data.dataset import DetectionDataset, SampleKey
from yolov1.training.loader import START_METHOD, make_loader

SIDE = 200


def samples_of(folder, mosaic, cache_bytes=0):
    """Three images, each with a rectangle in the colour channel of its label."""
    records = []
    for label in range(3):
        image = np.zeros((100, 150, 3), np.uint8)
        image[20:80, 30:120, label] = 255
        Image.fromarray(image).save(path := folder / f"{label}.png")
        records.append(Record(path, np.array([[30.0, 20, 120, 80]]), np.array([label]), np.array([False])))
    return DetectionDataset(
        Split("", "", (), records), pipeline_for(SIDE, flip=True, zoom=1.5, mosaic=mosaic), cache_bytes
    )


def test_a_box_stays_exactly_on_its_object(tmp_path):
    samples = samples_of(tmp_path, mosaic=0)
    for seed in range(30):
        image, (box,), (label,), *_ = astuple(samples[SampleKey(seed, (seed,))])
        rows, columns = np.nonzero(image[..., label] > 127)
        np.testing.assert_allclose(box * SIDE, [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], atol=1)


def test_a_mosaic_keeps_each_label_with_its_own_image(tmp_path):
    samples = samples_of(tmp_path, mosaic=1)
    counts = []
    for seed in range(30):
        image, boxes, labels, *_ = astuple(samples[SampleKey(seed, (seed,))])
        counts.append(len(labels))
        for (x0, y0, x1, y1), label in zip((boxes * SIDE).round().astype(int), labels, strict=True):
            assert image[y0 + 2 : y1 - 2, x0 + 2 : x1 - 2, label].min() > 200
    assert 3 < np.mean(counts) <= 4


def test_the_cache_changes_nothing_and_keeps_to_its_size(tmp_path):
    plain, cached = samples_of(tmp_path, 0.5), samples_of(tmp_path, 0.5, cache_bytes=2.5 * SIDE * SIDE * 3)
    for seed in range(12):
        np.testing.assert_equal(*(astuple(each[SampleKey(seed, (seed,))]) for each in (cached, plain)))
    assert [cached._cache.get(index) is not None for index in range(3)] == [True, True, False]


@pytest.mark.skipif(START_METHOD != "fork", reason="only forked workers share the cache")
def test_workers_share_one_cache(tmp_path):
    samples = samples_of(tmp_path, 0, cache_bytes=1e6)
    assert len(list(make_loader(samples, [SampleKey(index) for index in range(3)], 1, 2, False))) == 3
    for file in tmp_path.iterdir():
        file.unlink()
    assert [samples[index].labels.tolist() for index in range(3)] == [[0], [1], [2]]
