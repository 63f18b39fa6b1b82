"""torchvision's detectors as heads on our backbones and pyramid, so that only the way of detecting differs."""

from collections import OrderedDict
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torchvision.models import detection
from torchvision.models.detection.anchor_utils import AnchorGenerator, DefaultBoxGenerator
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.retinanet import RetinaNetHead
from torchvision.models.detection.ssdlite import SSDLiteHead
from torchvision.ops import MultiScaleRoIAlign

from yolov1.models.layers import Shape, build_layers
from yolov1.rows import Conv
from yolov1.spec import ModelSpec
from yolov1.structures import NO_OBJECT

MOST_DETECTIONS = 100
COARSER_LEVELS = {"faster_rcnn": 1, "retinanet": 2, "ssd": 3}  # past the backbone's last map, as each was published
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
    """In the place of torchvision's resizing and normalising, which have been done."""

    def forward(self, features: _Features, targets: Any) -> tuple[_Features, Any]:
        return features, targets

    def postprocess(self, detections: Any, *sizes: Any) -> Any:
        return detections


class _Unwrap(nn.Module):
    def __init__(self, out_channels: int) -> None:
        super().__init__()
        self.out_channels = out_channels

    def forward(self, features: _Features) -> OrderedDict[str, Tensor]:
        return features.maps


class Baseline(nn.Module):
    """Gives feature maps, which `loss` and `decode` then take: these detectors compute either in one call."""

    def __init__(self, spec: ModelSpec, shapes: list[Shape]) -> None:
        super().__init__()
        self.side, self.class_count, width = spec.input_size, len(spec.classes), shapes[-1].channels
        self.coarser = nn.ModuleList()
        for _ in range(COARSER_LEVELS[spec.head.kind]):
            layers, shape = build_layers([Conv(3, width, stride=2)], shapes[-1], batch_norm=False)
            self.coarser.append(layers)
            shapes = [*shapes, shape]
        self.detector = _build(
            spec.head.kind, [self.side / shape.side for shape in shapes], width, self.side, self.class_count + 1
        )
        self.detector.transform = _AsGiven()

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
        """Padded to MOST_DETECTIONS boxes, each with a score for its one class."""
        found = self.detector(features)
        boxes = found[0]["boxes"].new_zeros(len(found), MOST_DETECTIONS, 4)
        scores = boxes.new_zeros(len(found), MOST_DETECTIONS, self.class_count + 1)
        for image, own in enumerate(found):
            rows = torch.arange(len(own["labels"]))
            boxes[image, rows], scores[image, rows, own["labels"]] = own["boxes"] / self.side, own["scores"]
        return boxes, scores[..., 1:]


def _build(kind: str, strides: list[float], width: int, side: int, classes: int) -> Any:
    backbone = _Unwrap(width)
    ending: dict[str, Any] = {"score_thresh": 0.01, "nms_thresh": 0.5, "detections_per_img": MOST_DETECTIONS}
    if kind == "ssd":
        boxes = DefaultBoxGenerator([[2, 3]] * len(strides), min_ratio=0.15, max_ratio=0.9)
        head = SSDLiteHead([width] * len(strides), boxes.num_anchors_per_location(), classes, partial(nn.GroupNorm, 8))
        return detection.ssd.SSD(backbone, boxes, (side, side), classes, head=head, **ending)
    scales = (1, 1.26, 1.59) if kind == "retinanet" else (1,)
    sizes = tuple(tuple(ANCHOR_CELLS * stride * scale for scale in scales) for stride in strides)
    anchors = AnchorGenerator(sizes, (RATIOS,) * len(strides))
    if kind == "retinanet":
        towers = RetinaNetHead(width, len(scales) * len(RATIOS), classes, partial(nn.GroupNorm, 8))
        return detection.RetinaNet(backbone, classes, anchor_generator=anchors, head=towers, **ending)
    pool = MultiScaleRoIAlign([str(level) for level in range(len(strides) - 1)], 7, 2)
    # Fewer regions than torchvision's 512 and 1,000, which are for images of 800 pixels.
    regions = {"box_batch_size_per_image": 64, "rpn_post_nms_top_n_train": 300, "rpn_post_nms_top_n_test": 100}
    options = {f"box_{key}": value for key, value in ending.items()} | regions
    return detection.FasterRCNN(backbone, classes, rpn_anchor_generator=anchors, box_roi_pool=pool, **options)
