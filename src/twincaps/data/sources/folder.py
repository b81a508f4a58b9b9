"""A user's own images: class folders, group/class folders, ready-made splits, or a CSV."""

from collections import defaultdict
from functools import cached_property
from pathlib import Path

import numpy as np

from twincaps.data.cache import prepare_samples
from twincaps.data.image_set import ImageSet, Names, Sample
from twincaps.data.source import SPLITS, DataSource
from twincaps.data.sources import splitting
from twincaps.data.sources.manifest import SPLIT_NAMES, Entry, read_manifest
from twincaps.data.sources.splitting import LEFT_OUT, SplitRecord, changes, hold_out
from twincaps.errors import TwincapsError, UsageError
from twincaps.files import PathLike
from twincaps.images.listing import image_files
from twincaps.images.preparation import Preparation
from twincaps.progress import log, warn_of


class Folder(DataSource):
    """Splits that the folder or the CSV does not give are made by class, from `split_seed`."""

    def __init__(self, path: PathLike | None, split_seed: int = 0) -> None:
        if path is None:
            raise UsageError("data=folder needs data.path=FOLDER or data.path=FILE.csv.")
        self.path = Path(str(path)).expanduser()
        self.split_seed = split_seed
        self.kept_split: SplitRecord = {}  # an earlier run's, which then holds
        self.split_record: SplitRecord = {}
        self._loaded: dict[Preparation, tuple[ImageSet, Names]] = {}

    def samples(self, split: str) -> list[Sample]:
        """The images that were listed under `split`. Those listed under none are in `train`."""
        return [_sample(entry) for entry in self._entries if (entry.split or "train") == split]

    def file_name(self, name: str) -> str:
        root, path = self.path.parent if self.path.is_file() else self.path, Path(name)
        if path.is_relative_to(root):
            return path.relative_to(root).as_posix()
        return super().file_name(name)

    def listed(self, split: str, preparation: Preparation) -> ImageSet:
        """Every picture is prepared, since the split leaves out the unusable and the copies."""
        if preparation not in self._loaded:
            listed = [(name, sample) for name in SPLITS for sample in self.samples(name)]
            images, skipped = prepare_samples([sample for _, sample in listed], preparation)
            warn_of(f"Skipped {len(skipped):,} files that cannot be used", skipped)
            given = np.array([name for name, _ in listed], dtype=object)[images.rows]
            self._loaded[preparation] = images, self._split(images, given)
        images, splits = self._loaded[preparation]
        return images.subset(splits == split)

    def with_pixels(self, images: ImageSet, preparation: Preparation) -> ImageSet:
        return images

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
        kept = self.kept_split
        if kept and splitting.describes(kept, images):
            splits = splitting.splits_by(kept, images, splits)
            heading = f"{self.path} has changed since the run began. The run keeps its split"
            warn_of(f"{heading}, and leaves out what that cannot place", changes(kept, images))
        else:
            seen = [name for name in images.class_names if "train" in kept.get(name, {}).values()]
            warn_of(f"{self.path} is split anew, though the run trained on these classes", seen)
            missing = [split for split in SPLITS[1:] if split not in splits]
            if missing and (training := splits == "train").any():
                splits[training] = hold_out(images.subset(training), missing, self.split_seed)
        _leave_out_copies(images, splits)
        self.split_record = splitting.record_of(images, splits)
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
    warn_of(f"Skipped {len(loose):,} images that are in no class folder", loose)
    return entries


def _sample(entry: Entry) -> Sample:
    label = f"{entry.group}/{entry.label}" if entry.group else entry.label
    return Sample.of_file(entry.path, label, entry.group)


def _leave_out_copies(images: ImageSet, splits: Names) -> None:
    """A picture would be recognised from its own copy, which says nothing about the model."""
    alike = defaultdict(list)
    for index in np.argsort(splits != "train", kind="stable"):  # a trained copy is the one to keep
        alike[images.digests[index]].append(index)
    copies, clashes = [], []
    for same in (same for same in alike.values() if len(same) > 1):
        firsts: dict[str, int] = {}
        for index in same:
            if (first := firsts.setdefault(images.classes[index], index)) != index:
                splits[index] = LEFT_OUT
                copies.append(f"{images.names[index]} = {images.names[first]}")
        if len(firsts) > 1:
            clashes.append(" = ".join(sorted(images.names[list(firsts.values())[:5]])))
    warn_of(f"{len(copies):,} exact copies of a picture in the same class count once", copies)
    warn_of(f"{len(clashes):,} sets of identical images sit in different classes", clashes)
