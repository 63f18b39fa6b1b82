"""Class names: one form for each, and matching them between a detector and a data set."""

import re
import unicodedata
from collections.abc import Sequence

from yolov1.core.errors import UserError
from yolov1.core.parts import did_you_mean

# VOC's spellings, by COCO's. The other two of their six differ only in a space.
SYNONYMS = {"airplane": "aeroplane", "motorcycle": "motorbike", "couch": "sofa", "tv": "tvmonitor"}
INVISIBLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff\ud800-\udfff]")


def normalised(name: str) -> str:
    """The name as one line in Unicode's composed form, without the control characters that a terminal would obey."""
    return " ".join(INVISIBLE.sub("", " ".join(unicodedata.normalize("NFC", name).split())).split())


def class_key(name: str) -> str:
    """What is left of a name without its case, spaces, underscores and hyphens, in VOC's spelling."""
    key = re.sub(r"[\s_]|(?<=\w)[-/](?=\w)", "", normalised(name).casefold())
    return SYNONYMS.get(key, key)


def match_classes(names: Sequence[str], others: Sequence[str]) -> list[int | None]:
    """For each name, the index of the same class among `others`. An exact match comes before a looser one."""
    exact = {name: index for index, name in enumerate(others)}
    loose = {class_key(name): index for name, index in reversed(exact.items()) if name not in names}
    return [exact.get(name, loose.get(class_key(name))) for name in names]


def labels_of(names: Sequence[str], classes: Sequence[str], option: str) -> list[int]:
    """The labels of the classes that a user named with `option`."""
    labels = []
    for name in [names] if isinstance(names, str) else names:
        if not isinstance(name, str):
            raise UserError(f"{option} takes the names of classes, such as {classes[0]!r}, not {name!r}.")
        if (label := match_classes([name], classes)[0]) is None:
            hint = did_you_mean(name, classes) or f"There are: {', '.join(classes):.400}."
            raise UserError(f"{option}: there is no class {name!r}. {hint}")
        labels.append(label)
    return labels
