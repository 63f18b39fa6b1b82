import numpy as np
import pytest
import torch
from torchvision.ops import batched_nms

from yolov1.inference.nms import select_detections


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("overlap", [0.3, 0.5, 1.0])
def test_equals_torchvision_on_every_class_of_every_box(seed, overlap):
    random = np.random.default_rng(seed)
    corner = random.uniform(-0.1, 0.8, (98, 2))
    boxes = np.hstack([corner, corner + random.uniform(0.05, 0.5, (98, 2))]).astype(np.float32)
    scores = random.uniform(-0.5, 1.2, (98, 3)).astype(np.float32)

    (found,) = select_detections(boxes[None], scores[None], [(500, 300)], ("a", "b", "c"), 0.2, overlap)

    rows, labels = np.nonzero(scores > 0.2)
    pixels = boxes[rows] * np.float32([500, 300, 500, 300])
    kept = batched_nms(torch.tensor(pixels), torch.tensor(scores[rows, labels]), torch.tensor(labels), overlap).numpy()
    np.testing.assert_array_equal(found.scores, scores[rows, labels][kept])
    np.testing.assert_array_equal(found.labels, labels[kept])
    np.testing.assert_allclose(found.boxes, pixels[kept].clip(0, [500, 300, 500, 300]))


def test_an_overlap_of_exactly_the_threshold_survives():
    boxes = np.float32([[[0, 0, 1, 1], [0, 0, 0.5, 1]]])
    assert len(select_detections(boxes, np.float32([[[0.9], [0.8]]]), [(64, 64)], ("a",))[0]) == 2


@pytest.mark.parametrize(("count", "highest", "kept"), [(147, 0.05, 147), (400, 0.05, 100), (400, 0.9, 359)])
def test_only_the_faint_tail_of_a_fine_grid_is_dropped(count, highest, kept):
    apart = (np.arange(count)[:, None] + [0, 0, 1, 1]) / count
    scores = np.linspace(0.01, highest, count)[:, None]
    (found,) = select_detections(apart[None], scores[None], [(1000, 1000)], ("a",))
    assert (len(found), found.scores[0]) == (kept, highest)
