"""The files of a data set, and which image a label file or a name stands for."""

import operator
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from yolov1.core.errors import UserError
from yolov1.core.files import walk
from yolov1.core.images import IMAGE_SUFFIXES
from yolov1.data.formats.labels import Problems

# Folders that only say what kind of file is inside: images/train/a.jpg and labels/train/a.txt are one thing.
KIND_FOLDERS = {"images", "img", "imgs", "jpegimages", "labels", "annotations", "imagesets", "main", "", ".", ".."}
FILLER = r"(?:images?|imgs?|labels?|annotations?|data|dataset|set|split)"
SPLIT_WORD = re.compile(rf"(?:{FILLER}[ _-])?(train[_-]?val|train|val|test)(?:ing|id|idation)?\d*(?:[ _-]?{FILLER})?")
RUN_MARKERS = ("augmented_batch.jpg", "args.yaml")  # our runs and Ultralytics' hold pictures that are not data

Key = tuple[str, ...]


def split_named(words: Iterable[str]) -> str | None:
    """The split that the last fitting one of these names, such as val for `valid`, `val2017` or `val_images`."""
    matches = [found[1] for word in words if (found := SPLIT_WORD.fullmatch(word.lower()))]
    return re.sub("[_-]", "", matches[-1]) if matches else None


def key_of(name: str) -> Key:
    """What is left of a path, from any system, without kinds of folder and an image's suffix."""
    *folders, last = re.split(r"[/\\]", unicodedata.normalize("NFC", name))  # macOS writes accents apart
    stem = last.rpartition(".")[0] if last.lower().endswith(IMAGE_SUFFIXES) else last
    return (*(folder for folder in folders if folder.lower() not in KIND_FOLDERS), stem)


class FileIndex:
    def __init__(self, path: Path) -> None:
        """`path` is the set's folder, or the file in it that describes the set."""
        self.named = path if path.is_file() else None
        root = path.parent if self.named else path
        self.root = root.parent if self.named and root.name.lower() == "annotations" else root
        self.files = list(walk(self.root, skip=lambda folder: any((folder / name).exists() for name in RUN_MARKERS)))
        self.images = self.ending(*IMAGE_SUFFIXES)
        self.keys = {image: key_of(self.relative(image)) for image in self.images}
        self._folder_names = {name for key in self.keys.values() for name in key[-2:-1]}
        self._split_of = {image: self.split_by_folder(image) for image in self.images}
        self._splits = set(self._split_of.values())
        self._by_tail: dict[Key, list[Path]] = defaultdict(list)
        for image, key in self.keys.items():
            for start in range(len(key)):
                self._by_tail[key[start:]].append(image)

    def ending(self, *suffixes: str) -> list[Path]:
        return [file for file in self.files if file.name.lower().endswith(suffixes)]

    def has_labels_ending(self, suffix: str) -> bool:
        return any(key_of(file.stem) in self._by_tail for file in self.ending(suffix))

    def relative(self, path: Path) -> str:
        return "/".join(path.parts[len(self.root.parts) :])

    def split_by_folder(self, path: Path) -> str | None:
        return split_named(path.parts[len(self.root.parts) : -1])

    def find_image(self, name: str, named_in: Path, split: str | None = None) -> Path | None:
        """The image whose path ends most like `name`, which may come from another machine."""
        key = key_of(f"{self.relative(named_in.parent)}/{name}")
        # A folder or a split that the set does have is no leftover from another machine, and has to fit.
        shortest = 2 if self._folder_names.intersection(key_of(name)[-2:-1]) else 1
        tails = (key[start:] for start in range(len(key) - shortest + 1))
        found = next(filter(None, map(self._by_tail.get, tails)), [])
        if split and split in self._splits and shortest == 1:
            found = [image for image in found if self._split_of[image] in (split, None)]
        for likeness in (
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

    def pair(self, label_files: Iterable[Path], problems: Problems) -> dict[Path, Path]:
        """Each image's label file, by name: a.jpg has a.xml or a.jpg.xml, beside it or in a folder like its own."""
        found: dict[Path, Path | None] = {}
        for file in label_files:
            with problems.reading(file):
                found[file] = self.find_image(file.stem, file, self.split_by_folder(file))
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
                problems.note(file, "There is no image of this name, so it is left out.")
            elif pairs.setdefault(image, file) != file:
                problems.block(file, f"It labels the same image as {self.relative(pairs[image])}. Keep one of them.")
        return pairs
