"""What a data set is like, in a few numbers."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from yolov1.boxes import area
from yolov1.structures import Array, Record

PAPER_GRID = 7


class Objects(NamedTuple):
    labels: Array  # (objects,)
    sizes: Array  # (objects,) the root of each box's share of its image
    lost_to_grid: int  # those that share a cell of the paper's grid with another, which then is the one learnt


def gather_objects(records: Iterable[Record]) -> Objects:
    """Of records that have been checked, and so know their size."""
    labels, sizes, lost = [np.empty(0, int)], [np.empty(0)], 0
    for record in records:
        boxes = record.boxes / np.tile(record.size or (), 2)
        labels.append(record.labels)
        sizes.append(np.sqrt(area(boxes)))
        cells = ((boxes[:, :2] + boxes[:, 2:]) / 2 * PAPER_GRID).astype(int)[~record.difficult].tolist()
        lost += len(cells) - len(set(map(tuple, cells)))
    return Objects(np.concatenate(labels), np.concatenate(sizes), lost)
