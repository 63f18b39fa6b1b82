import pytest
import torch
from helpers import spec_for

from yolov1.core.boxes import iou
from yolov1.models.network import Network


@pytest.mark.slow
@pytest.mark.parametrize("model", ["ssd", "retinanet", "faster_rcnn"])
def test_it_learns_one_image_in_our_boxes_and_labels(model):
    torch.manual_seed(0)
    small = ["model/backbone=tiny", "model.input_size=64", "model.neck.strides=[8,16]", "model.neck.width=16"]
    network = Network(spec_for(f"model={model}", *small))
    images = torch.zeros(2, 64, 64, 3, dtype=torch.uint8)
    images[0, 8:40, 24:60] = 255
    boxes, labels = torch.tensor([[[24, 8, 60, 40]], [[0, 0, 0, 0]]]) / 64, torch.tensor([[2], [-1]])
    optimiser = torch.optim.Adam(network.parameters(), 2e-3)
    for _ in range(80):
        optimiser.zero_grad()
        sum(network.head.loss(network(images), boxes, labels).values()).backward()
        optimiser.step()
    with torch.no_grad():
        found, scores = network.eval().detect(images)
    assert scores[0, 0].argmax() == 2
    assert iou(found[0, 0], boxes[0, 0]) > 0.6
