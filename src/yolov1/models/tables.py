"""The networks as layer tables. Read `BACKBONES["yolo"]`, the neck and the head beside the paper's Figure 3."""

from yolov1.rows import Connected, Conv, Dropout, Layer, Local, MaxPool
from yolov1.spec import FullyConnectedHead, LocallyConnectedHead, NeckSpec, TableHead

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


def neck_table(neck: NeckSpec) -> list[Layer]:
    return [Conv(3, neck.width, stride) for stride in neck.strides]


def pyramid_block_table(neck: NeckSpec) -> list[Layer]:
    if neck.separable:
        return [Conv(5, neck.width, linear=True, groups=neck.width), Conv(1, neck.width)]
    return [Conv(3, neck.width)]


def connected_head_table(head: FullyConnectedHead | LocallyConnectedHead | TableHead, outputs: int) -> list[Layer]:
    if isinstance(head, TableHead):
        return [*head.layers, Connected(outputs, linear=True)]
    hidden: list[Layer]
    if isinstance(head, LocallyConnectedHead):
        hidden = [Local(head.width)]
    elif head.bottleneck:
        hidden = [Connected(head.bottleneck, linear=True), Connected(head.width)]
    else:
        hidden = [Connected(head.width)]
    return [*hidden, Dropout(head.dropout), Connected(outputs, linear=True)]
