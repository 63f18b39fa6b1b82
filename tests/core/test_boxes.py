import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision.ops import box_iou

from yolov1.core.boxes import iou

boxes = st.tuples(*[st.integers(0, 30)] * 2, *[st.integers(1, 20)] * 2).map(
    lambda box: (box[0], box[1], box[0] + box[2], box[1] + box[3])
)


@given(boxes, boxes)
def test_iou_is_the_share_of_common_pixels(first, second):
    masks = np.zeros((2, 50, 50), bool)
    for mask, (x0, y0, x1, y1) in zip(masks, (first, second), strict=True):
        mask[y0:y1, x0:x1] = True
    expected = masks.all(axis=0).sum() / masks.any(axis=0).sum()
    assert iou(np.array(first, float), np.array(second, float)) == pytest.approx(expected)


@given(st.lists(boxes, min_size=1), st.lists(boxes, min_size=1))
def test_tensors_broadcast_to_torchvisions_matrix(first, second):
    first, second = torch.tensor(first).float(), torch.tensor(second).float()
    torch.testing.assert_close(iou(first[:, None], second), box_iou(first, second))


def test_empty_boxes_do_not_overlap():
    assert iou(np.ones(4), np.ones(4)) == 0
