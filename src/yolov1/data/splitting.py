"""Which images a set's files give for training, validation and test."""

from collections import Counter, defaultdict
from pathlib import Path

from yolov1.data.formats.file_index import FileIndex, split_named
from yolov1.data.formats.labels import Labels, Problems
from yolov1.data.formats.yolo_config import read_list


def find_splits(labels: Labels, index: FileIndex) -> dict[str, list[Path]]:
    """Train, val and test, as far as the files give them. No image is in two."""
    problems = index.problems
    own = {name: images for name, images in labels.splits.items() if name} and labels.splits
    stated = own or _from_lists(labels, index) or labels.splits or _from_folders(labels, index)
    members = {name: dict.fromkeys(stated.get(name, ())) for name in ("train", "val", "test")}
    # What no split claims is the rest of trainval, or else is for training.
    pool = stated.get("trainval") or stated.get("") or sorted(labels.images)
    rest = dict.fromkeys(image for image in pool if not any(image in images for images in members.values()))
    if not members["train"]:
        members["train"] = rest
    elif "" in stated and not (members["val"] or members["test"]):  # `train` is just one folder among others
        for folder, count in Counter(image.parent for image in rest).items():
            problems.note(folder, f"{count:,} of its images are in no split, and join training. Are they for `val`?")
        members["train"] |= rest
    elif "trainval" in stated and not members["val"]:
        members["val"] = rest
    for scored in ("test", "val"):
        if members["train"] and members["train"].keys() <= members[scored].keys():
            problems.note(index.home, f"The {scored} split holds all the training images, so it is not used.")
            members[scored] = {}
    for scored, other in (("test", "val"), ("test", "train"), ("val", "train")):
        if shared := members[scored].keys() & members[other].keys():
            problems.note(index.home, f"{len(shared):,} {scored} images are in {other} too, and are taken out of it.")
            members[other] = {image: None for image in members[other] if image not in shared}

    placed = {image for images in members.values() for image in images}
    for folder, count in Counter(image.parent for image in index.images if image not in placed).items():
        problems.note(folder, f"{count:,} of its images have no labels or no split, and are left out.")
    splits = {name: list(images) for name, images in members.items() if images}
    return {name: images for name, images in splits.items() if _is_labelled(name, images, labels, problems)}


def _from_lists(labels: Labels, index: FileIndex) -> dict[str, list[Path]]:
    label_files = {own.file for own in labels.images.values()}
    lists = {
        file: name for file in index.ending(".txt") if file not in label_files and (name := split_named([file.stem]))
    }
    splits: dict[str, list[Path]] = defaultdict(list)
    # The devkit has lists for its other tasks beside Main.
    for file in [file for file in lists if file.parent.name == "Main"] or lists:
        if images := read_list(file, lists[file], index):
            splits[lists[file]] += images
    return splits


def _from_folders(labels: Labels, index: FileIndex) -> dict[str, list[Path]]:
    labelled_folders = {image.parent for image in labels.images}
    splits: dict[str, list[Path]] = defaultdict(list)
    classes = {found.name.lower() for own in labels.images.values() for found in own.objects}
    folders = {image.parent: index.folders_of(image) for image in index.images}
    has_train = any(split_named([name]) == "train" for names in folders.values() for name in names)
    for image in index.images:
        # A folder that is named after a class is no split: val/train holds trains.
        names = folders[image.parent]
        split = split_named(name for name in names if name.lower() not in classes) or (
            split_named(names[::-1]) if has_train else None
        )
        if split or image.parent in labelled_folders:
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
