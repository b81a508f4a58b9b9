"""Labelled images: one that has not been read yet, and a prepared set of them."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from twincaps.images.decoding import ImageInput
from twincaps.images.listing import file_stamp
from twincaps.images.preparation import Pixels

Indices = NDArray[np.int64]
Names = NDArray[np.object_]


@dataclass(frozen=True, slots=True)
class Sample:
    """One labelled image, not yet decoded.

    `stamp` is any text that changes when the image does: with `name`, it keys the cache.
    `label` is unique across groups. Images by one `drawer` never meet in a trial.
    """

    name: str
    label: str
    read: Callable[[], ImageInput]
    stamp: str
    group: str = ""
    drawer: int | None = None

    @classmethod
    def of_file(cls, path: Path, label: str, group: str = "") -> "Sample":
        name = str(path)
        return cls(name, label, partial(str, name), file_stamp(path), group)


@dataclass(frozen=True, eq=False)
class ImageSet:
    """Rows of one uint8 array, often memory-mapped. Subsets share the array.

    Every other field has one entry for each image. Class names are unique across groups.
    """

    store: Pixels
    rows: Indices
    samples: NDArray[np.object_]
    classes: Names
    groups: Names
    drawers: Indices

    def __len__(self) -> int:
        return len(self.rows)

    def pixels(self, indices: Indices | slice = slice(None)) -> Pixels:
        return np.asarray(self.store[self.rows[indices]])

    def chunks(self, size: int) -> Iterator[Pixels]:
        for start in range(0, len(self), size):
            yield self.pixels(slice(start, start + size))

    def subset(self, chosen: Indices | NDArray[np.bool_]) -> "ImageSet":
        columns = ("rows", "samples", "classes", "groups", "drawers")
        return replace(self, **{name: getattr(self, name)[chosen] for name in columns})

    def sample(self, max_classes: int, images_per_class: int, seed: int) -> "ImageSet":
        """A fixed sample. It keeps groups whole, so that `within` trials stay possible."""
        random = np.random.default_rng(seed)
        groups = [self.group_members[i] for i in random.permutation(len(self.group_members))]
        labels = np.concatenate([random.permutation(group) for group in groups])[:max_classes]
        kept = [random.permutation(self.members[label])[:images_per_class] for label in labels]
        return self.subset(np.sort(np.concatenate(kept)))

    @cached_property
    def names(self) -> Names:
        return np.array([sample.name for sample in self.samples], dtype=object)

    @cached_property
    def labels(self) -> Indices:
        """Each image's class as a number, in the order of `class_names`."""
        return np.unique(self.classes, return_inverse=True)[1]

    @cached_property
    def members(self) -> list[Indices]:
        """The images of each class."""
        return _positions(self.labels)

    @cached_property
    def class_names(self) -> list[str]:
        return [self.classes[images[0]] for images in self.members]

    @cached_property
    def class_sizes(self) -> Indices:
        return np.bincount(self.labels)

    @cached_property
    def class_groups(self) -> Indices:
        """Each class's group as a number."""
        firsts = [images[0] for images in self.members]
        return np.unique(self.groups[firsts], return_inverse=True)[1]

    @cached_property
    def group_members(self) -> list[Indices]:
        """The classes of each group."""
        return _positions(self.class_groups)

    @cached_property
    def digests(self) -> list[str]:
        """Equal for images with the same pixels."""
        return [hashlib.sha256(self.store[row].tobytes()).hexdigest()[:16] for row in self.rows]

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(self.labels.tobytes())
        for chunk in self.chunks(1024):
            digest.update(chunk.tobytes())
        return digest.hexdigest()[:16]


def _positions(numbers: Indices) -> list[Indices]:
    """Where 0 stands, where 1 stands, and so on."""
    if not len(numbers):
        return []
    return np.split(np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers))[:-1])
