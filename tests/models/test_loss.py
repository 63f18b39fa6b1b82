import numpy as np
import pytest
import torch
from helpers import FIXTURES, from_darknet_order

from yolov1.core.structures import NO_OBJECT
from yolov1.models.losses.yolov1 import YOLOv1Loss


@pytest.mark.parametrize("name", ["loss-voc", "loss-three-boxes"])
def test_gradient_matches_darknet(name):
    case = np.load(FIXTURES / "darknet" / f"{name}.npz")
    flat = torch.tensor(case["output"], requires_grad=True)
    boxes = torch.zeros(len(flat), len(case["objects"]), 4)
    labels = torch.full(boxes.shape[:2], NO_OBJECT)
    for slot, (image, label, x, y, w, h) in enumerate(case["objects"]):
        boxes[int(image), slot] = torch.tensor([x - w / 2, y - h / 2, x + w / 2, y + h / 2])
        labels[int(image), slot] = int(label)
    side, boxes_per_cell, classes = (int(case[key]) for key in ("side", "boxes_per_cell", "classes"))

    terms = YOLOv1Loss(boxes_per_cell)(from_darknet_order(flat, side, boxes_per_cell, classes), boxes, labels)
    (sum(terms.values()) * len(flat)).backward()

    np.testing.assert_allclose(flat.grad, case["gradient"], atol=1e-5, rtol=0)


def test_terms_of_a_case_worked_by_hand():
    # The first box is the left half of the object; the second misses it.
    output = torch.tensor([0.375, 0.5, 0.5, 0.5, 0.7, 0.0, 0.0, 0.1, 0.1, 0.4, 0.2, 0.9]).view(1, 1, 1, 12)
    terms = YOLOv1Loss(2)(output, torch.tensor([[[0.25, 0.375, 0.75, 0.625]]]), torch.tensor([[1]]))
    expected = {
        "centre": 5 * 0.125**2,
        "size": 5 * (0.5**0.5 - 0.5) ** 2,
        "object": (0.7 - 0.5) ** 2,
        "no_object": 0.5 * 0.4**2,
        "class": 0.2**2 + 0.1**2,
    }
    assert {name: 2 * term.item() for name, term in terms.items()} == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("raw", [-1.0, 0.0])
@pytest.mark.parametrize("precision", [torch.float16, torch.bfloat16])
def test_finite_for_degenerate_sizes_under_mixed_precision(raw, precision):
    output = torch.full((1, 7, 7, 30), raw, requires_grad=True)
    with torch.autocast("cpu", precision):
        loss = sum(YOLOv1Loss(2)(output, torch.tensor([[[447 / 448, 447 / 448, 1, 1]]]), torch.tensor([[3]])).values())
    loss.backward()
    assert loss.isfinite()
    assert output.grad.isfinite().all()


def test_never_reads_a_value_back_from_the_device():
    # Meta tensors have no values, so anything that would wait for a GPU raises.
    with torch.device("meta"):
        output = torch.empty(4, 7, 7, 30, requires_grad=True)
        terms = YOLOv1Loss(2)(output, torch.empty(4, 9, 4), torch.empty(4, 9, dtype=torch.long))
    sum(terms.values()).backward()
    assert output.grad.shape == output.shape
