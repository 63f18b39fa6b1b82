"""PASCAL VOC 2007, 2008 and 2012: where they are on disk, and getting them there."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from yolov1.core.errors import UserError
from yolov1.core.structures import Split
from yolov1.data.datasets.devkit import LARGE_HOLDOUT, Devkit
from yolov1.data.datasets.download import download, unpack, verify
from yolov1.data.source import DataSource, SplitNames

VOC_CLASSES = (
    *("aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow", "diningtable"),
    *("dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa", "train", "tvmonitor"),
)
YEARS = (2007, 2008, 2012)
YEAR_FOLDERS = [f"VOC{year}" for year in YEARS]

# The labels of 2012's test split are private.
ARCHIVES = {
    "trainval2007": "voc2007/VOCtrainval_06-Nov-2007.tar",
    "test2007": "voc2007/VOCtest_06-Nov-2007.tar",
    "trainval2008": "voc2008/VOCtrainval_14-Jul-2008.tar",
    "trainval2012": "voc2012/VOCtrainval_11-May-2012.tar",
}


def year_folder(root: Path, year: int) -> Path:
    """`root` is the VOCdevkit folder, the one above it (where the tars go), or a year's folder in it."""
    name = f"VOC{year}"
    if root.resolve().name in YEAR_FOLDERS:
        return root.resolve().with_name(name)
    if root.name == "VOCdevkit" or any((root / known).is_dir() for known in YEAR_FOLDERS):
        return root / name
    return root / "VOCdevkit" / name


class VOC(DataSource):
    """Trains on all of `years`, and scores on the earliest."""

    classes = VOC_CLASSES

    def __init__(
        self,
        root: Path,
        splits: SplitNames,
        years: Annotated[tuple[Literal[2007, 2008, 2012], ...], Field(min_length=1)],
        download: bool,
        mirror: str,
        md5: dict[Literal["trainval2007", "test2007", "trainval2008", "trainval2012"], str | None],
        train_on_2007_test: bool = False,
    ) -> None:
        if len(set(years)) < len(years):
            raise UserError("data.years names a year twice.")
        if train_on_2007_test and (splits.test == "test" or 2007 not in years):
            raise UserError("data.train_on_2007_test needs 2007 in data.years, and data.test_split=null.")
        if splits.test == "test" and 2007 not in years:
            raise UserError(
                "Only VOC2007's test labels are public. Add 2007 to data.years, or set data.test_split=null."
            )
        self.root, self.years, self.train_on_2007_test = root, sorted(years), train_on_2007_test
        self.mirror, self.checksums = mirror if download else None, dict[str, str | None](md5.items())
        self.needs_test = train_on_2007_test or "test" in splits

    def prepare(self) -> None:
        for year in self.years:
            self._provide("trainval", year)
            if year == 2007 and self.needs_test:
                self._provide("test", year)

    def read(self, split: str) -> Split:
        return self._read(split, self.years if split == LARGE_HOLDOUT else self.years[:1])

    def read_for_training(self, split: str) -> Split:
        train = self._read(split, self.years)
        if not self.train_on_2007_test:
            return train
        return replace(train, records=train.records + self.read("test").records, remark="with VOC2007 test")

    def _read(self, split: str, years: Sequence[int]) -> Split:
        parts = [Devkit(year_folder(self.root, year)).read(split, self.classes) for year in years]
        # VOC2012 holds all of VOC2008's images, with newer labels.
        records = {record.id: record for part in parts for record in part.records}
        return replace(parts[0], dataset=" + ".join(part.dataset for part in parts), records=list(records.values()))

    def _provide(self, split: str, year: int) -> None:
        devkit = Devkit(year_folder(self.root, year))
        marker = devkit.split_list(split)
        if marker.is_file():
            return
        address, md5 = ARCHIVES[f"{split}{year}"], self.checksums[f"{split}{year}"]
        archive = self.root / Path(address).name
        remedy = f"Put {archive.name} in {self.root}, or point data.root at an unpacked VOCdevkit"
        if year != 2007 and 2007 in self.years:
            remedy += ", or train without it: data.years=[2007]"
        elif split == "test":
            remedy += ", or train without it: data.test_split=null"
        if archive.is_file():
            verify(archive, md5)
        elif self.mirror is None:
            raise UserError(f"VOC{year} {split} is not in {self.root}, and data.download is off.\n{remedy}")
        else:
            print(f"VOC{year} {split} is not in {self.root}: downloading it from {self.mirror}", flush=True)
            try:
                download(f"{self.mirror.rstrip('/')}/{address}", archive, md5)
            except UserError as error:
                raise UserError(f"{error}\n{remedy}") from error
        unpack(archive, f"VOCdevkit/VOC{year}", devkit.folder, last=marker.relative_to(devkit.folder))
