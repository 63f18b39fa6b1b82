"""Anyone's data: recognise its format, read it, split it and check it. No file is ever written."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from tqdm import tqdm

from yolov1.core.errors import UserError
from yolov1.core.structures import Record, Split
from yolov1.core.threads import in_threads
from yolov1.data.checking import check_classes, inspect_image, to_record
from yolov1.data.copies import Checked, find_copies
from yolov1.data.datasets.voc import YEAR_FOLDERS
from yolov1.data.formats.file_index import FileIndex
from yolov1.data.formats.labels import ImageLabels, Labels, Problems
from yolov1.data.formats.recognising import READERS, Format, recognise, refuse_other_files
from yolov1.data.holdout import hold_out
from yolov1.data.source import DataSource
from yolov1.data.splitting import find_splits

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
    refuse_other_files(root)
    index = FileIndex(root, problems := Problems())
    labels = READERS[chosen := chosen or recognise(index)](index)
    members = find_splits(labels, index)
    placed = [image for images in members.values() for image in images]
    used = {found.name for own in filter(None, map(labels.images.get, placed)) for found in own.objects}
    classes = tuple(labels.classes or sorted(used))

    wanted = set(_parts_of(only(members)) if only else members)
    if is_automatic := "val" not in members and len(members.get("train", ())) > 1:
        wanted |= {"train", "test"} if wanted - {"test"} else set()  # which decide what is held out
    splits = _checked(
        {name: images for name, images in members.items() if name in wanted}, placed, labels, classes, index
    )
    if index.home.resolve().name not in YEAR_FOLDERS:  # a benchmark's splits stay as they are
        is_automatic |= _remove_copies(splits, index)
    if is_automatic and len(train := splits.get("train", [])) > 1:
        held = hold_out(train)
        splits["train"], splits["val"] = (
            [each for n, each in enumerate(train) if (n in held) == is_held] for is_held in (False, True)
        )

    records: dict[str, dict[str, Record]] = {
        name: {each.record.id: each.record for each in splits.get(name, ())}
        for name in ("train", "val", "test")
        if name in splits or name in members
    }
    if only is None:
        check_classes(
            {name: [each.path for each in own.values()] for name, own in records.items()}, labels.images, problems
        )
    else:
        shown = [each.path for part in _parts_of(only(members)) for each in records.get(part, {}).values()]
        check_classes({"scored": shown}, labels.images, problems)
        _keep_notes_on(shown, placed, labels, index)
    has_objects = any(len(record.labels) for own in records.values() for record in own.values())
    if not has_objects and (only is None or not used) and not any(problem.blocking for problem in problems):
        cause = "Its boxes may be in fractions, where this format counts pixels." if used else "See what was left out."
        problems.block(index.home, f"No image has a usable box. {cause}")
    problems.sort(key=lambda problem: (not problem.blocking, problem.file))
    return Dataset(index.home, chosen, classes, records, is_automatic, problems)


def _parts_of(split: str) -> tuple[str, ...]:
    return {"trainval": ("train", "val"), ALL: ("train", "val", "test")}.get(split, (split,))


def _checked(
    members: dict[str, list[Path]], placed: list[Path], labels: Labels, classes: tuple[str, ...], index: FileIndex
) -> dict[str, list[Checked]]:
    """Read each image of these splits, and hold its labels against it. `placed` has the images of all splits."""
    label_of, stems = {name: label for label, name in enumerate(classes)}, Counter(image.stem for image in placed)
    splits: dict[str, list[Checked]] = {name: [] for name in members}
    wanted = [(name, image) for name, images in members.items() for image in images]
    read = in_threads(partial(inspect_image, problems=index.problems), (image for _, image in wanted), threads=8)
    for (name, image), found in zip(wanted, tqdm(read, "Checking", len(wanted), False, disable=None), strict=True):
        if found:
            record = to_record(
                image, found[1], labels.images.get(image, ImageLabels(image, [])), label_of, index.problems
            )
            splits[name].append(
                Checked(replace(record, name=index.relative(image)) if stems[image.stem] > 1 else record, found[0])
            )
    return splits


def _remove_copies(splits: dict[str, list[Checked]], index: FileIndex) -> bool:
    """Take the copies of scored images out of training. Returns whether val was all of train again, and is dropped."""
    drops_val = False
    for name in ("test", "val"):
        train, scored = splits.get("train", []), splits.get(name, [])
        copies = dict(find_copies(train, scored))
        if train and len(copies) == len(train):
            index.problems.note(
                index.home, f"The {name} split holds copies of all the training images, so it is not used."
            )
            splits[name], drops_val = [], name == "val"
            continue
        for own, other in copies.items():
            original = index.relative(scored[other].record.path)
            index.problems.note(
                train[own].record.path, f"It is a copy of the {name} image {original}, so it leaves training."
            )
        if copies:
            splits["train"] = [each for own, each in enumerate(train) if own not in copies]
    return drops_val


def _keep_notes_on(images: list[Path], placed: list[Path], labels: Labels, index: FileIndex) -> None:
    """Drop the notes on the other images, on their label files, and on what lies in other splits' folders."""
    own, every = (
        {*each, *(labels.images[image].file for image in each if image in labels.images)} for each in (images, placed)
    )
    own_folders = {None, *map(index.split_by_folder, {image.parent: image for image in images}.values())}
    index.problems[:] = [
        each
        for each in index.problems
        if each.blocking
        or each.file in own
        or (each.file not in every and index.split_by_folder(each.file) in own_folders)
    ]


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
            print("The data has no validation split, so a fifth of the training images are held out.")

    def read(self, split: str) -> Split | list[Record]:
        return [] if split == "test" and not self.dataset.splits.get("test") else self.dataset.read(split)
