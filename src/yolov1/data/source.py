"""What training asks of a data set."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol, TypeVar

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


class Folder(Protocol):
    """Labelled images in named splits."""

    def ids(self, split: str) -> list[str]: ...

    def read(self, split: str, ids: Sequence[str], classes: Sequence[str] | None = None) -> Split: ...


def spread(items: Sequence[Item], limit: int | None) -> list[Item]:
    """At most `limit` items, evenly spaced: the first few of a sorted list could all be of one class."""
    count = min(len(items), limit or len(items))
    return [items[index * len(items) // count] for index in range(count)]


def read_splits(folders: Sequence[Folder], classes: Sequence[str], names: SplitNames, limit: int | None) -> Splits:
    """Train on all the folders; validate and test on the first.

    Images that are scored are kept out of training, except that naming the training split for validation asks
    how well the network fits it.
    """
    first = folders[0]
    val_ids, test_ids = (first.ids(name) if name else [] for name in (names.val, names.test))
    if set(val_ids) & set(test_ids):
        raise UserError(f"data.val_split={names.val} shares images with data.test_split={names.test}. Change one.")
    measures_fit = names.val == names.train
    scored = {*test_ids, *([] if measures_fit else val_ids)}
    pool = [(folder, id_) for folder in folders for id_ in folder.ids(names.train) if id_ not in scored]
    if not pool:
        raise UserError(f"data.train_split={names.train} has no images left once the scored ones are taken out.")
    pool = spread(pool, limit)
    parts = [folder.read(names.train, [id_ for own, id_ in pool if own is folder], classes) for folder in folders]
    train = Split(
        " + ".join(part.name for part in parts), tuple(classes), [record for part in parts for record in part.records]
    )
    if measures_fit:
        val: Split | None = replace(train, name=f"{train.name} (the training images)")
    else:
        val = first.read(names.val, spread(val_ids, limit), classes) if names.val else None
    return Splits(train, val, first.read(names.test, spread(test_ids, limit), classes) if names.test else None)
