"""Seeded trials. They depend on the images' labels alone, so every model meets the same ones."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from twincaps.data.image_set import ImageSet, Indices
from twincaps.data.sources.omniglot import QUERY_DRAWER
from twincaps.errors import UsageError

TRIALS_AT_ONCE = 500


@dataclass(frozen=True)
class Trials:
    """Indices into an ImageSet. The true class comes first, so scoring must share out ties.

    The other classes and the shots are in random order: any leading part is a smaller trial.
    """

    queries: Indices  # (trials,)
    references: Indices  # (trials, ways, shots)

    def __len__(self) -> int:
        return len(self.queries)

    def first(self, count: int) -> "Trials":
        return Trials(self.queries[:count], self.references[:count])


@dataclass(frozen=True)
class EpisodeTrials:
    """Indices into an ImageSet. An episode's queries share its references, and are shuffled."""

    references: Indices  # (episodes, ways, shots)
    queries: Indices  # (episodes, queries)
    truth: Indices  # (episodes, queries), each one's place among the ways

    def __len__(self) -> int:
        return len(self.queries)

    def __getitem__(self, chosen: slice) -> "EpisodeTrials":
        return EpisodeTrials(self.references[chosen], self.queries[chosen], self.truth[chosen])


def most_ways(images: ImageSet, within: bool, shots: int = 1) -> int:
    usable = images.class_sizes > (shots if shots > 1 else 0)
    if not within:
        return int(usable.sum())
    asked = [group for group in images.group_members if (images.class_sizes[group] > shots).any()]
    return max((int(usable[group].sum()) for group in asked), default=0)


def draw_trials(
    images: ImageSet,
    *,
    within: bool,
    ways: int,
    shots: int = 1,
    count: int,
    seed: int,
    with_truth: bool = True,
) -> Trials:
    """No reference is by the query's drawer. Without the truth, every class is a wrong one."""
    groups = images.class_groups if within else np.zeros_like(images.class_groups)
    usable = images.class_sizes > (shots if shots > 1 else 0)
    rivals = ways - with_truth
    asked = usable & (images.class_sizes > shots if with_truth else True)
    asked &= np.bincount(groups, usable)[groups] > rivals
    if not asked.any():
        raise UsageError(
            f"{ways}-way trials with {shots} shots need {ways} classes, and {shots + 1} images of "
            f"the query's class. These images have {most_ways(images, within, shots)} such classes"
            f"{' in one group' * within}. Lower the ways or the shots, or add images."
        )
    table = _member_table(images)
    random = np.random.default_rng([seed, within, ways, shots])
    # Each image is the query once before any is the query twice.
    queries = np.resize(random.permutation(np.flatnonzero(asked[images.labels])), count)
    references = np.empty((count, ways, shots), dtype=np.int64)
    for start in range(0, count, TRIALS_AT_ONCE):
        chunk = queries[start : start + TRIALS_AT_ONCE]
        truth = images.labels[chunk]
        allowed = usable & (groups == groups[truth, None])
        allowed[np.arange(len(chunk)), truth] = False
        classes = _choose(allowed, rivals, random)
        candidates = table[np.column_stack([truth, classes]) if with_truth else classes]
        present = (candidates >= 0) & (candidates != chunk[:, None, None])
        other_hand = images.drawers[candidates] != images.drawers[chunk, None, None]
        # The query's own drawer is a last resort, for a class that has nobody else's images.
        places = _choose(present * (1 + other_hand), shots, random)
        references[start : start + len(chunk)] = np.take_along_axis(candidates, places, -1)
    return Trials(queries, references)


def draw_episodes(
    images: ImageSet,
    *,
    ways: int,
    shots: int,
    queries: int,
    count: int,
    seed: int,
    dirichlet: float | None = None,
) -> EpisodeTrials:
    """From the classes that have `shots` + `queries` images. No image is in an episode twice.

    With `dirichlet`, the classes share the queries unevenly, as in Veilleux et al. (2021).
    """
    table, usable = _member_table(images), images.class_sizes >= shots + queries
    random, total, parts = np.random.default_rng([seed, ways, shots]), ways * queries, []
    for start in range(0, count, TRIALS_AT_ONCE):
        size = min(TRIALS_AT_ONCE, count - start)
        members = table[_choose(np.tile(usable, (size, 1)), ways, random)]
        members = np.take_along_axis(members, _choose(members >= 0, shots + total, random), -1)
        spare = members[..., shots:]
        # Each class's queries arrive at its own rate until it runs out, and the first are taken.
        waits = np.ones(spare.shape)
        if dirichlet:
            rates = random.dirichlet([dirichlet] * ways, size)[..., None] + 1e-12
            waits = random.exponential(size=spare.shape) / rates
        arrivals = np.where(spare >= 0, waits.cumsum(-1), np.inf).reshape(size, -1)
        taken = random.permuted(arrivals.argsort(1)[:, :total], axis=1)
        asked = np.take_along_axis(spare.reshape(size, -1), taken, 1)
        parts.append((members[..., :shots], asked, taken // spare.shape[-1]))
    return EpisodeTrials(*map(np.concatenate, zip(*parts, strict=True)))


def official_trials(runs: ImageSet) -> Trials:
    """Lake's fixed runs: each query against the references of its own run."""
    is_query = runs.drawers == QUERY_DRAWER
    queries, references = np.flatnonzero(is_query), np.flatnonzero(~is_query)
    rows = []
    for query in queries:
        own_run = references[runs.groups[references] == runs.groups[query]]
        rows.append(own_run[np.argsort(runs.labels[own_run] != runs.labels[query], kind="stable")])
    return Trials(queries, np.array(rows)[:, :, None])


def _member_table(images: ImageSet) -> Indices:
    """Each class's images, padded with −1."""
    table = np.full((len(images.members), images.class_sizes.max()), -1)
    for label, members in enumerate(images.members):
        table[label, : len(members)] = members
    return table


def _choose(priority: NDArray[np.generic], count: int, random: np.random.Generator) -> Indices:
    """`count` places on the last axis, at random among those of the highest priority."""
    return np.argsort(random.random(priority.shape) - priority.astype(float), axis=-1)[..., :count]
