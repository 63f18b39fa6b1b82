"""Which images are for training, validation and test."""

import zlib
from collections import Counter, defaultdict
from pathlib import Path

from yolov1.core.files import read_lines
from yolov1.data.formats.file_index import FileIndex, split_named
from yolov1.data.formats.labels import Labels, Problems, refuse_if_huge

VALIDATE_ON_ONE_IN = 5


def hash_bucket(name: str, buckets: int) -> int:
    """By the name alone, so it is the same for every seed and machine, and as other images come and go."""
    return zlib.crc32(name.encode(errors="surrogateescape")) % buckets


def read_list(file: Path, split: str, index: FileIndex, problems: Problems) -> list[Path]:
    """A file with an image's id or path on each line."""
    images = []
    with problems.reading(file):
        refuse_if_huge(file, 200)
        for name in read_lines(file):
            if image := index.find_image(name, file, split):
                images.append(image)
            else:
                problems.note(file, f"There is no image {name!r}, so it is left out.")
    return images


def find_splits(labels: Labels, index: FileIndex, problems: Problems) -> dict[str, list[Path]]:
    """Train, val and test, as far as the files give them. No image is in two."""
    own = {name: images for name, images in labels.splits.items() if name}
    stated = own or _from_lists(labels, index, problems) or labels.splits or _from_folders(labels, index)
    members = {name: dict.fromkeys(stated.get(name, ())) for name in ("train", "val", "test")}
    # What no split claims is the rest of trainval, or else is for training.
    pool = stated.get("trainval") or stated.get("") or sorted(labels.images)
    rest = dict.fromkeys(image for image in pool if not any(image in images for images in members.values()))
    if not members["train"]:
        members["train"] = rest
    elif "trainval" in stated and not members["val"]:
        members["val"] = rest
    for scored in ("test", "val"):
        if members["train"] and members["train"].keys() <= members[scored].keys():
            problems.note(index.root, f"The {scored} split holds all the training images, so it is not used.")
            members[scored] = {}
    for scored, other in (("test", "val"), ("test", "train"), ("val", "train")):
        if shared := members[scored].keys() & members[other].keys():
            problems.note(index.root, f"{len(shared):,} {scored} images are in {other} too, and are taken out of it.")
            members[other] = {image: None for image in members[other] if image not in shared}

    placed = {image for images in members.values() for image in images}
    for folder, count in Counter(image.parent for image in index.images if image not in placed).items():
        problems.note(folder, f"{count:,} of its images have no labels or no split, and are left out.")
    splits = {name: list(images) for name, images in members.items() if images}
    return {name: images for name, images in splits.items() if _is_labelled(name, images, labels, problems)}


def hold_out(images: list[Path], index: FileIndex) -> tuple[list[Path], list[Path]]:
    """Training and validation images, at least one of each."""
    # Roboflow's augmented copies of a picture differ only after ".rf.", and must stay together.
    lots = [hash_bucket(index.keys[image][-1].partition(".rf.")[0], VALIDATE_ON_ONE_IN) for image in images]
    lowest = min(lots)
    held = [own == lowest for own in lots] if len(set(lots)) > 1 else [place == 0 for place in range(len(images))]
    return (
        [image for image, is_held in zip(images, held, strict=True) if not is_held],
        [image for image, is_held in zip(images, held, strict=True) if is_held],
    )


def _from_lists(labels: Labels, index: FileIndex, problems: Problems) -> dict[str, list[Path]]:
    label_files = {own.file for own in labels.images.values()}
    lists = {
        file: name for file in index.ending(".txt") if file not in label_files and (name := split_named([file.stem]))
    }
    splits: dict[str, list[Path]] = defaultdict(list)
    # The devkit has lists for its other tasks beside Main.
    for file in [file for file in lists if file.parent.name == "Main"] or lists:
        if images := read_list(file, lists[file], index, problems):
            splits[lists[file]] += images
    return splits


def _from_folders(labels: Labels, index: FileIndex) -> dict[str, list[Path]]:
    labelled_folders = {image.parent for image in labels.images}
    splits: dict[str, list[Path]] = defaultdict(list)
    for image in index.images:
        if (split := index.split_by_folder(image)) or image.parent in labelled_folders:
            splits[split or ""].append(image)
    return {name: images for name, images in splits.items() if not labels.images.keys().isdisjoint(images)}


def _is_labelled(split: str, images: list[Path], labels: Labels, problems: Problems) -> bool:
    """A few images with no label file show no objects. Many are more likely to be waiting for their labels."""
    bare = [image for image in images if image not in labels.images]
    if len(bare) == len(images) and split != "train":
        problems.note(bare[0].parent, f"The {split} split has no labels, so it is not used.")
        return False
    if 2 * len(bare) > len(images):
        problems.block(
            bare[0],
            f"This and {len(bare) - 1:,} more of the {len(images):,} {split} images have no label file. "
            "Move them away, or add files with no objects if they show none.",
        )
    else:
        for image in bare:
            problems.note(image, "It has no label file, so it counts as showing no objects.")
    return True
