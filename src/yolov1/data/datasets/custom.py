"""Anyone's data: recognise its format, read it, split it and check it. No file is ever written."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Literal

from tqdm import tqdm

from yolov1.core.errors import UserError
from yolov1.core.structures import Record, Split
from yolov1.core.threads import in_threads
from yolov1.data.checking import check_classes, measure, to_record
from yolov1.data.formats import coco_json, voc_xml, yolo_txt
from yolov1.data.formats.file_index import FileIndex
from yolov1.data.formats.labels import ImageLabels, Problems
from yolov1.data.source import DataSource
from yolov1.data.splitting import find_splits, hold_out

Format = Literal["voc", "yolo", "coco"]

READERS = {"voc": voc_xml.read_voc_xml, "yolo": yolo_txt.read_yolo_txt, "coco": coco_json.read_coco_json}
NAMED_FILES: dict[str, Format] = {".yaml": "yolo", ".yml": "yolo", ".json": "coco"}
PROBLEMS_SHOWN = 5
ALL = "all"  # as a split's name


@dataclass(frozen=True)
class Dataset:
    root: Path
    format: Format
    classes: tuple[str, ...]
    splits: dict[str, dict[str, Record]]  # by name, then by id
    has_automatic_val: bool
    problems: Problems

    def refuse_if_broken(self) -> None:
        if blocking := [problem for problem in self.problems if problem.blocking]:
            more = f"\n`yolov1 check` lists this and {len(blocking) - 1:,} more to put right." if blocking[1:] else ""
            raise UserError(f"{blocking[0]}{more}")

    def read(self, split: str) -> Split:
        if not (records := [record for part in _parts_of(split) for record in self.splits.get(part, {}).values()]):
            raise UserError(f"{self.root} has no split {split!r}. Present: {', '.join(self.splits)}.")
        return Split(self.root.resolve().name, split, self.classes, records)


def read_dataset(
    root: Path, chosen: Format | None = None, only: Callable[[Collection[str]], str] | None = None
) -> Dataset:
    """`root` is the set's folder, or a file in it such as data.yaml.

    `only` picks a split from the names of those present, which spares reading the other splits' images.
    """
    if not root.exists():
        raise UserError(f"{root} doesn't exist. Give the folder that holds the images and their labels.")
    index, problems = FileIndex(root), Problems()
    chosen = chosen or _recognise(index)
    labels = READERS[chosen](index, problems)
    members = find_splits(labels, index, problems)
    if is_automatic := "val" not in members and len(members.get("train", ())) > 1:
        train, val = hold_out(members.pop("train"), index)
        members = {"train": train, "val": val, **members}
    check_classes(members, labels.images, problems)

    placed = [image for images in members.values() for image in images]
    used = {found.name for own in filter(None, map(labels.images.get, placed)) for found in own.objects}
    classes = tuple(labels.classes or sorted(used))

    label_of, stems = {name: label for label, name in enumerate(classes)}, Counter(image.stem for image in placed)
    splits: dict[str, dict[str, Record]] = {name: {} for name in members}
    wanted = [
        (name, image)
        for name in (_parts_of(only(members.keys() - ({"val"} if is_automatic else set()))) if only else members)
        for image in members.get(name, ())
    ]
    sizes = in_threads(partial(measure, problems=problems), (image for _, image in wanted), threads=8)
    for (name, image), size in zip(wanted, tqdm(sizes, "Checking", len(wanted), False, disable=None), strict=True):
        if size:
            record = to_record(image, size, labels.images.get(image, ImageLabels(image, [])), label_of, problems)
            record = replace(record, name=index.relative(image)) if stems[image.stem] > 1 else record
            splits[name][record.id] = record
    has_objects = any(len(record.labels) for records in splits.values() for record in records.values())
    if not has_objects and (only is None or not used) and not any(problem.blocking for problem in problems):
        cause = "Its boxes may be in fractions, where this format counts pixels." if used else "See what was left out."
        problems.block(index.root, f"No image has a usable box. {cause}")
    problems.sort(key=lambda problem: (not problem.blocking, problem.file))
    return Dataset(index.root, chosen, classes, splits, is_automatic, problems)


def _parts_of(split: str) -> tuple[str, ...]:
    return {"trainval": ("train", "val"), ALL: ("train", "val", "test")}.get(split, (split,))


def _recognise(index: FileIndex) -> Format:
    if not index.images:
        raise UserError(f"{index.root} holds no images. Give the folder that has both the images and their labels.")
    if index.named and (named := NAMED_FILES.get(index.named.suffix.lower())):
        return named
    present: dict[Format, bool] = {
        "voc": index.has_labels_ending(".xml"),
        "yolo": index.has_labels_ending(".txt"),
        "coco": bool(coco_json.label_files(index)),
    }
    match [name for name, is_present in present.items() if is_present]:
        case [only]:
            return only
        case []:
            raise UserError(
                f"{index.root} holds no labels: expected VOC .xml or YOLO .txt named like the images, or COCO .json."
            )
        case several:
            raise UserError(
                f"{index.root} holds both {' and '.join(several)} labels, which may differ. "
                f"Choose: --format {several[0]}, or data.format={several[0]} when training."
            )


@dataclass(frozen=True)
class Custom(DataSource):
    root: Path
    format: Format | None = None

    @cached_property
    def dataset(self) -> Dataset:
        dataset = read_dataset(self.root, self.format)
        dataset.refuse_if_broken()
        return dataset

    @property
    def classes(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.dataset.classes

    def prepare(self) -> None:
        """There is nothing to fetch, but the user should hear what was done with their files."""
        problems = self.dataset.problems
        for problem in problems[:PROBLEMS_SHOWN]:
            print(f"Note: {problem}")
        if len(problems) > PROBLEMS_SHOWN:
            print(f"`yolov1 check` lists these and {len(problems) - PROBLEMS_SHOWN:,} more.")
        if self.dataset.has_automatic_val:
            print("The data has no validation split, so a fifth of the training images are held out, by their names.")

    def read(self, split: str) -> Split | list[Record]:
        return [] if split == "test" and "test" not in self.dataset.splits else self.dataset.read(split)
