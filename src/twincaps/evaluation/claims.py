"""Two protocols for what the chapter says of capsules: small changes, and unlike hands."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
import torch

from twincaps.data.cache import kept_array
from twincaps.data.image_set import ImageSet, Indices
from twincaps.evaluation.baselines import Baseline
from twincaps.evaluation.gallery import thumbnails
from twincaps.evaluation.held_out import HeldOut
from twincaps.evaluation.protocols import result
from twincaps.evaluation.scoring import Floats, ModelScorer, outcomes, score_trials
from twincaps.evaluation.trials import Trials
from twincaps.formats.metrics import QUARTERS, Row
from twincaps.images.edits import KINDS, edited_alike
from twincaps.images.preparation import Pixels, Preparation, as_pixels

SIZES = (0.1, 0.2, 0.4)
EDITS = list(product(range(len(SIZES)), range(len(KINDS))))
MOST_TRIALS = 3600  # each needs an image of its own embedded
CENTRED = Preparation(
    "ink", 64, 64, 4
)  # so that a drawing's place and size are no part of its style
EXAMPLES = 3
VERSION = 1  # of the edited drawings in the cache


@dataclass(frozen=True)
class Changes:
    """Couples of one character by two people, each drawing with and without one edit.

    A couple gives two trials, one with each query. So whatever ignores the edit gets exactly half.
    """

    couples: Indices  # (couples, 2): the reference and the query
    edited: Pixels  # (couples, 2, 1, height, width)
    sizes: Indices
    kinds: Indices

    @classmethod
    def of(cls, held_out: HeldOut) -> "Changes":
        images, settings = held_out.images, held_out.settings
        count = max(len(EDITS), min(settings.trials, MOST_TRIALS) // 2)
        drawn = held_out.draw(within=False, ways=1, count=count)
        couples = np.column_stack([drawn.references[:, 0, 0], drawn.queries])
        sizes, kinds = np.resize(EDITS, (count, 2)).T

        def each(_: object) -> Iterator[Pixels]:
            random = np.random.default_rng(settings.seed)
            for couple, size, kind in zip(couples, sizes, kinds, strict=True):
                first, second = images.pixels(couple)[:, 0] / np.float32(255)
                both = edited_alike(first, second, KINDS[kind], SIZES[size], random)
                yield as_pixels(np.array(both))[:, None]

        key = ["edits", VERSION, images.fingerprint, couples.tolist(), settings.seed]
        edited, _ = kept_array(key, (count, 2, *images.store.shape[1:]), np.uint8, each)
        return cls(couples, edited, sizes, kinds)

    def trials(self, images: int) -> Trials:
        """The edited drawings are numbered after the `images`. Each edited query comes first."""
        edited = images + np.arange(self.couples.size).reshape(-1, 2)
        queries = np.column_stack([edited[:, 1], self.couples[:, 1]])
        references = np.column_stack([edited[:, 0], self.couples[:, 0]])
        return Trials(
            queries.ravel(), np.hstack([references, references[:, ::-1]]).reshape(-1, 2, 1)
        )

    def examples(self, images: ImageSet) -> np.ndarray:
        """For each size and kind: the reference without the edit, with it, and the edited query."""
        few = slice(len(EDITS))
        plain = images.pixels(self.couples[few, :1])
        found = thumbnails(np.concatenate([plain, self.edited[few]], 1))
        return found.reshape(len(SIZES), len(KINDS), *found.shape[1:])


def small_changes(scorer: ModelScorer, images: ImageSet, changes: Changes) -> Iterator[Row]:
    edited = scorer.model.embed([changes.edited.reshape(-1, *changes.edited.shape[2:])])
    with_edited = ModelScorer(scorer.model, [torch.cat([scorer.views[0], edited])])
    right = outcomes(score_trials(with_edited, changes.trials(len(images))))
    classes, sizes, kinds = (
        x.repeat(2) for x in (images.labels[changes.couples[:, 1]], changes.sizes, changes.kinds)
    )
    groups = {f"{size:.0%}": sizes == place for place, size in enumerate(SIZES)}
    for group, own in {"": sizes >= 0, **groups}.items():
        row = result("small_changes", right[own], classes[own], 2, among=len(images.members))
        row |= {
            kind: float(right[own & (kinds == place)].mean()) for place, kind in enumerate(KINDS)
        }
        yield row | ({"group": group} if group else {})


def unlikeness(held_out: HeldOut, preparation: Preparation) -> Floats:
    """Of each `within` trial's query and true reference, by a measure that uses no model."""
    name = "pixels" if preparation.kind == "photo" else "hausdorff"
    couples = Trials(held_out.within.queries, held_out.within.references[:, :1].copy())
    scorer = Baseline(name, held_out.images, preparation, CENTRED)
    return -score_trials(scorer, couples).flatten().double().numpy()


def quarters(distances: Floats) -> list[Indices]:
    """The trials of each, the most alike first."""
    return np.array_split(np.argsort(distances, kind="stable"), len(QUARTERS))


def styles(right: Floats, held_out: HeldOut, distances: Floats) -> Iterator[Row]:
    """`right` is the outcomes of the `within` trials."""
    images, trials = held_out.images, held_out.within
    classes, ways = images.labels[trials.queries], trials.references.shape[1]
    yield result("styles", right, classes, ways, among=len(images.members))
    for group, own in zip(QUARTERS, quarters(distances), strict=True):
        yield result(
            "styles", right[own], classes[own], ways, among=len(images.members), group=group
        )


def style_examples(held_out: HeldOut, distances: Floats) -> np.ndarray:
    """For each quarter, some queries with their true references, spread evenly over it."""
    trials = held_out.within
    shares = (np.arange(EXAMPLES) + 0.5) / EXAMPLES
    chosen = np.array([own[(shares * len(own)).astype(int)] for own in quarters(distances)])
    couples = np.stack([trials.queries[chosen], trials.references[chosen, 0, 0]], -1)
    return thumbnails(held_out.images.pixels(couples))
