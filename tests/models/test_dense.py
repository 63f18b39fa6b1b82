import pytest
import torch
from helpers import spec_for
from hypothesis import given
from hypothesis import strategies as st
from torchvision.ops import box_iou, generalized_box_iou, sigmoid_focal_loss

from yolov1.core.boxes import giou
from yolov1.core.errors import UserError
from yolov1.models import SoftmaxHead, SoftmaxLoss, dense
from yolov1.models.layers import Shape
from yolov1.models.losses.assignment import assign
from yolov1.models.losses.dense import DenseLoss
from yolov1.models.network import Network

SIDES = (8, 4)
CELLS = dense.cells_of(SIDES, torch.device("cpu"))


def scene(seed, images=2, objects=3):
    torch.manual_seed(seed)
    start = 0.6 * torch.rand(images, objects, 2)
    boxes = torch.cat([start, start + 0.01 + 0.39 * torch.rand(images, objects, 2)], -1)
    return torch.randn(images, 80, 4 + 3) - 1, boxes, torch.randint(-1, 3, (images, objects))


def assign_slowly(predicted, logits, boxes, labels):
    """{cell: (label, quality)} for one image."""
    overlap, fitness, claims = box_iou(boxes, predicted), {}, {}
    for index, ((x0, y0, x1, y1), label) in enumerate(zip(boxes.tolist(), labels.tolist(), strict=True)):
        inside = {k for k, (x, y) in enumerate(CELLS.centre.tolist()) if x0 < x < x1 and y0 < y < y1}
        inside.add(int((y0 + y1) * 4) * 8 + int((x0 + x1) * 4))
        fitness[index] = {k: logits[k, label].sigmoid().item() ** 0.5 * overlap[index, k].item() ** 4 for k in inside}
        for k in sorted(inside, key=fitness[index].get)[-4:] if label >= 0 else ():
            claims.setdefault(k, []).append(index)
    owner = {k: max(rivals, key=lambda index: overlap[index, k]) for k, rivals in claims.items()}
    result = {}
    for k, index in owner.items():
        own = [cell for cell in owner if owner[cell] == index]
        best = max(fitness[index][cell] for cell in own)
        result[k] = (labels[index].item(), fitness[index][k] / best * overlap[index, own].max().item() if best else 0)
    return result


@given(st.integers(0, 10**6))
def test_assignment_equals_a_plain_loop(seed):
    output, boxes, labels = scene(seed)
    predicted, logits = dense.split(output, CELLS)
    pairs = assign(predicted, logits.sigmoid(), CELLS, boxes, labels, 4)
    for image in range(2):
        expected = assign_slowly(predicted[image], logits[image], boxes[image], labels[image])
        own = pairs.image == image
        assert sorted(pairs.cell[own].tolist()) == sorted(expected)
        for cell, label, quality in zip(
            *(part[own].tolist() for part in (pairs.cell, pairs.label, pairs.quality)), strict=True
        ):
            assert (label, quality) == pytest.approx(expected[cell], abs=1e-5)


@given(st.integers(0, 10**6))
def test_generalised_iou_is_torchvisions(seed):
    first, second = scene(seed)[1]
    torch.testing.assert_close(giou(first[:, None], second), generalized_box_iou(first, second))


def test_an_image_with_no_objects_gets_torchvisions_focal_loss():
    output, boxes, labels = scene(0)
    terms = DenseLoss(SIDES)(output, boxes, torch.full_like(labels, -1))
    logits = output[..., 4:]
    torch.testing.assert_close(terms["class"], sigmoid_focal_loss(logits, torch.zeros_like(logits), -1, 2, "sum"))
    assert terms["box"] == 0


def test_with_even_boxes_a_small_object_counts_as_much_as_a_large_one():
    output = scene(0, images=1)[0]
    boxes, labels = torch.tensor([[[0.0, 0.0, 0.7, 0.7], [0.9, 0.9, 0.95, 0.95]]]), torch.tensor([[0, 1]])
    loss = DenseLoss(SIDES, even_boxes=True)
    large, small = (loss(output, boxes[:, [own]], labels[:, [own]])["box"] for own in (0, 1))
    torch.testing.assert_close(loss(output, boxes, labels)["box"], (large + small) / 2)


@given(st.integers(0, 10**6))
def test_every_cell_inside_an_object_learns_its_box_by_its_score(seed):
    output = scene(seed, images=1)[0]
    boxes, labels = torch.tensor([[[0.0, 0.0, 0.5, 0.7], [0.6, 0.6, 1, 1]]]), torch.tensor([[2, 1]])
    (predicted,), (logits,) = dense.split(output, CELLS)
    expected = 0
    for box, label in zip(boxes[0], labels[0], strict=True):
        inside = ((box[:2] < CELLS.centre) & (CELLS.centre < box[2:])).all(1)
        weights = logits[inside, label].sigmoid()
        expected += ((1 - generalized_box_iou(box[None], predicted[inside])[0]) * weights).sum() / weights.sum() / 2
    loss = DenseLoss(SIDES, box_weight=1, box_cells="inside")
    torch.testing.assert_close(loss(output, boxes, labels)["box"], expected, atol=1e-4, rtol=0)
    assert loss(output, boxes, torch.full_like(labels, -1))["box"] == 0


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"even_boxes": True},
        {"box_cells": "inside"},
        {"cells_per_object": None, "box": "squared_error", "gamma": 0},
        {"cells_per_object": 500},
    ],
)
def test_descending_the_loss_decodes_to_the_true_boxes(options):
    boxes, labels = torch.tensor([[[0.1, 0.2, 0.5, 0.9], [0.78, 0.78, 1, 1]]]), torch.tensor([[2, 0]])
    output = torch.full((1, 80, 7), -2.0, requires_grad=True)
    optimiser = torch.optim.Adam([output], 0.1)
    for step in range(200):
        optimiser.param_groups[0]["lr"] = 0.1 * (1 - step / 200)
        optimiser.zero_grad()
        sum(DenseLoss(SIDES, **options)(output, boxes, labels).values()).backward()
        optimiser.step()
    predicted, logits = dense.split(output.detach(), CELLS)
    torch.testing.assert_close(predicted[0, logits[0].argmax(0)[labels[0]]], boxes[0], atol=0.02, rtol=0)


@pytest.mark.parametrize("raw", [-1e4, 0, 1e4])
@pytest.mark.parametrize("box", ["giou", "squared_error"])
def test_extreme_outputs_and_a_one_pixel_box_stay_finite(raw, box):
    output = torch.full((1, 80, 7), float(raw), requires_grad=True)
    loss = sum(DenseLoss(SIDES, box=box)(output, torch.tensor([[[0.998, 0.998, 1, 1]]]), torch.tensor([[0]])).values())
    loss.backward()
    assert loss.isfinite()
    assert output.grad.isfinite().all()


@pytest.mark.parametrize(
    ("backbone", "side", "cells"), [("mobilenetv4", 100, 13**2 + 4**2), ("fast_yolo", 64, 8**2 + 2**2)]
)
def test_the_pyramid_fits_any_backbone_and_size(backbone, side, cells):
    chosen = [f"model/backbone={backbone}", f"model.input_size={side}", "model.neck.strides=[32,8]"]
    network = Network(spec_for("model=mobile_yolo", *chosen))
    boxes, scores = network.detect(torch.randint(256, (2, side, side, 3), dtype=torch.uint8))
    assert (boxes.shape, scores.shape) == ((2, cells, 4), (2, cells, 3))
    (boxes.sum() + scores.sum()).backward()
    assert all(parameter.grad is not None for parameter in network.parameters())  # DDP needs that


def test_pooling_gives_a_single_map_coarser_grids():
    chosen = ["model/backbone=tiny", "model.input_size=112", "+model.neck.pooled=2", "model.neck.strides=[16,32,64]"]
    assert [shape.side for shape in Network(spec_for("model=mobile_yolo", *chosen)).shapes] == [7, 4, 2]


def test_a_stride_that_the_backbone_lacks_is_named():
    with pytest.raises(UserError, match=r"model\.neck\.strides.*16\], not 32"):
        Network(spec_for("model=mobile_yolo", "model/backbone=tiny", "model.neck.strides=[32]"))


def test_frozen_layers_keep_their_weights_and_statistics():
    backbone = Network(spec_for("model=mobile_yolo", "model.input_size=64")).backbone
    backbone.freeze(8)
    before = {name: tensor.clone() for name, tensor in backbone.state_dict().items()}
    backbone.eval().train()(torch.rand(2, 64, 64, 3) * 255)[-1].square().sum().backward()
    torch.optim.SGD(backbone.parameters(), 0.1).step()
    changed = {name for name, tensor in backbone.state_dict().items() if not tensor.equal(before[name])}
    assert not any(part in name for name in changed for part in ("stem", "model.bn1", "blocks.0.", "blocks.1."))
    assert {"layers.model.blocks.2.1.pw_exp.conv.weight", "layers.model.blocks.2.1.pw_exp.bn.running_mean"} <= changed


def test_the_softmax_loss_decodes_to_the_true_boxes_and_classes():
    boxes, labels = torch.tensor([[[0.1, 0.2, 0.5, 0.9], [0.78, 0.78, 1, 1]]]), torch.tensor([[2, 0]])
    output = torch.zeros(1, 80, 7, requires_grad=True)
    optimiser = torch.optim.Adam([output], 0.1)
    for step in range(200):
        optimiser.param_groups[0]["lr"] = 0.1 * (1 - step / 200)
        optimiser.zero_grad()
        sum(SoftmaxLoss(SIDES)(output, boxes, labels).values()).backward()
        optimiser.step()
    (predicted,), (scores,) = SoftmaxHead([Shape(1, side) for side in SIDES], 3).decode(output.detach())
    torch.testing.assert_close(predicted[scores.argmax(0)[labels[0]]], boxes[0], atol=0.02, rtol=0)
    assert (scores.amax(0) > 0.5).tolist() == [True, False, True]
