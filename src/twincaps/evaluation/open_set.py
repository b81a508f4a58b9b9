"""Fit the thresholds that turn unknown symbols away, and count what they let through."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor

from twincaps.data.image_set import ImageSet, Indices
from twincaps.evaluation.scoring import Floats
from twincaps.evaluation.trials import Trials, draw_trials
from twincaps.models.acceptance import Acceptance
from twincaps.models.calibration import Calibration
from twincaps.models.search import FULL_SEARCH_UP_TO, Search
from twincaps.models.siamese import Siamese

RATES = [0.005, 0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.5, 0.7, 0.9, 0.99]
MIN_QUERIES_A_DRAW = 20


def impostor_trials(images: ImageSet, count: int, seed: int, most: int = 32) -> Trials:
    """Queries against wrong classes of their own group, as many as most groups can supply."""
    group_sizes = np.bincount(images.class_groups)[images.class_groups]
    within = bool(np.quantile(group_sizes, 0.25) >= 3)
    classes = int(np.quantile(group_sizes, 0.25)) if within else len(images.members)
    ways = min(most, classes - 1)
    return draw_trials(images, within=within, ways=ways, count=count, seed=seed, with_truth=False)


def with_thresholds(calibration: Calibration, impostors: Floats) -> Calibration:
    """`impostors` is calibrated scores, (queries, references). The references are in random order.

    Taking each query's best keeps the fact that some queries resemble many references.
    """
    most = impostors.shape[1]
    counts = sorted({most, *(2**power for power in range(most.bit_length()))})
    best = np.maximum.accumulate(impostors, axis=1)[:, np.array(counts) - 1]
    thresholds = np.quantile(best, 1 - np.array(RATES), axis=0).T
    return replace(calibration, references=counts, rates=RATES, thresholds=thresholds.tolist())


class Answers(NamedTuple):
    """1 or 0 for each query, and the query's class."""

    outcomes: Floats
    classes: Indices


def open_set_answers(
    model: Siamese,
    images: ImageSet,
    embeddings: Tensor,
    *,
    within: bool,
    classes: int,
    shots: int = 1,
    count: int,
    seed: int,
    false_accept: float,
    calibration_for: Callable[[str], Calibration],
) -> tuple[Answers, Answers]:
    """Which known queries are accepted with the right label, and which unknown ones are accepted.

    It draws sets of references, and answers as `predict` does. `calibration_for` takes a group.
    """
    each, has_known = max(MIN_QUERIES_A_DRAW, classes), bool(images.class_sizes.max() > shots)
    draws = draw_trials(
        images,
        within=within,
        ways=classes + has_known,  # the last class is left over, to be unknown
        shots=shots,
        count=-(-count // each),
        seed=seed,
        with_truth=has_known,
    )
    groups = images.class_groups[images.labels]
    random, nothing = np.random.default_rng(seed), Answers(np.empty(0), images.labels[:0])
    references = draws.references[:, :classes].reshape(len(draws), -1)
    asked = np.full((len(draws), 2, each), -1)  # the known, and the unknown
    for query, drawn, own in zip(draws.queries, references, asked, strict=True):
        free = groups == groups[query] if within else np.ones(len(images), bool)
        free[drawn] = False
        is_known = np.isin(images.labels, images.labels[drawn])
        for row, pool in zip(own, (free & is_known, free & ~is_known), strict=True):
            if pool.any():
                row[:] = np.resize(random.permutation(np.flatnonzero(pool)), each)
    answers = [nothing], [nothing]
    scored = _scored(model, embeddings, references, asked.reshape(len(draws), -1))
    for query, drawn, own, (comparer, ours, theirs) in zip(
        draws.queries, references, asked, scored, strict=True
    ):
        search = Search(comparer, ours, np.arange(classes).repeat(shots))
        acceptance, calibration = Acceptance(search), calibration_for(images.groups[query])
        for found, row, queries in zip(answers, own, theirs.split(each), strict=True):
            if row[0] >= 0:
                by_class, _ = search.nearest(search.scores(queries, 1))
                winners = by_class.argmax(1)
                accepted = acceptance.accepts(by_class, winners, calibration, false_accept)
                if found is answers[0]:
                    accepted &= images.labels[drawn[winners * shots]] == images.labels[row]
                found.append(Answers(accepted.astype(float), images.labels[row]))
    known, unknown = (
        Answers(*(np.concatenate(column)[:count] for column in zip(*found, strict=True)))
        for found in answers
    )
    return known, unknown


@dataclass(frozen=True)
class _Table:
    """Stands in for the model where every couple is scored already. Embeddings are places in it."""

    table: Tensor

    def scores(self, left: Tensor, right: Tensor) -> Tensor:
        return self.table[left[:, None], right]


def _scored(
    model: Siamese, embeddings: Tensor, references: Indices, queries: Indices
) -> Iterator[tuple[Siamese, Tensor, Tensor]]:
    """For each draw: what compares, and its references and queries as that takes them.

    Small draws are scored many at a time, so that the host waits for the device once for them all.
    """
    count, rows = references.shape[1], torch.from_numpy(np.hstack([references, queries]))
    if count > FULL_SEARCH_UP_TO:
        yield from ((model, embeddings[row[:count]], embeddings[row[count:]]) for row in rows)
        return
    places = torch.arange(rows.shape[1])
    for block in rows.split(max(1, model.couples_at_once // (len(places) * count))):
        own = embeddings[block]
        for table in model.scores(own, own[:, :count]).cpu():
            yield cast(Siamese, _Table(table)), places[:count], places[count:]
