"""What training asks of a data set, and how its three splits are put together."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from yolov1.core.errors import UserError
from yolov1.core.names import normalised
from yolov1.core.structures import APProtocol, Record, Split


class DataSource(ABC):
    """A data set with named splits. Subclass it to train on a format that we don't read."""

    classes: Sequence[str]
    """The class names. They are known before `prepare`, so that a model is checked before any download."""

    @property
    def name(self) -> str:
        return type(self).__name__

    def prepare(self) -> None:  # noqa: B027
        """Download or generate what is missing. Only one process calls it."""

    @abstractmethod
    def read(self, split: str) -> Sequence[Record] | Split:
        """The records of a split, in the same order in every process. A missing test split may be empty."""

    def read_for_training(self, split: str) -> Sequence[Record] | Split:
        """The same as `read`, unless the set has more images to train on than it scores."""
        return self.read(split)


class SplitNames(NamedTuple):
    train: str
    val: str | None
    test: str | None


class Splits(NamedTuple):
    train: Split
    val: Split | None
    test: Split | None


def spread[Item](items: Sequence[Item], limit: int | None) -> list[Item]:
    """At most `limit` items, evenly spaced: the first few of a sorted list could all be of one class."""
    count = min(len(items), limit or len(items))
    return [items[index * len(items) // count] for index in range(count)]


def read_split(source: DataSource, name: str, protocol: APProtocol | None = None, for_training: bool = False) -> Split:
    found = source.read_for_training(name) if for_training else source.read(name)
    split = (
        found
        if isinstance(found, Split)
        else Split(source.name, name, tuple(map(normalised, source.classes)), list(found))
    )
    return replace(split, protocol=protocol or split.protocol)


def read_splits(
    source: DataSource, names: SplitNames, limit: int | None = None, protocol: APProtocol | None = None
) -> Splits:
    """At most `limit` images of each split.

    Images that are scored are kept out of training, except that naming the training split for validation asks
    how well the network fits it.
    """
    measures_fit = names.val == names.train
    val, test = (read_split(source, name, protocol) if name else None for name in (names.val, names.test))
    val_images, test_images = ({record.path for record in split.records} if split else set() for split in (val, test))
    if val_images & test_images:
        raise UserError(f"data.val_split={names.val} shares images with data.test_split={names.test}. Change one.")
    if val and not val_images:
        raise UserError(f"data.val_split={names.val} has no images. Name another split, or set it to null.")
    scored = test_images if measures_fit else test_images | val_images
    train = read_split(source, names.train, protocol, for_training=True)
    train = replace(train, records=spread([record for record in train.records if record.path not in scored], limit))
    if not train.records:
        raise UserError(f"data.train_split={names.train} has no images left once the scored ones are taken out.")
    val, test = (
        replace(each, records=spread(each.records, limit)) if each and each.records else None for each in (val, test)
    )
    return Splits(train, replace(train, remark="the training images") if measures_fit else val, test)
