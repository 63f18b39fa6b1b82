"""mAP as a torchmetrics Metric, on the same code as `yolov1 eval`."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities import dim_zero_cat

from yolov1.core.detections import Detections
from yolov1.core.structures import Array, Split
from yolov1.evaluation.scores import Scores, evaluate
from yolov1.evaluation.table import DetectionTable


class DetectionAP(Metric):
    """Every rank must call `update` at least once, if only with no images: a rank with no state stalls the others."""

    is_differentiable = False
    higher_is_better = True
    full_state_update = False

    indices: list[Tensor]
    rows: list[Tensor]

    def __init__(self, split: Split) -> None:
        super().__init__(compute_with_cache=False)
        self.split = split
        self.add_state("indices", [], dist_reduce_fx="cat")
        self.add_state("rows", [], dist_reduce_fx="cat")

    def update(self, indices: Sequence[int], detections: Sequence[Detections]) -> None:
        """`indices` are the images' indices in the split."""
        rows = DetectionTable.of(indices, detections).rows
        self.indices.append(torch.tensor(indices, dtype=torch.int64, device=self.device))
        self.rows.append(torch.tensor(rows, dtype=torch.float32, device=self.device).flatten())

    def compute(self) -> tuple[Array, Array]:
        """The indices and the rows of all the ranks."""
        return dim_zero_cat(self.indices).cpu().numpy(), dim_zero_cat(self.rows).cpu().numpy()

    def scores(self) -> Scores:
        """The scores over the images that were seen."""
        seen, rows = self.compute()
        table = DetectionTable.from_flat(rows)
        # In the split's order, so that equal scores rank the same however the ranks shared the images.
        table = DetectionTable(table.rows[np.argsort(table.images, kind="stable")])
        return evaluate(*table.within(self.split, np.sort(seen)))
