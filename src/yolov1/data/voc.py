"""PASCAL VOC 2007 and 2012: where they are on disk, and getting them there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from yolov1.data.devkit import Devkit
from yolov1.data.download import download, unpack, verify
from yolov1.data.source import SplitNames, Splits, read_splits, spread
from yolov1.errors import UserError
from yolov1.structures import Split

VOC_CLASSES = (
    *("aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow", "diningtable"),
    *("dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa", "train", "tvmonitor"),
)
YEARS = (2007, 2012)
YEAR_FOLDERS = [f"VOC{year}" for year in YEARS]

# The labels of 2012's test split are private.
ARCHIVES = {
    "trainval2007": "voc2007/VOCtrainval_06-Nov-2007.tar",
    "test2007": "voc2007/VOCtest_06-Nov-2007.tar",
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


@dataclass(frozen=True)
class Voc:
    root: Path
    years: Sequence[int]
    needs_test: bool
    mirror: str | None  # None: never download
    checksums: Mapping[str, str | None]  # MD5 by the keys of ARCHIVES
    trains_on_2007_test: bool = False
    classes: tuple[str, ...] = VOC_CLASSES

    def prepare(self) -> None:
        for year in sorted(self.years):
            self._provide("trainval", year)
            if year == 2007 and self.needs_test:
                self._provide("test", year)

    def read(self, names: SplitNames, limit: int | None) -> Splits:
        devkits = [Devkit(year_folder(self.root, year)) for year in sorted(self.years)]
        splits = read_splits(devkits, self.classes, names, limit)
        if not self.trains_on_2007_test:
            return splits
        more = devkits[0].read("test", devkits[0].ids("test"), self.classes)
        records = spread(splits.train.records + more.records, limit)
        return splits._replace(train=Split(f"{splits.train.name} + {more.name}", self.classes, records))

    def _provide(self, split: str, year: int) -> None:
        devkit = Devkit(year_folder(self.root, year))
        marker = devkit.split_list(split)
        if marker.is_file():
            return
        address, md5 = ARCHIVES[f"{split}{year}"], self.checksums[f"{split}{year}"]
        archive = self.root / Path(address).name
        remedy = f"Put {archive.name} in {self.root}, or point data.root at an unpacked VOCdevkit"
        if year == 2012 and 2007 in self.years:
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
