"""Layer tables. Read `BACKBONES["yolo"]`, `ConvNeck` and `FullyConnectedHead` beside the paper's Figure 3."""

from collections.abc import Sequence

from yolov1.core.layer_specs import Conv, Layer, MaxPool

# fmt: off
BACKBONES: dict[str, list[Layer]] = {
    # The 20 convolutions that the paper pretrains on ImageNet.
    "yolo": [
        Conv(7, 64, stride=2), MaxPool(),
        Conv(3, 192), MaxPool(),
        Conv(1, 128), Conv(3, 256), Conv(1, 256), Conv(3, 512), MaxPool(),
        *[Conv(1, 256), Conv(3, 512)] * 4, Conv(1, 512), Conv(3, 1024), MaxPool(),
        *[Conv(1, 512), Conv(3, 1024)] * 2,
    ],
    # The first 7 of Fast YOLO's 9 convolutions.
    "fast_yolo": [
        Conv(3, 16), MaxPool(),
        Conv(3, 32), MaxPool(),
        Conv(3, 64), MaxPool(),
        Conv(3, 128), MaxPool(),
        Conv(3, 256), MaxPool(),
        Conv(3, 512), MaxPool(),
        Conv(3, 1024),
    ],
    # Not in the paper: enough for generated shapes.
    "tiny": [
        Conv(3, 16, stride=2),
        Conv(3, 32), MaxPool(),
        Conv(3, 64), MaxPool(),
        Conv(3, 96), MaxPool(),
    ],
}
# fmt: on


def neck_table(width: int, strides: Sequence[int]) -> list[Layer]:
    return [Conv(3, width, stride) for stride in strides]


def fpn_block_table(width: int, separable: bool) -> list[Layer]:
    return [Conv(5, width, linear=True, groups=width), Conv(1, width)] if separable else [Conv(3, width)]
