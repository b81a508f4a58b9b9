"""Share a user's images out among the splits, and keep to that when the folder changes."""

import numpy as np

from twincaps.data.image_set import ImageSet, Names
from twincaps.errors import UsageError

HELD_OUT_SHARE = 0.15
MIN_HELD_OUT_CLASSES = 3
MIN_GROUPS = 6


# For each class, the split of each of its pictures, which is known by a digest of its pixels.
SplitRecord = dict[str, dict[str, str]]

LEFT_OUT = ""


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
