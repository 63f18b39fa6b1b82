"""What a data set is like, in a few numbers."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from yolov1.core.boxes import area
from yolov1.core.structures import Array, Record

PAPER_GRID = 7
MIN_PIXELS = 6  # of a box's shorter side in the network's input


class Objects(NamedTuple):
    labels: Array  # (objects,)
    sizes: Array  # (objects,) the root of each box's fraction of its image
    lost_to_grid: int  # those that share a cell of the paper's grid with another, which then is the one learnt


def gather_objects(records: Iterable[Record]) -> Objects:
    """The objects of records that have been checked, and so know their size."""
    labels, sizes, lost = [np.empty(0, int)], [np.empty(0)], 0
    for record in records:
        boxes = record.boxes / np.tile(record.size or (), 2)
        labels.append(record.labels)
        sizes.append(np.sqrt(area(boxes)))
        cells = ((boxes[:, :2] + boxes[:, 2:]) / 2 * PAPER_GRID).astype(int)[~record.difficult].tolist()
        lost += len(cells) - len(set(map(tuple, cells)))
    return Objects(np.concatenate(labels), np.concatenate(sizes), lost)


def describe_small_objects(records: Iterable[Record], input_size: int, min_box_side: float = 0) -> str:
    """A sentence on the objects that are too small to learn at this input size, with the remedy. Empty if none is."""
    sides = np.concatenate(
        [
            np.empty(0),
            *(
                ((each.boxes[:, 2:] - each.boxes[:, :2]) / each.size).min(axis=1)[~each.difficult]
                for each in records
                if each.size
            ),
        ]
    )
    small, dropped = np.count_nonzero(sides * input_size < MIN_PIXELS), np.count_nonzero(sides < min_box_side)
    sentences = [
        f"{small:,} of the {len(sides):,} objects are under {MIN_PIXELS} pixels wide or high at {input_size} pixels, "
        "which is too small to find well. Raise model.input_size, add model.neck.strides=[8,16] to mobile_yolo, or "
        "train on crops and predict with --tile." * bool(small),
        f"The paper's recipe drops the {dropped:,} that are under {min_box_side:.0%} of the image's side: "
        "augment.min_box_side=0 keeps them." * bool(dropped),
    ]
    return " ".join(filter(None, sentences))
