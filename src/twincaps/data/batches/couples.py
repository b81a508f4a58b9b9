"""Samplers of couples. A step's draw depends on the seed and the step, and on nothing else."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from twincaps.data.image_set import ImageSet, Indices
from twincaps.errors import UsageError
from twincaps.keys import Limits


class Couples(ABC):
    """Draws images as (groups, classes, images). Ranks take whole groups.

    A group's couples join each image at an even place to each at an odd place.
    """

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int, int]: ...

    @property
    def references(self) -> int:
        """How many of a class's images make its prototype. The others are queries."""
        return self.shape[2] // 2

    @abstractmethod
    def draw(self, images: ImageSet, seed: int, step: int) -> Indices: ...

    def fitted(self, images: ImageSet, limits: Limits) -> "Couples":
        """This sampler, shrunk to what the images allow."""
        if len(images.members) < 2 or images.class_sizes.max() < 2:
            raise UsageError(
                "Training needs 2 classes, one of them with 2 images, but the training split has "
                f"{len(images.members)} classes and {len(images)} images. Add some."
            )
        return self


@dataclass(frozen=True)
class Dense(Couples):
    """`images` images from each of `classes` classes of one alphabet, `groups` times over."""

    groups: int = 2
    classes: int = 20
    images: int = 4

    def __post_init__(self) -> None:
        if self.groups < 1 or self.classes < 2 or self.images < 2 or self.images % 2:
            raise UsageError(
                f"Cannot draw {self}. Dense couples need at least 1 group, 2 classes, "
                "and an even number of images."
            )

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.groups, self.classes, self.images

    def fitted(self, images: ImageSet, limits: Limits) -> "Dense":
        super().fitted(images, limits)
        where = "the training split"
        most = int(images.class_sizes.max()) // 2 * 2
        return replace(
            self,
            classes=limits.fit("couples.classes", self.classes, len(images.members), where),
            images=limits.fit("couples.images", self.images, most, f"{where}'s largest class"),
        )

    def draw(self, images: ImageSet, seed: int, step: int) -> Indices:
        random = np.random.default_rng([seed, step, 0])
        chosen = np.array([self._classes(images, random) for _ in range(self.groups)])
        return _images_of(chosen, images, self.images, random)

    def _classes(self, images: ImageSet, random: np.random.Generator) -> Indices:
        """One class with a similar couple, then others of its group, then any others."""
        first = random.choice(np.flatnonzero(images.class_sizes > 1))
        order = random.random(len(images.members))
        order -= images.class_groups == images.class_groups[first]
        order[first] = -2
        return np.sort(np.argpartition(order, self.classes - 1)[: self.classes])


@dataclass(frozen=True)
class Episodes(Couples):
    """Few-shot tasks: `ways` classes from any alphabets, each with `shots` and `queries` images."""

    groups: int = 1
    ways: int = 60
    shots: int = 1
    queries: int = 5

    def __post_init__(self) -> None:
        if min(self.groups, self.shots, self.queries) < 1 or self.ways < 2:
            raise UsageError(f"Cannot draw {self}. Give at least 2 ways, and 1 of the others.")

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.groups, self.ways, self.shots + self.queries

    @property
    def references(self) -> int:
        return self.shots

    def fitted(self, images: ImageSet, limits: Limits) -> "Episodes":
        super().fitted(images, limits)
        where, most = "the training split", int(images.class_sizes.max())
        shots = limits.fit("couples.shots", self.shots, most - 1, where)
        return replace(
            self,
            ways=limits.fit("couples.ways", self.ways, len(images.members), where),
            shots=shots,
            queries=limits.fit("couples.queries", self.queries, most - shots, where),
        )

    def draw(self, images: ImageSet, seed: int, step: int) -> Indices:
        random, classes = np.random.default_rng([seed, step, 0]), len(images.members)
        chosen = [random.choice(classes, self.ways, replace=False) for _ in range(self.groups)]
        return _images_of(np.array(chosen), images, self.shots + self.queries, random)


def _images_of(
    classes: Indices, images: ImageSet, count: int, random: np.random.Generator
) -> Indices:
    """A class with too few images repeats them; `Batch.similar` leaves those couples out."""
    each = [np.resize(random.permutation(images.members[c])[:count], count) for c in classes.flat]
    return np.reshape(each, (*classes.shape, count))


@dataclass(frozen=True)
class Listed(Couples):
    """The chapter's Algorithm 1, two images to a couple, without ever building the list.

    An epoch shuffles every similar couple with `different_per_similar` times as many different
    ones, which are spread evenly over the ordered pairs of classes.
    """

    batch_size: int = 128
    different_per_similar: float = 1.0

    def __post_init__(self) -> None:
        if self.batch_size < 1 or self.different_per_similar <= 0:
            raise UsageError(f"Cannot draw {self}. Both settings must be above zero.")

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.batch_size, 1, 2

    def draw(self, images: ImageSet, seed: int, step: int) -> Indices:
        by_class, starts, similar_before = _layout(images)
        sizes, classes = images.class_sizes, len(images.members)
        similar = int(similar_before[-1])
        different = max(1, round(similar * self.different_per_similar))
        places = np.arange(step * self.batch_size, (step + 1) * self.batch_size)
        epochs, places = np.divmod(places, similar + different)
        couples = _shuffled(places, similar + different, seed, epochs)

        number = np.minimum(couples, similar - 1)
        label = np.searchsorted(similar_before, number, side="right") - 1
        number -= similar_before[label]
        second = ((1 + np.sqrt(1 + 8 * number)) // 2).astype(np.int64)
        alike = starts[label, None] + np.stack([number - second * (second - 1) // 2, second], 1)

        # The round of class pairs carries on from one epoch to the next.
        pairs = classes * (classes - 1)
        number = _shuffled((epochs * different + couples - similar) % pairs, pairs, seed, 0)
        first, offset = np.divmod(number, classes - 1)
        labels = np.stack([first, (first + 1 + offset) % classes], 1)
        unlike = starts[labels] + np.random.default_rng([seed, step, 0]).integers(sizes[labels])

        return by_class[np.where((couples < similar)[:, None], alike, unlike)][:, None]


@lru_cache(maxsize=2)
def _layout(images: ImageSet) -> tuple[Indices, Indices, Indices]:
    """The images sorted by class, where each class starts, and the similar couples before it."""
    sizes = images.class_sizes
    similar_before = np.concatenate([[0], np.cumsum(sizes * (sizes - 1) // 2)])
    return np.concatenate(images.members), np.cumsum(sizes) - sizes, similar_before


def _shuffled(places: Indices, size: int, seed: int, epochs: Indices | int) -> Indices:
    """Where a random permutation of range(size), one for each epoch, sends each place.

    A Feistel network permutes a power of four, and is applied again until it lands in range.
    """
    bits = (max(size, 16) - 1).bit_length() + 1 >> 1
    mask = (1 << bits) - 1
    keys = np.random.default_rng(seed).integers(2**63, size=(6, 1), dtype=np.uint64)
    keys = keys + np.asarray(epochs, dtype=np.uint64) * 0x9E3779B97F4A7C15
    values = places.astype(np.uint64)
    pending = np.ones(len(values), dtype=bool)
    while pending.any():
        left, right = values >> bits, values & mask
        for key in keys:
            mixed = (right + key) * 0xBF58476D1CE4E5B9
            mixed = (mixed ^ mixed >> 31) * 0x94D049BB133111EB
            left, right = right, left ^ (mixed >> 32) & mask
        values = np.where(pending, left << bits | right, values)
        pending = values >= size
    return values.astype(np.int64)
