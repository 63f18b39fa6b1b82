"""What the formats with one file for many images share."""

from collections.abc import Sequence
from pathlib import Path

from yolov1.data.formats.file_index import FileIndex, joined
from yolov1.data.formats.labels import ImageLabels, Labels


def add_table(
    labels: Labels, file: Path, entries: Sequence[tuple[str, ImageLabels, str | None]], index: FileIndex
) -> None:
    """Add a file that labels many images. Each entry is an image's name, its labels, and its split if it has one."""
    above = joined(file.parent, "..")
    index.include_images((name for name, _, _ in entries), [file.parent, index.home])
    if index.named and not index.images:  # the file lies in a folder of its own
        index.include([above])
        index.problems.note(file, f"There are no images beside it, so they were looked for in {above}/.")
    files_split = index.split_by_folder(file)
    for name, own, split in entries:
        split = split or files_split
        if (image := index.find_image(name, file, split)) is None:
            index.problems.note(file, f"There is no image {name!r}, so its labels are left out.")
            continue
        if (first := labels.images.setdefault(image, own)).objects != own.objects:
            index.problems.block(file, f"{name!r} has other labels in {index.relative(first.file)}. Keep one.")
        labels.splits.setdefault(split or index.split_by_folder(image) or "", []).append(image)
