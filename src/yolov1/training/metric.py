"""mAP as a torchmetrics Metric, on the same code as `yolov1 eval`."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from yolov1.evaluation.scores import Protocol, Scores, score
from yolov1.evaluation.table import DetectionTable
from yolov1.structures import Detections, Split


class DetectionAP(Metric):
    """Every rank must call `update` at least once, if only with no images: a rank with no state stalls the others."""

    is_differentiable = False
    higher_is_better = True
    full_state_update = False

    places: list[Tensor]
    rows: list[Tensor]

    def __init__(self, split: Split, protocol: Protocol) -> None:
        super().__init__(compute_with_cache=False)
        self.split, self.protocol = split, protocol
        self.add_state("places", [], dist_reduce_fx="cat")
        self.add_state("rows", [], dist_reduce_fx="cat")

    def update(self, places: Sequence[int], detections: Sequence[Detections]) -> None:
        """`places` says where in the split each image is."""
        rows = DetectionTable.of(places, detections).rows
        self.places.append(torch.tensor(places, dtype=torch.int64, device=self.device))
        self.rows.append(torch.tensor(rows, dtype=torch.float32, device=self.device).flatten())

    def compute(self) -> Scores:
        """Over the images that were seen."""
        seen = np.sort(dim_zero_cat(self.places).cpu().numpy())
        table = DetectionTable.from_flat(dim_zero_cat(self.rows).cpu().numpy())
        # In the split's order, so that equal scores rank the same however the ranks shared the images.
        table = DetectionTable(table.rows[np.argsort(table.images, kind="stable")])
        return score(*table.within(self.split, seen), self.protocol)
