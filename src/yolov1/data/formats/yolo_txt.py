"""Darknet's and Ultralytics' labels: a .txt for each image, with rows of `class x y width height` in fractions."""

import itertools
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from yolov1.core.errors import UserError
from yolov1.core.files import read_lines, read_text
from yolov1.data.formats.file_index import FileIndex, split_named
from yolov1.data.formats.labels import ImageLabels, LabelledBox, Labels, Problems, refuse_if_huge
from yolov1.data.splitting import read_list

NAMES_FILES = ("classes.txt", "labels.txt", ".names", ".labels")
MOST_FRACTION = 1.5  # boxes overshoot a little; a larger number counts pixels


def label_files(index: FileIndex) -> list[Path]:
    """Without the lists of classes and of images, and read-me files."""
    stems = {key[-1] for key in index.keys.values()}
    return [
        file
        for file in index.ending(".txt")
        if file.stem in stems
        or not (file.name.lower().startswith((*NAMES_FILES, "readme", "license")) or split_named([file.stem]))
    ]


def read_yolo_txt(index: FileIndex, problems: Problems) -> Labels:
    config_file, config = _read_config(index)
    names = _names_in(config, config_file) if config_file else _read_names(index, problems)
    labels = Labels(classes=list(names.values()))
    if len(set(names.values())) < len(names):
        raise UserError(f"{config_file or index.root}: two classes have one name. Give each its own.")
    for image, file in index.pair(label_files(index), problems).items():
        labels.images[image] = ImageLabels(file, [])
        with problems.reading(file):
            labels.images[image] = read_rows(file, names, has_keypoints="kpt_shape" in config)
    for key, entries in config.items():
        if config_file and entries not in ("", "null", "~") and (split := split_named([key])):
            members = labels.splits.setdefault(split, [])
            for entry in entries if isinstance(entries, list) else [entries]:
                if not (isinstance(entry, str) and isinstance(prefix := config.get("path", ""), str)):
                    raise UserError(f"{config_file}: `path` must be a path, and `{key}` a path or a list of them.")
                members += _images_at(f"{prefix}/{entry}", split, config_file, index, problems)
    return labels


def read_rows(path: Path, names: Mapping[int, str], has_keypoints: bool = False) -> ImageLabels:
    refuse_if_huge(path)
    objects = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if fields := line.split():
            try:
                objects.append(_read_row(fields[:5] if has_keypoints else fields, names))
            except ValueError as error:
                raise UserError(f"{path}: line {number}, {line.strip()!r:.60}: {error}") from None
    return ImageLabels(path, objects, in_fractions=True)


def _read_row(fields: list[str], names: Mapping[int, str]) -> LabelledBox:
    try:
        label, *values = map(float, fields)
    except ValueError:
        raise ValueError("expected numbers with decimal points, and spaces between them.") from None
    if len(values) < 4 or len(values) % 2 or not math.isfinite(sum(values)):
        raise ValueError("expected `class x y width height`, or a class and the corners of a polygon.")
    if label not in names:
        raise ValueError(f"the class id {label:g} is unknown: the {len(names)} names start at id {min(names)}.")
    if len(values) > 4 and len(values) % 3 == 1 and set(values[6::3]) <= {0, 1, 2}:
        raise ValueError("this looks like a box with keypoints. If it is, give kpt_shape in a data.yaml.")
    if max(values) > MOST_FRACTION:
        raise ValueError("these look like pixels. Divide them by the image's width and height.")
    if len(values) > 4:
        xs, ys = values[::2], values[1::2]
        return LabelledBox(names[int(label)], (min(xs), min(ys), max(xs), max(ys)))
    x, y, width, height = values
    return LabelledBox(names[int(label)], (x - width / 2, y - height / 2, x + width / 2, y + height / 2))


def _read_config(index: FileIndex) -> tuple[Path | None, dict[str, Any]]:
    """The YAML file that has `names`, under whatever name. Of several, data.yaml."""
    configs = {}
    files = index.ending(".yaml", ".yml")
    for file in [index.named] if index.named in files else files:
        refuse_if_huge(file)
        try:
            # Everything stays text, or a class called `no` would become False.
            content = (
                yaml.load(read_text(file), yaml.BaseLoader)
                if b"names" in file.read_bytes().replace(b"\0", b"")
                else None
            )
        except (yaml.YAMLError, RecursionError) as error:
            raise UserError(f"{file} is not readable YAML: {' '.join(str(error).split()):.200}") from error
        if isinstance(content, dict) and "names" in content:
            configs[file] = content
    files = [file for file in configs if file.stem == "data"] or list(configs)
    if len(files) > 1:
        raise UserError(f"{files[0]} and {index.relative(files[1])} both name classes. Give the one you mean.")
    return (files[0], configs[files[0]]) if files else (None, {})


def _names_in(config: dict[str, Any], file: Path) -> dict[int, str]:
    names = config["names"]
    pairs = list(enumerate(names) if isinstance(names, list) else names.items() if isinstance(names, dict) else ())
    if not pairs or not all(str(label).isdecimal() and isinstance(name, str) and name.strip() for label, name in pairs):
        raise UserError(f"{file}: `names` must be a list of class names, or map class ids to them.")
    return dict(sorted((int(label), name.strip()) for label, name in pairs))


def _read_names(index: FileIndex, problems: Problems) -> dict[int, str]:
    lists: dict[tuple[str, ...], Path] = {}
    for file in index.files:
        if file.name.lower() in NAMES_FILES or file.suffix.lower() in NAMES_FILES:
            refuse_if_huge(file)
            lists[tuple(names := read_lines(file))] = file
            if len(read_text(file).rstrip().splitlines()) not in (len(names), 2 * len(names) - 1):
                problems.note(file, "Its blank lines are skipped, so the names after them have lower ids.")
    if len(lists) > 1:
        first, second, *_ = lists.values()
        raise UserError(f"{first} and {index.relative(second)} name different classes. Keep the right one.")
    if not any(lists):
        raise UserError(f"{index.root} has YOLO labels but no class names. Add a classes.txt with one on each line.")
    return dict(enumerate(next(iter(lists))))


def _images_at(entry: str, split: str, config_file: Path, index: FileIndex, problems: Problems) -> list[Path]:
    """An entry is a folder or a list of images. Its start is often stale: Roboflow's ../, or another machine's."""
    parts = [part for part in re.split(r"[/\\]", entry) if part not in ("", ".", "..")]
    for start, base in itertools.product(range(len(parts)), (config_file.parent, index.root)):
        path = base.joinpath(*parts[start:])
        if path.is_file():
            return read_list(path, split, index, problems)
        if path.is_dir():
            return [image for image in index.images if image.parts[: len(path.parts)] == path.parts]
    # Roboflow names all three splits, also those that it didn't export.
    report = problems.block if split == "train" else problems.note
    report(config_file, f"Its {split} images are not in {index.root}, so there is no such split.")
    return []
