"""What describes a YOLO set: Ultralytics' YAML file, darknet's .data file, or just a list of class names."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from yolov1.core.errors import UserError, one_line
from yolov1.core.files import read_lines, read_text
from yolov1.core.names import normalised
from yolov1.data.formats.file_index import FileIndex, joined, split_named, with_labels_folder
from yolov1.data.formats.labels import refuse_if_huge

NAMES_FILES = ("classes.txt", "labels.txt", ".names", ".labels")
SUFFIXES = (".yaml", ".yml", ".data")

Config = dict[str, Any]


def find_config(index: FileIndex) -> tuple[Path | None, Config]:
    """The file that has `names`, under whatever name. Of several, data.yaml, and a YAML file before a .data."""
    files = [index.named] if index.named and index.named.suffix.lower() in SUFFIXES else index.ending(*SUFFIXES)
    configs = {file: content for file in files if isinstance(content := _parse(file), dict) and "names" in content}
    as_yaml = [file for file in configs if file.suffix.lower() != ".data"]
    files = [file for file in as_yaml if file.stem == "data"] or as_yaml or list(configs)
    if len(files) > 1:
        raise UserError(f"{files[0]} and {index.relative(files[1])} both name classes. Give the one you mean.")
    if index.named and index.named.suffix.lower() in SUFFIXES and not files:
        raise UserError(f"{index.named} has no `names`, so it doesn't describe a data set. Give the set's folder.")
    return (files[0], configs[files[0]]) if files else (None, {})


def class_names(file: Path | None, config: Config, index: FileIndex) -> dict[int, str]:
    """The names by class id."""
    stated = config.get("names")
    if file is None:
        stated = _listed_names(
            [each for each in index.files if each.name.lower() in NAMES_FILES or each.suffix.lower() in NAMES_FILES],
            index,
        )
    elif file.suffix.lower() == ".data":
        if not (names_file := _located(str(stated), "names", file, config, index)):
            raise UserError(f"{file}: its names file, {stated}, is missing.")
        stated = _listed_names([names_file], index)
    pairs = list(enumerate(stated) if isinstance(stated, list) else stated.items() if isinstance(stated, dict) else ())
    if not pairs or not all(
        str(label).isdecimal() and isinstance(name, str) and normalised(name) for label, name in pairs
    ):
        raise UserError(f"{file or index.home}: `names` must be a list of class names, or map class ids to them.")
    names = dict(sorted((int(label), normalised(name)) for label, name in pairs))
    if len(set(names.values())) < len(names):
        raise UserError(f"{file or index.home}: two classes have one name. Give each its own.")
    for key in ("nc", "classes"):
        if isinstance(count := config.get(key), str) and count.isdecimal() and int(count) != len(names):
            raise UserError(f"{file}: `{key}` is {count}, but there are {len(names)} names. Correct one of the two.")
    return names


def stated_splits(file: Path, config: Config, index: FileIndex) -> dict[str, list[Path]]:
    """The images of each split that the file names, wherever they are. Their folders are added to the index."""
    places: list[tuple[str, Path]] = []
    splits: dict[str, list[Path]] = {}
    for key, entries in config.items():
        # Darknet's `eval` names a metric.
        if entries not in ("", "null", "~") and key != "eval" and (split := split_named([key])):
            splits[split] = []
            for entry in entries if isinstance(entries, list) else [entries]:
                if not (isinstance(entry, str) and isinstance(config.get("path", ""), str)):
                    raise UserError(f"{file}: `path` must be a path, and `{key}` a path or a list of them.")
                if path := _located(entry, key, file, config, index):
                    places.append((split, path))
                else:  # Roboflow names all three splits, also those that it didn't export
                    place = Path(config.get("path", ""), entry)
                    report = index.problems.block if split == "train" else index.problems.note
                    report(file, f"Its {split} images are not at {place}, so there is no such split.")
    bases = [joined(file.parent, config.get("path", "")), joined(file.parent, "..")]  # darknet runs from above its data
    index.include(twin for _, path in places if path.is_dir() for twin in with_labels_folder(path))
    for split, path in places:
        splits[split] += index.images_in(path) if path.is_dir() else read_list(path, split, index, bases)
    return splits


def read_list(file: Path, split: str, index: FileIndex, bases: Sequence[Path] = ()) -> list[Path]:
    """The images in a file that has an id or a path on each line."""
    images = []
    with index.problems.reading(file):
        refuse_if_huge(file, 200)
        names = read_lines(file)
        if bases:
            index.include_images(names, [file.parent, *bases])
        for name in names:
            if image := index.find_image(name, file, split, bases):
                images.append(image)
            else:
                index.problems.note(file, f"There is no image {name!r}, so it is left out.")
    return images


def _parse(file: Path) -> Any:
    refuse_if_huge(file)
    if b"names" not in file.read_bytes().replace(b"\0", b""):
        return None
    if file.suffix.lower() == ".data":
        pairs = (line.partition("=") for line in read_lines(file) if not line.startswith(("#", ";")))
        return {key.strip(): value.strip() for key, _, value in pairs}
    try:
        return yaml.load(read_text(file), yaml.BaseLoader)  # all stays text, or a class called `no` would become False
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{file} is not readable YAML: {one_line(error):.200}") from error


def _located(entry: str, key: str, file: Path, config: Config, index: FileIndex) -> Path | None:
    """Where an entry points. If nothing is there, its start is stale: Roboflow's ../, or another machine's."""
    prefix = config.get("path", "")
    stated = [joined(joined(file.parent, prefix), entry)]
    if file.suffix.lower() == ".data":
        stated += [path for path in [joined(file.parent, f"../{entry}")] if path.is_relative_to(file.parent)]
    if entry.startswith("../") and not prefix and (own := joined(file.parent, entry[3:])).exists():
        if "roboflow" in config:  # which means the folder beside the file
            stated.insert(0, own)
        elif stated[0].exists() and file.suffix.lower() != ".data":
            index.problems.note(file, f"Its `{key}` is {stated[0]}, and not {own}. If you mean that, remove the ../")
    if found := next((path for path in stated if path.exists()), None):
        return found
    parts = [part for part in re.split(r"[/\\]", f"{prefix}/{entry}") if part not in ("", ".", "..")]
    for start, base in itertools.product(range(len(parts)), (file.parent, index.home)):
        path = base.joinpath(*parts[start:])
        # A bare `images` with splits inside would stand for all of them.
        if path.exists() and (split_named(parts[start:]) or not split_named(each.name for each in path.glob("*/"))):
            index.problems.note(file, f"Its `{key}` is not at {stated[0]}, so {path} was taken.")
            return path
    return None


def _listed_names(files: list[Path], index: FileIndex) -> list[str]:
    lists: dict[tuple[str, ...], Path] = {}
    for file in files:
        refuse_if_huge(file)
        lists[tuple(names := list(map(normalised, read_lines(file))))] = file
        if comments := [name for name in names if re.match(r"(#|//)+\s|(#|//)[^\W\d]{2}", name)]:
            raise UserError(
                f"{file}: {comments[0]!r} looks like a comment, which would shift every class id. Remove it."
            )
        if len(read_text(file).rstrip().splitlines()) not in (len(names), 2 * len(names) - 1):
            index.problems.note(file, "Its blank lines are skipped, so the names after them have lower ids.")
    if len(lists) > 1:
        first, second, *_ = lists.values()
        raise UserError(f"{first} and {index.relative(second)} name different classes. Keep the right one.")
    if not any(lists):
        raise UserError(f"{index.home} has YOLO labels but no class names. Add a classes.txt with one on each line.")
    return list(next(iter(lists)))
