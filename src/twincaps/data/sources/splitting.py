"""Share a user's images out among training, validation and test."""

import numpy as np

from twincaps.data.image_set import ImageSet, Names
from twincaps.errors import UsageError

HELD_OUT_SHARE = 0.15
MIN_HELD_OUT_CLASSES = 3
MIN_GROUPS = 6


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
