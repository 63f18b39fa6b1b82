import itertools

import pytest
import torch
from helpers import spec_for
from torch import nn

from yolov1.core.errors import UserError
from yolov1.core.layer_specs import Conv, MaxPool
from yolov1.models.layers import LocallyConnected, Shape, build_layers
from yolov1.models.losses.yolov1 import YOLOv1Loss
from yolov1.models.network import Network

TINY = ["model/backbone=tiny", "model.neck.width=8"]


def count(module):
    return sum(parameter.numel() for parameter in module.parameters())


@pytest.mark.parametrize(
    ("overrides", "parameters", "convolutions"),
    [
        ("model=yolo model.batch_norm=false", 271_703_550, 24),
        ("model=fast_yolo model.batch_norm=false", 45_089_374, 9),
        ("experiment=paper_yolo", 271_703_550, 24),
        ("experiment=paper_fast_yolo", 45_089_374, 9),
        ("experiment=paper_vgg16", 259_296_510, 17),
        ("model=yolo model/head=locally_connected model.boxes_per_cell=3", 197_301_875, 24),  # darknet's yolov1.cfg
    ],
)
def test_sizes_are_darknets(overrides, parameters, convolutions):
    spec = spec_for(*overrides.split(), classes=20)
    with torch.device("meta"):
        network = Network(spec)
        output = network(torch.empty(2, 448, 448, 3, dtype=torch.uint8))
    assert count(network) == parameters
    assert sum(isinstance(module, nn.Conv2d) for module in network.modules()) == convolutions
    assert output.shape == (2, 7, 7, spec.boxes_per_cell * 5 + 20)


def test_the_pretraining_network_is_darknets():
    spec = spec_for("experiment=paper_pretrain", classes=1000)
    with torch.device("meta"):
        assert count(Network(spec)) == 23_428_136


@pytest.mark.parametrize(
    ("head", "sizes"),
    list(
        itertools.product(
            ["fully_connected", "bottleneck", "locally_connected", "convolutional"],
            [(5, 1, 1, 64), (3, 3, 3, 75)],
        )
    ),
)
def test_grid_boxes_classes_and_input_are_free(head, sizes):
    side, boxes_per_cell, classes, pixels = sizes
    free = [f"model.grid_size={side}", f"model.boxes_per_cell={boxes_per_cell}", f"model.input_size={pixels}"]
    network = Network(spec_for(*TINY, f"model/head={head}", *free, classes=classes))
    images = torch.randint(256, (2, pixels, pixels, 3), dtype=torch.uint8)

    terms = YOLOv1Loss(boxes_per_cell)(
        network(images), torch.tensor([[[0.5, 0.5, 1, 1]]] * 2), torch.zeros(2, 1).long()
    )
    sum(terms.values()).backward()

    assert all(parameter.grad.any() for parameter in network.parameters())
    boxes, scores = network.detect(images)
    assert boxes.shape == (2, side * side * boxes_per_cell, 4)
    assert scores.shape == (*boxes.shape[:2], classes)


@pytest.mark.parametrize(
    "name", ["resnet18", "mobilenetv4_conv_small", "vit_tiny_patch16_224", "swin_tiny_patch4_window7_224"]
)
def test_timm_backbones_fit(name):
    chosen = [
        "model/backbone=timm",
        f"model.backbone.name={name}",
        "model.input_size=128",
        "model/head=convolutional",
        "model.neck.width=8",
    ]
    assert Network(spec_for(*chosen))(torch.zeros(2, 128, 128, 3, dtype=torch.uint8)).shape == (2, 7, 7, 13)


@pytest.mark.parametrize("name", ["resnet19", "resnet18.no_such_weights", "'hf-hub:timm/resnet18.a1_in1k'"])
def test_other_backbone_names_are_refused(name):
    with pytest.raises(UserError, match="resnet1"):
        Network(spec_for("model/backbone=timm", f"model.backbone.name={name}"))


def test_pooling_first_changes_nothing():
    layers, shape = build_layers([Conv(3, 4), MaxPool()], Shape(3, 9), batch_norm=True)
    textbook = nn.Sequential(layers.conv1, layers.norm1, nn.LeakyReLU(0.1), nn.MaxPool2d(2, ceil_mode=True))
    images = torch.randn(2, 3, 9, 9)
    assert torch.equal(layers(images), textbook(images))
    assert shape == (4, 5)


def test_a_local_layer_is_a_convolution_of_its_own_at_each_position():
    local = LocallyConnected(Shape(2, 3), filters=4)
    nn.init.normal_(local.weight), nn.init.normal_(local.bias)
    features = torch.randn(5, 2, 3, 3)
    for position, (row, column) in enumerate(itertools.product(range(3), repeat=2)):
        expected = torch.conv2d(
            features, local.weight[position].view(4, 2, 3, 3), local.bias[:, row, column], padding=1
        )
        torch.testing.assert_close(local(features)[..., row, column], expected[..., row, column])


@pytest.mark.parametrize(("side", "stride"), list(itertools.product([1, 2, 3], [1, 2])))
def test_bfloat16_gradients_are_right_on_the_smallest_maps(side, stride):
    layers, _ = build_layers([Conv(3, 128, stride, linear=True)], Shape(128, side), batch_norm=False)
    layers.to(memory_format=torch.channels_last)
    features = torch.randn(8, 128, side, side).to(memory_format=torch.channels_last)
    (expected,) = torch.autograd.grad(layers(features).sum(), layers.conv1.weight)
    for _ in range(5):  # the fault showed what had been in memory before
        with torch.autocast("cpu"):
            (found,) = torch.autograd.grad(layers(features).sum(), layers.conv1.weight)
        torch.testing.assert_close(found, expected, atol=0.2, rtol=0.02)
