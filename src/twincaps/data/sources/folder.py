"""A user's own images: class folders, group/class folders, ready-made splits, or a CSV."""

import hashlib
from collections import defaultdict
from functools import cached_property
from pathlib import Path

import numpy as np

from twincaps.data.cache import prepare_samples
from twincaps.data.image_set import ImageSet, Names
from twincaps.data.sample import Sample
from twincaps.data.source import SPLITS, DataSource
from twincaps.data.sources.manifest import SPLIT_NAMES, Entry, read_manifest
from twincaps.data.sources.splitting import hold_out
from twincaps.errors import TwincapsError, UsageError
from twincaps.files import PathLike
from twincaps.images.listing import image_files
from twincaps.images.preparation import Preparation
from twincaps.progress import log

MAX_LISTED = 20


class Folder(DataSource):
    """Splits that the folder or the CSV does not give are made by class, from `split_seed`."""

    def __init__(self, path: PathLike | None, split_seed: int = 0) -> None:
        if path is None:
            raise UsageError("data=folder needs data.path=FOLDER or data.path=FILE.csv.")
        self.path = Path(str(path)).expanduser()
        self.split_seed = split_seed
        self._loaded: dict[Preparation, tuple[ImageSet, Names]] = {}

    def samples(self, split: str) -> list[Sample]:
        """The images that were listed under `split`. Those listed under none are in `train`."""
        return [_sample(entry) for entry in self._entries if (entry.split or "train") == split]

    def load(self, split: str, preparation: Preparation) -> ImageSet:
        if preparation not in self._loaded:
            listed = [(name, sample) for name in SPLITS for sample in self.samples(name)]
            images, skipped = prepare_samples([sample for _, sample in listed], preparation)
            _tell(f"Skipped {len(skipped):,} files that cannot be used", skipped)
            given = np.array([name for name, _ in listed], dtype=object)[images.rows]
            self._loaded[preparation] = images, self._split(images, given)
        images, splits = self._loaded[preparation]
        return images.subset(splits == split)

    @cached_property
    def _entries(self) -> list[Entry]:
        listed = read_manifest(self.path) if self.path.is_file() else _walk(self.path)
        entries: dict[Path, Entry] = {}
        for entry in sorted(listed):
            if entries.setdefault(entry.path, entry) != entry:
                raise TwincapsError(
                    f"{self.path} lists {entry.path} under two labels or splits. Keep one row."
                )
        return list(entries.values())

    def _split(self, images: ImageSet, splits: Names) -> Names:
        if not len(images):
            raise TwincapsError(
                f"{self.path} has no usable images in class folders. "
                "Lay it out as class/image.png or group/class/image.png."
            )
        log.info(
            "Found %s images in %s classes (%s with a single image) in %s.",
            *(f"{n:,}" for n in (len(images), len(images.members), sum(images.class_sizes == 1))),
            self.path,
        )
        missing = [split for split in SPLITS[1:] if split not in splits]
        if missing and (training := splits == "train").any():
            splits[training] = hold_out(images.subset(training), missing, self.split_seed)
        twins = _identical(images, splits)
        _tell(f"{len(twins):,} sets of identical images sit in different classes or splits", twins)
        return splits


def _walk(folder: Path) -> list[Entry]:
    found = [(path, path.relative_to(folder).parts[:-1]) for path in image_files(folder)]
    tops = {parents[0] for _, parents in found if parents}
    ready_made = all(top.lower() in SPLIT_NAMES for top in tops)
    entries, loose = [], []
    for path, parents in found:
        split = SPLIT_NAMES[parents[0].lower()] if ready_made and parents else ""
        if below := parents[ready_made:]:
            entries.append(Entry(path, below[-1], "/".join(below[:-1]), split))
        else:
            loose.append(str(path))
    _tell(f"Skipped {len(loose):,} images that are in no class folder", loose)
    return entries


def _sample(entry: Entry) -> Sample:
    label = f"{entry.group}/{entry.label}" if entry.group else entry.label
    return Sample.of_file(entry.path, label, entry.group)


def _identical(images: ImageSet, splits: Names) -> list[str]:
    copies = defaultdict(list)
    for index, row in enumerate(images.rows):
        copies[hashlib.sha256(images.store[row].tobytes()).digest()].append(index)
    return [
        " = ".join(images.names[same[:5]])
        for same in copies.values()
        if len(same) > 1 and len({(images.classes[i], splits[i]) for i in same}) > 1
    ]


def _tell(heading: str, lines: list[str]) -> None:
    if lines:
        more = [f"and {len(lines) - MAX_LISTED:,} more"] if len(lines) > MAX_LISTED else []
        log.warning("\n  ".join([f"{heading}:", *lines[:MAX_LISTED], *more]))
