"""What training asks of a data set."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol, TypeVar

from yolov1.data.devkit import Devkit
from yolov1.errors import UserError
from yolov1.structures import Split

Item = TypeVar("Item")


class SplitNames(NamedTuple):
    train: str
    val: str | None
    test: str | None


class Splits(NamedTuple):
    train: Split
    val: Split | None
    test: Split | None


class Source(Protocol):
    @property
    def classes(self) -> tuple[str, ...]:
        """Known before `prepare`, so that a model can be checked before anything is downloaded."""

    def prepare(self) -> None:
        """Download or generate what is missing. Only one process calls it."""

    def read(self, names: SplitNames, limit: int | None) -> Splits:
        """At most `limit` images of each split."""


def spread(items: Sequence[Item], limit: int | None) -> list[Item]:
    """At most `limit` items, evenly spaced: the first few of a sorted list could all be of one class."""
    count = min(len(items), limit or len(items))
    return [items[index * len(items) // count] for index in range(count)]


def read_devkits(devkits: Sequence[Devkit], classes: Sequence[str], names: SplitNames, limit: int | None) -> Splits:
    """Train on all the folders; validate and test on the first.

    Images that are scored are kept out of training, except that naming the training split for validation asks
    how well the network fits it.
    """
    first = devkits[0]
    val_ids, test_ids = (first.ids(name) if name else [] for name in (names.val, names.test))
    if set(val_ids) & set(test_ids):
        raise UserError(f"data.val_split={names.val} shares images with data.test_split={names.test}. Change one.")
    measures_fit = names.val == names.train
    scored = {*test_ids, *([] if measures_fit else val_ids)}
    pool = [(devkit, id_) for devkit in devkits for id_ in devkit.ids(names.train) if id_ not in scored]
    if not pool:
        raise UserError(f"data.train_split={names.train} has no images left once the scored ones are taken out.")
    pool = spread(pool, limit)
    parts = [devkit.read(names.train, [id_ for own, id_ in pool if own is devkit], classes) for devkit in devkits]
    train = Split(
        " + ".join(part.name for part in parts), tuple(classes), [record for part in parts for record in part.records]
    )
    if measures_fit:
        val: Split | None = replace(train, name=f"{train.name} (the training images)")
    else:
        val = first.read(names.val, spread(val_ids, limit), classes) if names.val else None
    return Splits(train, val, first.read(names.test, spread(test_ids, limit), classes) if names.test else None)
