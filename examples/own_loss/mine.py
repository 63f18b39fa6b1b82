"""A loss of your own. From this folder:

yolov1 train --config-dir conf experiment=quickstart model/loss=mine
"""

from torch import Tensor

from yolov1.models import YOLOv1Loss


class SparseLoss:
    """The paper's loss, and a penalty on the size of the outputs."""

    def __init__(self, boxes_per_cell: int, penalty: float) -> None:  # boxes_per_cell is passed in
        self.paper, self.penalty = YOLOv1Loss(boxes_per_cell), penalty

    def __call__(self, output: Tensor, boxes: Tensor, labels: Tensor) -> dict[str, Tensor]:
        """output: (N, S, S, B * 5 + C). boxes: (N, M, 4) corners in fractions of the image. labels: (N, M)."""
        return self.paper(output, boxes, labels) | {"sparse": self.penalty * output.abs().mean()}
