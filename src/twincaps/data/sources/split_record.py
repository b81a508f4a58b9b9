"""Remember a split, and lay it over a folder that may have changed since."""

import numpy as np

from twincaps.data.image_set import ImageSet, Names

# For each class, the split of each of its pictures, which is known by a digest of its pixels.
SplitRecord = dict[str, dict[str, str]]

LEFT_OUT = ""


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
