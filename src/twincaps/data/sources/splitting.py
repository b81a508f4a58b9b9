"""Share a user's images out among the splits, and keep to that when the folder changes."""

from collections import defaultdict

import numpy as np

from twincaps.data.cache import prepare_samples
from twincaps.data.image_set import ImageSet, Names
from twincaps.data.source import SPLITS, DataSource
from twincaps.errors import TwincapsError, UsageError
from twincaps.images.preparation import Preparation
from twincaps.progress import log, warn_of

HELD_OUT_SHARE = 0.15
MIN_HELD_OUT_CLASSES = 3
MIN_GROUPS = 6


# For each class, the split of each of its pictures, which is known by a digest of its pixels.
SplitRecord = dict[str, dict[str, str]]

LEFT_OUT = ""


class SplitSource(DataSource):
    """A user's own images, whose missing splits are made here. `split="test"` tests them all."""

    layout_hint = ""

    def __init__(self, place: str, split_seed: int, split: str | None) -> None:
        if split not in (None, "test"):
            raise UsageError(f"data.split is {split}. Use test, to score every class, or null.")
        self.place, self.split_seed, self.split = place, split_seed, split
        self.kept_split: SplitRecord = {}  # an earlier run's, which then holds
        self.split_record: SplitRecord = {}
        self._loaded: dict[Preparation, tuple[ImageSet, Names]] = {}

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

    def _split(self, images: ImageSet, splits: Names) -> Names:
        if not len(images):
            raise TwincapsError(f"{self.place} has no usable images{self.layout_hint}.")
        log.info(
            "Found %s images in %s classes (%s with a single image) in %s.",
            *(f"{n:,}" for n in (len(images), len(images.members), sum(images.class_sizes == 1))),
            self.place,
        )
        kept = self.kept_split
        if self.split or set(splits) == {"test"}:
            splits[:] = "test"
        elif kept and describes(kept, images):
            splits = splits_by(kept, images, splits)
            heading = f"{self.place} has changed since the run began. The run keeps its split"
            warn_of(f"{heading}, and leaves out what that cannot place", changes(kept, images))
        else:
            seen = [name for name in images.class_names if "train" in kept.get(name, {}).values()]
            warn_of(f"{self.place} is split anew, though the run trained on these classes", seen)
            missing = [split for split in SPLITS[1:] if split not in splits]
            if missing and (training := splits == "train").any():
                splits[training] = hold_out(images.subset(training), missing, self.split_seed)
        _leave_out_copies(images, splits)
        self.split_record = record_of(images, splits)
        return splits


def hold_out(images: ImageSet, wanted: list[str], seed: int) -> Names:
    """Each image's split: `train`, or one of `wanted`.

    Whole groups are held out if there are enough, else whole classes, else images.
    """
    random = np.random.default_rng(seed)
    splits = np.full(len(images), "train", dtype=object)
    # Only a class with a second image can give a trial.
    usable = images.class_sizes > 1
    groups = [g for g in images.group_members if usable[g].sum() >= MIN_HELD_OUT_CLASSES]
    if len(groups) >= MIN_GROUPS:
        units, least = [np.concatenate([images.members[c] for c in g]) for g in groups], 1
    elif usable.sum() >= (len(wanted) + 1) * MIN_HELD_OUT_CLASSES + 1:
        units, least = [images.members[c] for c in np.flatnonzero(usable)], MIN_HELD_OUT_CLASSES
    else:
        return _hold_out_images(images, wanted, random)
    count = max(least, round(HELD_OUT_SHARE * len(units)))
    order = random.permutation(len(units))
    for place, split in enumerate(wanted):
        for unit in order[place * count : (place + 1) * count]:
            splits[units[unit]] = split
    return splits


def _hold_out_images(images: ImageSet, wanted: list[str], random: np.random.Generator) -> Names:
    splits = np.full(len(images), "train", dtype=object)
    for members in images.members:
        count = max(2, round(HELD_OUT_SHARE * len(members)))
        order = random.permutation(members)
        for place, split in enumerate(wanted):
            if (place + 1) * count + 2 <= len(members):
                splits[order[place * count : (place + 1) * count]] = split
    if wanted and len(set(images.labels[splits == wanted[0]])) < 2:
        raise UsageError(
            f"{len(images.members)} classes with {len(images)} images are too few to hold any "
            "out. Training needs 10 classes with 2 images each, or 2 classes with 4. "
            "`twincaps predict` needs no training, and works from one picture of each class."
        )
    return splits


def record_of(images: ImageSet, splits: Names) -> SplitRecord:
    record: SplitRecord = {}
    for name, digest, split in zip(images.classes, images.digests, splits, strict=True):
        if split != LEFT_OUT:
            record.setdefault(name, {})[digest] = split
    return record


def describes(record: SplitRecord, images: ImageSet) -> bool:
    """Whether these are still mostly the same classes, and not another data set."""
    return 2 * len(record.keys() & set(images.class_names)) >= len(record)


def splits_by(record: SplitRecord, images: ImageSet, listed: Names) -> Names:
    """A new picture follows its class. What the record cannot place needs a held-out listing."""
    whole = {name: next(iter(s)) for name, own in record.items() if len(s := {*own.values()}) == 1}
    splits = [
        record.get(name, {}).get(digest) or whole.get(name) or split.replace("train", LEFT_OUT)
        for name, digest, split in zip(images.classes, images.digests, listed, strict=True)
    ]
    return np.array(splits, dtype=object)


def changes(record: SplitRecord, images: ImageSet) -> list[str]:
    now = record_of(images, np.full(len(images), "any", dtype=object))
    return [
        *(f"{name} is gone" for name in record if name not in now),
        *(f"{name} is new" for name in now if name not in record),
        *(f"{n} has other pictures" for n in now if n in record and {*now[n]} != {*record[n]}),
    ]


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
