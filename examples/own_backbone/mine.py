"""A backbone of your own. From this folder:

yolov1 train --config-dir conf experiment=quickstart model/backbone=mine hydra.run.dir=run
yolov1 predict PHOTO --weights run --trust mine
"""

from itertools import pairwise

from torch import nn


class StridedBackbone(nn.Sequential):
    """Normalised (N, 3, H, W) floats -> one (N, widths[-1], H / 16, W / 16) feature map."""

    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        for inputs, outputs in pairwise([3, *widths]):
            self.extend([nn.Conv2d(inputs, outputs, 3, 2, 1, bias=False), nn.BatchNorm2d(outputs), nn.SiLU()])
