"""A frozen backbone's features on disk, so that each image goes through it once."""

import hashlib
import os
import shutil
import time
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from tqdm import tqdm

from yolov1.core.cache import cache_folder, code_digests
from yolov1.core.decoding import decode, least_side
from yolov1.core.errors import UserError
from yolov1.core.files import write_file
from yolov1.core.images import resize
from yolov1.core.structures import Array, Split
from yolov1.core.threads import in_threads
from yolov1.data.features import FeatureDataset, entry_dtype
from yolov1.data.transforms.feature_maps import FeaturePipeline
from yolov1.models.network import Network

IN_USE_SECONDS = 3600  # a running job touches its folder more often than this
BATCH_SIZES = {"cpu": 8, "cuda": 64}


class FeatureCache:
    """A folder for each backbone, input size and arithmetic, with a file for each image, named by its content.

    A file appears only once it is whole. It holds the maps that the neck reads, in float16.
    """

    def __init__(self, network: Network, max_bytes: float) -> None:
        self.network, self.max_bytes = network, max_bytes
        self.shapes = [tuple(network.backbone.shapes[level]) for level in network.used_levels]
        self.folder = Path()
        self._name_of = cache(_content_name)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_name_of": _content_name}

    def dataset(self, split: Split, pipeline: FeaturePipeline | None = None) -> FeatureDataset:
        names = [self._name_of(record.path) for record in split.records]
        return FeatureDataset(split, pipeline, self.folder, names, self.shapes)

    def fill(self, splits: Sequence[Split], device: torch.device, precision: str) -> None:
        """Compute the features that are missing. Jobs that share the cache wait for each other."""
        kind = {"bf16-mixed": torch.bfloat16, "16-mixed": torch.float16}.get(precision)
        self.folder = cache_folder() / "features" / self._key(kind)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.folder.touch()
        images = {self._name_of(record.path): record.path for split in splits for record in split.records}
        entry = entry_dtype(self.shapes)
        with FileLock(self.folder.with_suffix(".lock")):
            present = {each.name for each in os.scandir(self.folder) if each.stat().st_size == entry.itemsize}
            if not (missing := [name for name in images if name not in present]):
                return
            self._make_room(images.keys(), len(missing), entry.itemsize)
            print(f"Caching the features of {len(missing):,} images in {self.folder}", flush=True)
            backbone, size = self.network.backbone, BATCH_SIZES.get(device.type, 8)
            home = backbone.mean.device
            backbone.to(device)
            batches = [missing[start : start + size] for start in range(0, len(missing), size)]
            pixels = in_threads(lambda names: [self._read(images[name]) for name in names], batches)
            entries = zip(batches, (self._entries(inputs, device, kind) for inputs in pixels), strict=True)
            with tqdm(total=len(missing), unit="img", leave=False, disable=None) as bar:
                for count in in_threads(lambda batch: self._write(*batch), entries):  # each file waits for the disk
                    bar.update(count)
            backbone.to(home)

    def _write(self, names: list[str], entries: Array) -> int:
        for name, entry in zip(names, entries, strict=True):
            write_file(self.folder / name, entry.tobytes())
        return len(names)

    def _read(self, path: Path) -> tuple[Array, tuple[int, int]]:
        spec = self.network.spec
        image, size, _ = decode(path.read_bytes(), path, least_side(spec.input_size))
        return resize(image, spec.input_size, spec.resize), size

    @torch.no_grad()
    def _entries(
        self, inputs: list[tuple[Array, tuple[int, int]]], device: torch.device, kind: torch.dtype | None
    ) -> Array:
        entries = np.empty(len(inputs), entry_dtype(self.shapes))
        entries["size"] = [size for _, size in inputs]
        with torch.autocast(device.type, kind, enabled=kind is not None):
            maps = self.network.backbone(torch.from_numpy(np.stack([image for image, _ in inputs])).to(device))
        for index, level in enumerate(self.network.used_levels):
            if not (cells := maps[level].permute(0, 2, 3, 1).half()).isfinite().all():
                raise UserError("This backbone's features don't fit float16. Set model.cache_features=false.")
            entries[str(index)] = cells.cpu().numpy()
        return entries

    def _key(self, kind: torch.dtype | None) -> str:
        spec = self.network.spec
        settings = {key: value for key, value in sorted(spec.backbone.items()) if key != "pretrained"}
        facts = settings, code_digests(spec.backbone), spec.input_size, spec.resize, self.network.used_levels, kind
        digest = hashlib.sha256(repr(facts).encode())
        for tensor in self.network.backbone.state_dict().values():
            digest.update(tensor.cpu().numpy().tobytes())
        return digest.hexdigest()[:32]

    def _make_room(self, needed: Collection[str], missing: int, entry_bytes: int) -> None:
        """Delete the folders that were used least recently, to stay in bounds."""
        if (own_bytes := len(needed) * entry_bytes) > self.max_bytes:
            raise UserError(
                f"The features of {len(needed):,} images take {own_bytes / 1e9:.1f} GB. "
                "Raise data.feature_cache_gb, or lower model.input_size."
            )
        sizes = {
            each: sum(file.stat().st_size for file in os.scandir(each))
            for each in self.folder.parent.iterdir()
            if each.is_dir()
        }
        excess = sum(sizes.values()) + missing * entry_bytes - self.max_bytes
        for folder in sorted(sizes.keys() - {self.folder}, key=lambda each: each.stat().st_mtime):
            if excess > 0 and time.time() - folder.stat().st_mtime > IN_USE_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)
                excess -= sizes[folder]
        if excess > 0:
            raise UserError(
                f"The features in {self.folder.parent} are in use, and {excess / 1e9:.1f} GB more are needed. "
                "Raise data.feature_cache_gb, or delete that folder if no run is going."
            )


def _content_name(image: Path) -> str:
    with image.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
