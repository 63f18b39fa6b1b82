"""The automatic validation split: a fifth of the images, with copies and the frames of a clip on one side."""

import itertools
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from yolov1.core.structures import Array
from yolov1.data.copies import Checked, find_copies, halved
from yolov1.data.formats.file_index import key_of

VALIDATE_ON_ONE_IN = 5
FAIR_FRACTIONS = (0.08, 0.4)  # of the images, for validation
MIN_CORRELATION = 0.85  # between the thumbnails of neighbouring frames
VIDEO_WORD = re.compile(r"frame|clip|video|seq|(?<![a-z])(vid|mp4|mov|avi|mkv|webm)(?![a-z])", re.IGNORECASE)
LAST_NUMBER = re.compile(r"(.*?)(\d{0,18})(\D*)", re.DOTALL)
# Label Studio puts a hash before each name. What follows a frame's number may be its time.
FRAME_NUMBER = re.compile(r"(?:[0-9a-f]{8}-)?(.*frame[_ -]?)(\d{1,18})()", re.DOTALL | re.IGNORECASE)

Group = list[int]


def hash_bucket(name: str, buckets: int) -> int:
    """A number by the name alone, so it is the same for every seed and machine, and as other images come and go."""
    return zlib.crc32(name.encode(errors="surrogateescape")) % buckets


def hold_out(images: Sequence[Checked]) -> set[int]:
    """The indices of the validation images: at least one, and not all."""
    # Roboflow's augmented copies of a picture differ only after ".rf.".
    names = [key_of(each.record.path.name)[-1].partition(".rf.")[0] for each in images]
    from_roboflow = [index for index, each in enumerate(images) if ".rf." in each.record.path.name]
    namesakes = _links(_grouped(from_roboflow, names.__getitem__))
    copies = [*namesakes, *find_copies(images, images)]
    series = _series(images, names)
    groups = _components(len(images), [*copies, *_neighbouring_frames(images, series), *_alike_in_time(images, names)])
    # Where one numbering runs through all the images, a cut may be just a jump within one clip.
    largest = len(images) * (FAIR_FRACTIONS[1] if len(series) == 1 else 0.5)

    images_of_class = Counter(label for each in images for label in set(each.record.labels.tolist()))

    def can_be_spared(group: Group) -> bool:
        own = Counter(label for index in group for label in set(images[index].record.labels.tolist()))
        has_most_of_a_class = any(count > max(1, images_of_class[label] / 2) for label, count in own.items())
        return len(group) == 1 or not (has_most_of_a_class or len(group) > largest)

    spare = [group for group in groups if can_be_spared(group)]
    held = _chosen(spare, names, sum(map(len, spare)))
    if len(held) < FAIR_FRACTIONS[0] * len(images):  # most of the set is one clip, or one for each class
        order = {index: position for position, index in enumerate(itertools.chain.from_iterable(series))}
        originals = {
            index: group[0] for group in _components(len(images), copies) for index in group if len(group) <= 10
        }
        for group in (each for each in groups if not can_be_spared(each) and len(each) >= VALIDATE_ON_ONE_IN):
            stretches = _stretches(sorted(group, key=order.__getitem__))
            held |= {index for index in group if originals.get(index, index) in stretches}
    return held if 0 < len(held) < len(images) else {0}


def _chosen(groups: list[Group], names: list[str], total: int) -> set[int]:
    """The groups whose first name falls in one hash bucket, or if those are far from a fifth, enough in hash order."""
    hashes = [
        (hash_bucket(name := min(names[index] for index in group), VALIDATE_ON_ONE_IN), hash_bucket(name, 2**32))
        for group in groups
    ]
    held = {index for group, own in zip(groups, hashes, strict=True) if own[0] == 0 for index in group}
    if not FAIR_FRACTIONS[0] * total <= len(held) <= FAIR_FRACTIONS[1] * total:
        held = set()
        for _, group in sorted(zip(hashes, groups, strict=True)):
            if not held or len(held) + len(group) / 2 <= total / VALIDATE_ON_ONE_IN:
                held.update(group)
    return held


def _stretches(frames: Group) -> set[int]:
    """A fifth of a clip's frames, in one stretch or two."""
    parts = np.array_split(frames, VALIDATE_ON_ONE_IN * (1 + (len(frames) >= 100)))
    return set(np.concatenate(parts[VALIDATE_ON_ONE_IN - 1 :: VALIDATE_ON_ONE_IN]).tolist())


def _series(images: Sequence[Checked], names: list[str]) -> list[Group]:
    """The images of a folder whose names differ only in their frame's or last number, in the order of that."""
    parts = [FRAME_NUMBER.match(name) or LAST_NUMBER.fullmatch(name) or ("", name, "", "") for name in names]
    groups = _grouped(
        range(len(images)), lambda index: (images[index].record.path.parent, parts[index][1], parts[index][3])
    )
    return [sorted(group, key=lambda index: int(parts[index][2] or 0)) for group in groups]


def _neighbouring_frames(images: Sequence[Checked], series: list[Group]) -> Iterator[tuple[int, int]]:
    """All of a series if its name or most of its pictures say that it is a clip, and else the pairs that look alike."""
    for group in (each for each in series if len(each) > 1):
        is_alike = _is_like_the_next([images[index] for index in group])
        path: Path = images[group[0]].record.path
        # Where one numbering runs through all the clips, only the pictures show where each ends.
        is_one_clip = len(group) <= len(images) / 2 or not is_alike.any()
        is_clip = is_one_clip and (is_alike.mean() > 0.5 or VIDEO_WORD.search(f"{path.parent.name}/{path.stem}"))
        yield from (pair for pair, alike in zip(itertools.pairwise(group), is_alike, strict=True) if is_clip or alike)


def _alike_in_time(images: Sequence[Checked], names: list[str]) -> Iterator[tuple[int, int]]:
    """The neighbours that look alike among names that differ in several numbers, as times of day do."""
    parts = [re.split(r"(\d{1,18})", name) for name in names]
    for group in _grouped(range(len(images)), lambda index: (images[index].record.path.parent, *parts[index][::2])):
        if len(group) > 1 and len(parts[group[0]]) > 3:
            group.sort(key=lambda index: list(map(int, parts[index][1::2])))
            is_alike = _is_like_the_next([images[index] for index in group])
            yield from itertools.compress(itertools.pairwise(group), is_alike)


def _is_like_the_next(images: Sequence[Checked]) -> Array:
    pixels = halved(images)
    pixels -= pixels.mean(axis=1, keepdims=True)
    pixels /= np.linalg.norm(pixels, axis=1, keepdims=True).clip(min=1e-6)
    return np.einsum("ij,ij->i", pixels[:-1], pixels[1:]) > MIN_CORRELATION


def _grouped(indices: Iterable[int], key: Callable[[int], Hashable]) -> list[Group]:
    groups = defaultdict(list)
    for index in indices:
        groups[key(index)].append(index)
    return list(groups.values())


def _links(groups: list[Group]) -> list[tuple[int, int]]:
    return [pair for group in groups for pair in itertools.pairwise(group)]


def _components(count: int, links: Iterable[tuple[int, int]]) -> list[Group]:
    parents = list(range(count))

    def root(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    for first, second in links:
        parents[root(first)] = root(second)
    return _grouped(range(count), root)
