"""torchvision's detectors as heads on our backbones and FPN, so that only the way of detecting differs."""

from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torchvision.models import detection
from torchvision.models.detection.anchor_utils import AnchorGenerator, DefaultBoxGenerator
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.ssdlite import SSDLiteHead
from torchvision.ops import MultiScaleRoIAlign

from yolov1.core.layer_specs import Conv
from yolov1.core.structures import NO_OBJECT
from yolov1.models.layers import Shape, build_layers

MAX_DETECTIONS = 100
SELECTION: dict[str, Any] = {"score_thresh": 0.01, "nms_thresh": 0.5, "detections_per_img": MAX_DETECTIONS}
ANCHOR_CELLS = 4  # the side of a level's smallest anchor
RATIOS = (0.5, 1.0, 2.0)


class _Features(ImageList):
    """Feature maps in the place of images. torchvision reads only their shape, and passes them to its backbone."""

    def __init__(self, maps: list[Tensor], side: int) -> None:
        self.maps = OrderedDict((str(level), features) for level, features in enumerate(maps))
        self.shape, self.image_sizes = (len(maps[0]), 3, side, side), [(side, side)] * len(maps[0])

    @property
    def tensors(self) -> Any:  # type: ignore[override]
        return self

    def __iter__(self) -> Any:
        return iter(torch.empty(self.shape, device="meta"))


class _AsGiven(nn.Module):
    """A stand-in for torchvision's resizing and normalising, which have been done."""

    def forward(self, features: _Features, targets: Any) -> tuple[_Features, Any]:
        return features, targets

    def postprocess(self, detections: Any, *sizes: Any) -> Any:
        return detections


class _GroupNorm(nn.GroupNorm):
    """torch's refuses a single image whose map has one value in each group, even in prediction."""

    def __init__(self, channels: int) -> None:
        super().__init__(8, channels)

    def forward(self, features: Tensor) -> Tensor:
        return torch.group_norm(features, self.num_groups, self.weight, self.bias, self.eps)


class _Unwrap(nn.Module):
    def __init__(self, out_channels: int) -> None:
        super().__init__()
        self.out_channels = out_channels

    def forward(self, features: _Features) -> OrderedDict[str, Tensor]:
        return features.maps


class BaselineHead(nn.Module, ABC):
    """A head that gives feature maps, which `loss` and `decode` then take: torchvision does each in one call."""

    coding = "baseline"
    extra_levels: int  # past the backbone's last map, as each detector was published

    def __init__(self, in_shapes: Sequence[Shape], input_size: int, num_classes: int) -> None:
        super().__init__()
        self.side, self.class_count, width = input_size, num_classes, in_shapes[-1].channels
        self.coarser, shapes = nn.ModuleList(), list(in_shapes)
        for _ in range(self.extra_levels):
            layers, shape = build_layers([Conv(3, width, stride=2)], shapes[-1], batch_norm=False)
            self.coarser.append(layers)
            shapes.append(shape)
        self.detector = self.make_detector([self.side / shape.side for shape in shapes], width, num_classes + 1)
        self.detector.transform = _AsGiven()

    @abstractmethod
    def make_detector(self, strides: list[float], width: int, classes: int) -> Any:
        """torchvision's detector on maps of these strides. `classes` counts the background."""

    def set_nms(self, iou: float) -> None:
        """These detectors suppress overlapping boxes themselves, as they decode."""
        getattr(self.detector, "roi_heads", self.detector).nms_thresh = iou

    def forward(self, maps: list[Tensor]) -> _Features:
        for layers in self.coarser:
            maps = [*maps, layers(maps[-1])]
        return _Features([features.float() for features in maps], self.side)

    def loss(self, features: _Features, boxes: Tensor, labels: Tensor) -> dict[str, Tensor]:
        """boxes: (N, M, 4) corners in fractions of the image. labels: (N, M), padded."""
        # torchvision's label 0 is the background.
        targets = [
            {"boxes": own_boxes[own != NO_OBJECT] * self.side, "labels": own[own != NO_OBJECT] + 1}
            for own_boxes, own in zip(boxes, labels, strict=True)
        ]
        with torch.autocast(boxes.device.type, enabled=False):  # it decodes boxes in the precision of its outputs
            return {name.removeprefix("loss_"): term for name, term in self.detector(features, targets).items()}

    def decode(self, features: _Features) -> tuple[Tensor, Tensor]:
        """The boxes, padded to MAX_DETECTIONS, each with a score for its one class."""
        found = self.detector(features)
        boxes = found[0]["boxes"].new_zeros(len(found), MAX_DETECTIONS, 4)
        scores = boxes.new_zeros(len(found), MAX_DETECTIONS, self.class_count + 1)
        for image, own in enumerate(found):
            rows = torch.arange(len(own["labels"]))
            boxes[image, rows], scores[image, rows, own["labels"]] = own["boxes"] / self.side, own["scores"]
        return boxes, scores[..., 1:]


class SSDHead(BaselineHead):
    extra_levels = 3

    def make_detector(self, strides: list[float], width: int, classes: int) -> Any:
        boxes = DefaultBoxGenerator([[2, 3]] * len(strides), min_ratio=0.15, max_ratio=0.9)
        head = SSDLiteHead([width] * len(strides), boxes.num_anchors_per_location(), classes, _GroupNorm)
        return detection.ssd.SSD(_Unwrap(width), boxes, (self.side, self.side), classes, head=head, **SELECTION)


class RetinaNetHead(BaselineHead):
    extra_levels = 2

    def make_detector(self, strides: list[float], width: int, classes: int) -> Any:
        anchors = _anchors(strides, scales=(1, 1.26, 1.59))
        towers = detection.retinanet.RetinaNetHead(width, anchors.num_anchors_per_location()[0], classes, _GroupNorm)
        return detection.RetinaNet(_Unwrap(width), classes, anchor_generator=anchors, head=towers, **SELECTION)


class FasterRCNNHead(BaselineHead):
    extra_levels = 1

    def make_detector(self, strides: list[float], width: int, classes: int) -> Any:
        pool = MultiScaleRoIAlign([str(level) for level in range(len(strides) - 1)], 7, 2)
        # Fewer regions than torchvision's 512 and 1,000, which are for images of 800 pixels.
        regions = {"box_batch_size_per_image": 64, "rpn_post_nms_top_n_train": 300, "rpn_post_nms_top_n_test": 100}
        options = {f"box_{key}": value for key, value in SELECTION.items()} | regions
        anchors = _anchors(strides, scales=(1,))
        return detection.FasterRCNN(_Unwrap(width), classes, rpn_anchor_generator=anchors, box_roi_pool=pool, **options)


def _anchors(strides: list[float], scales: tuple[float, ...]) -> AnchorGenerator:
    sizes = tuple(tuple(ANCHOR_CELLS * stride * scale for scale in scales) for stride in strides)
    return AnchorGenerator(sizes, (RATIOS,) * len(strides))
