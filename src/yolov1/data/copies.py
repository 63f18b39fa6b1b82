"""Finding copies of a picture, also resized or saved again, in time that grows in proportion to the set."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from yolov1.core.boxes import iou
from yolov1.core.structures import Array, Record

NEIGHBOURS = 5
MAX_DIFFERENCE = 12  # grey levels, in any pixel of the thumbnails
MAX_MEAN_DIFFERENCE = 3
MIN_IOU = 0.4  # between the boxes of two copies that were labelled apart


class Checked(NamedTuple):
    """An image that has been read."""

    record: Record
    thumbnail: Array  # (32, 32) uint8


def find_copies(images: Sequence[Checked], among: Sequence[Checked]) -> Iterator[tuple[int, int]]:
    """Pairs of an index into `images` and one into `among` that show the same picture. The two may be one list."""
    if not (images and among):
        return
    cv2.setRNGSeed(0)  # every rank must find the same
    trees = cv2.flann.Index(halved(among), {"algorithm": 1, "trees": 4})
    nearest, distances = trees.knnSearch(queries := halved(images), min(NEIGHBOURS, len(among)), params={"checks": 48})
    for index, rank in np.argwhere(distances <= queries.shape[1] * (2 * MAX_MEAN_DIFFERENCE) ** 2).tolist():
        other = int(nearest[index, rank])
        if other >= 0 and images[index] is not among[other] and _is_copy(images[index], among[other]):
            yield index, other


def halved(images: Sequence[Checked]) -> Array:
    """(images, 256) float32: the thumbnails at half their side."""
    return np.array([cv2.resize(each.thumbnail, None, fx=0.5, fy=0.5).ravel() for each in images], np.float32)


def _is_copy(first: Checked, second: Checked) -> bool:
    """The pictures must agree everywhere, and so must their labels: a small object may not show in a thumbnail."""
    largest, total = (cv2.norm(first.thumbnail, second.thumbnail, kind) for kind in (cv2.NORM_INF, cv2.NORM_L1))
    if largest > MAX_DIFFERENCE or total > MAX_MEAN_DIFFERENCE * first.thumbnail.size:
        return False
    if (contrast := cv2.meanStdDev(first.thumbnail)[1].item()) <= MAX_MEAN_DIFFERENCE:
        return False  # blank pictures are no copies of anything
    if not largest and first.record.path.read_bytes() == second.record.path.read_bytes():
        return True
    ours, its = (each.record.boxes / np.tile(each.record.size or (), 2) for each in (first, second))
    if not (len(ours) and len(its)):
        return len(ours) == len(its) and contrast > MAX_DIFFERENCE
    same_class = first.record.labels[:200, None] == second.record.labels
    found = ((iou(ours[:200, None], its) >= MIN_IOU) & same_class).any(axis=1)
    return bool(found.sum() >= min(len(found), len(its)) * 0.9)
