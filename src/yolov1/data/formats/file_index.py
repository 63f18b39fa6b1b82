"""The files of a data set, and which image a label file or a name stands for.

A path that a file states is taken as it is. Only if nothing is there is the image looked for by the end of that path.
"""

import operator
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from yolov1.core.decoding import IMAGE_SUFFIXES
from yolov1.core.errors import UserError
from yolov1.core.files import walk
from yolov1.data.formats.labels import Problems

# Folders that only say what kind of file is inside: images/train/a.jpg and labels/train/a.txt are one thing.
KIND_FOLDERS = {"images", "img", "imgs", "jpegimages", "labels", "annotations", "imagesets", "main", "", ".", ".."}
FILLER = r"(?:images?|imgs?|labels?|annotations?|data|dataset|set|split|autosplit|list|files)"
SPLIT_WORD = re.compile(rf"(?:{FILLER}[ _-])?(train[_-]?val|train|val|test)(?:ing|id|idation)?\d*(?:[ _-]?{FILLER})?")
ALSO_VAL = re.compile(r"eval(?:uation)?|dev|hold_?out")
RUN_MARKERS = ("augmented_batch.jpg", "last.ckpt", "args.yaml")  # runs hold pictures that are not data

Key = tuple[str, ...]


def split_named(words: Iterable[str]) -> str | None:
    """The split that the last fitting one of these names, such as val for `valid`, `val2017` or `val_images`."""
    words = [word.lower() for word in words]
    matches = [found[1] for word in words if (found := SPLIT_WORD.fullmatch(word))]
    matches = matches or ["val" for word in words if ALSO_VAL.fullmatch(word)]
    return re.sub("[_-]", "", matches[-1]) if matches else None


def split_in_name(file: Path) -> str | None:
    """The split that a word of the file's name gives, as in instances_val2017.json."""
    return split_named(re.split(r"[\W_]", re.sub("train[_-]val", "trainval", file.stem)))


def key_of(name: str) -> Key:
    """What is left of a path, from any system, without kinds of folder and an image's suffix."""
    *folders, last = re.split(r"[/\\]", unicodedata.normalize("NFC", name))  # macOS writes accents apart
    stem = last.rpartition(".")[0] if last.lower().endswith(IMAGE_SUFFIXES) else last
    return (*(folder for folder in folders if folder.lower() not in KIND_FOLDERS), stem)


def joined(base: Path, stated: str) -> Path:
    """A path that a file states, from any system, relative to `base`."""
    return Path(os.path.normpath(base / os.path.expanduser(stated.replace("\\", "/"))))  # noqa: PTH111  which never raises


class FileIndex:
    def __init__(self, path: Path, problems: Problems) -> None:
        """`path` is the set's folder, or the file in it that describes the set."""
        path = Path(os.path.normpath(path))
        self.named, self.problems = path if path.is_file() else None, problems
        self.home = path.parent if self.named else path  # the set's own folder
        if self.named and self.home.name.lower() == "annotations":
            self.home = self.home.parent
        self.root = self.home  # which also holds any other folders that its files name
        self.files: list[Path] = []
        self._folders: list[Path] = []
        self._noted: set[tuple[Path, str, Path]] = set()
        self.include([self.home])

    def include(self, folders: Iterable[Path]) -> None:
        """Index these folders too."""
        before = len(self._folders)
        for folder in sorted(set(folders), key=lambda each: len(each.absolute().parts)):
            if folder.is_dir() and not any(_lies_in(folder, known) for known in self._folders):
                self._folders.append(folder)
        if len(self._folders) == before:
            return
        if len(self._folders) > 1:
            self.root = Path(os.path.commonpath([_absolute(each) for each in self._folders]))
        found = (file for folder in self._folders[before:] for file in walk(folder, skip=_is_a_run))
        self.files = list({_absolute(file): file for file in [*found, *self.files]}.values()) if before else list(found)
        self.images = self.ending(*IMAGE_SUFFIXES)
        self._by_path = {_absolute(image): image for image in self.images}
        self.keys = {image: key_of(self.relative(image)) for image in self.images}
        self._folder_names = {name for key in self.keys.values() for name in key[-2:-1]}
        self._split_of = {image: self.split_by_folder(image) for image in self.images}
        self._splits = set(self._split_of.values())
        self._by_tail: dict[Key, list[Path]] = defaultdict(list)
        for image, key in self.keys.items():
            for start in range(len(key)):
                self._by_tail[key[start:]].append(image)

    def include_images(self, names: Iterable[str], bases: Sequence[Path]) -> None:
        """Index the folders that these stated paths of images lie in, and any `labels` folders that mirror them."""
        folders = {re.sub(r"[^/\\]*$", "", name): name for name in names}
        places = (
            next((path for base in bases if (path := joined(base, name)).is_file()), None) for name in folders.values()
        )
        self.include(twin for path in places if path for twin in with_labels_folder(path.parent))

    def ending(self, *suffixes: str) -> list[Path]:
        return [file for file in self.files if file.name.lower().endswith(suffixes)]

    def images_in(self, folder: Path) -> list[Path]:
        start = os.path.join(_absolute(folder), "")  # noqa: PTH118
        return [image for path, image in self._by_path.items() if path.startswith(start)]

    def named_like_images(self, suffix: str) -> list[Path]:
        return [file for file in self.ending(suffix) if key_of(file.stem) in self._by_tail]

    def relative(self, path: Path) -> str:
        if self.root == self.home and path.is_relative_to(self.root):
            return "/".join(path.parts[len(self.root.parts) :])
        return Path(os.path.relpath(path, self.root)).as_posix()

    def folders_of(self, path: Path) -> list[str]:
        return self.relative(path).split("/")[:-1]

    def split_by_folder(self, path: Path) -> str | None:
        return split_named(self.folders_of(path))

    def find_image(self, name: str, named_in: Path, split: str | None, bases: Sequence[Path] = ()) -> Path | None:
        """The image that the file `named_in` calls `name`. If that is not where the name says, a note says so."""
        for base in (named_in.parent, *bases, self.home):
            if image := self._by_path.get(_absolute(joined(base, name))):
                return image
        stated = re.split(r"[/\\]", unicodedata.normalize("NFC", name))[:-1]
        image = self._by_ending(name, named_in, split)
        if image and (folder := "/".join(part for part in stated if part != ".")):
            is_there = unicodedata.normalize("NFC", _absolute(image.parent)).replace("\\", "/").endswith(f"/{folder}")
            if not is_there and (note := (named_in, folder, image.parent)) not in self._noted:
                self._noted.add(note)
                self.problems.note(
                    named_in, f"Its images are not in {folder}/, so those in {image.parent}/ were taken."
                )
        return image

    def pair(self, label_files: Iterable[Path]) -> dict[Path, Path]:
        """Each image's label file, by name: a.jpg has a.xml or a.jpg.xml, beside it or in a folder like its own."""
        found: dict[Path, Path | None] = {}
        for file in label_files:
            with self.problems.reading(file):
                found[file] = self._by_ending(file.stem, file, self.split_by_folder(file))
        mirrored = {
            file
            for file, image in found.items()
            if image and self.keys[image] == key_of(self.relative(file.with_suffix("")))
        }
        mirrored_folders = {file.parent for file in mirrored}
        pairs: dict[Path, Path] = {}
        for file, image in found.items():
            # Where its neighbours have images of their own, one of this name elsewhere is another picture.
            if image is None or (file.parent in mirrored_folders and file not in mirrored):
                self.problems.note(file, "There is no image of this name, so it is left out.")
            elif pairs.setdefault(image, file) != file:
                self.problems.block(
                    file, f"It labels the same image as {self.relative(pairs[image])}. Keep one of them."
                )
        return pairs

    def _by_ending(self, name: str, named_in: Path, split: str | None) -> Path | None:
        """The image whose path ends most like `name`, which may come from another machine."""
        key = key_of(f"{self.relative(named_in.parent)}/{name}")
        # A folder or a split that the set does have is no leftover from another machine, and has to fit.
        shortest = 2 if self._folder_names.intersection(key_of(name)[-2:-1]) else 1
        tails = (key[start:] for start in range(len(key) - shortest + 1))
        found = next(filter(None, map(self._by_tail.get, tails)), [])
        if split and split in self._splits and shortest == 1:
            found = [image for image in found if self._split_of[image] in (split, None)]
        for likeness in (
            lambda image: self.keys[image] == key,
            lambda image: self._split_of[image] == split,
            lambda image: sum(map(operator.eq, self.keys[image], key)),
            lambda image: name.lower().endswith(image.suffix.lower()),
        ):
            if len(found) > 1:
                best = max(map(likeness, found))
                found = [image for image in found if likeness(image) == best]
        if len(found) > 1:
            raise UserError(f"{name!r} could be {self.relative(found[0])} or {self.relative(found[1])}. Rename one.")
        return found[0] if found else None


def with_labels_folder(folder: Path) -> list[Path]:
    """The folder, and the one that has `labels` in place of its last `images`."""
    parts = list(folder.parts)
    places = [index for index, part in enumerate(parts) if part in ("images", "JPEGImages")][-1:]
    return [folder, *(Path(*parts[:index], "labels", *parts[index + 1 :]) for index in places)]


def _absolute(path: Path) -> str:
    return os.path.abspath(path)  # noqa: PTH100  which, unlike `resolve`, leaves links alone and reads no disk


def _lies_in(path: Path, folder: Path) -> bool:
    relative = Path(os.path.relpath(path, folder))
    return not any(part.startswith(".") for part in relative.parts)  # `walk` passes hidden folders over


def _is_a_run(folder: Path) -> bool:
    return any((folder / name).exists() for name in RUN_MARKERS)
