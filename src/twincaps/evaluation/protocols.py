"""Each protocol turns a scorer and trials into rows of results."""

from collections.abc import Iterator

import numpy as np
from torch import Tensor

from twincaps.data.image_set import ImageSet, Indices
from twincaps.evaluation import verification as same_or_different
from twincaps.evaluation.held_out import HeldOut, one_shot_scores
from twincaps.evaluation.intervals import mean_with_interval
from twincaps.evaluation.open_set import open_set_answers, with_thresholds
from twincaps.evaluation.scoring import Floats, ModelScorer, Scorer, outcomes, score_trials
from twincaps.evaluation.trials import Trials, most_ways
from twincaps.formats.metrics import Row
from twincaps.models.calibration import DEFAULT_FALSE_ACCEPT, Calibration

OPEN_SET_SIZES = ((5, True), (20, True), (500, False))  # known classes, and whether of one group
OPEN_SET_COUPLES = 1_000_000


def result(
    protocol: str, right: Floats, clusters: Indices, ways: int, shots: int = 1, **more: object
) -> Row:
    """A row of metrics.json. It carries each trial's outcome and class until they are filed."""
    accuracy, low, high = mean_with_interval(right, clusters)
    return {
        **{"protocol": protocol, "ways": ways, "shots": shots, "trials": len(right)},
        **{"accuracy": accuracy, "low": low, "high": high, "outcomes": right, "of": clusters},
        **more,
    }


def verification(scorer: Scorer, held_out: HeldOut) -> Iterator[Row]:
    scores = one_shot_scores(scorer, held_out.verification)
    characters = held_out.images.labels[held_out.verification.queries].repeat(2)
    right = same_or_different.judged_right(scores).ravel()
    yield result("verification", right, characters, 2) | same_or_different.summary(scores)


def within(scores: Tensor, images: ImageSet, trials: Trials, by_group: bool) -> Iterator[Row]:
    right, ways = outcomes(scores), scores.shape[1]
    characters, groups = images.labels[trials.queries], images.groups[trials.queries]
    yield result("within", right, characters, ways)
    if by_group and len(set(groups)) > 1:
        for group in np.unique(groups):
            own = groups == group
            yield result("within", right[own], characters[own], ways, group=group)


def n_way(scorer: Scorer, held_out: HeldOut) -> Iterator[Row]:
    scores = score_trials(scorer, held_out.between)
    characters = held_out.images.labels[held_out.between.queries]
    for ways in range(1, held_out.max_ways + 1):
        yield result("between", outcomes(scores[:, :ways]), characters, ways)


def n_shot(scorer: ModelScorer, held_out: HeldOut) -> Iterator[Row]:
    """From two shots up: the n-way curve has the one-shot row."""
    if held_out.shots == 1:
        return
    trials = held_out.many_shots
    characters = held_out.images.labels[trials.queries]
    by_prototype = scorer.model.compares_with_prototypes
    scores = score_trials(scorer, trials, running_means=by_prototype)
    for shots in range(2, held_out.shots + 1):
        for ways in held_out.shot_ways:
            own = scores[:, :ways, shots - 1 if by_prototype else 0 : shots]
            yield result("between", outcomes(own, scorer.model.pooled), characters, ways, shots)


def retrieval(scorer: ModelScorer, held_out: HeldOut) -> Iterator[Row]:
    """A query ranks every other image. The accuracy is Precision@1 (Musgrave et al. 2020)."""
    labels, settings = held_out.images.labels, held_out.settings
    queries = np.flatnonzero(held_out.images.class_sizes[labels] > 1)
    queries = np.random.default_rng(settings.seed).permutation(queries)[: settings.trials]
    chunks = np.array_split(queries, -(-len(queries) // 64))
    first, r_precision, map_at_r = np.concatenate(
        [ranking_quality(scorer.against_all(chunk), chunk, labels) for chunk in chunks], 1
    )
    yield result(
        "retrieval",
        first,
        labels[queries],
        len(held_out.images.members),
        r_precision=float(r_precision.mean()),
        map_at_r=float(map_at_r.mean()),
    )


def official(scorer: Scorer, runs: ImageSet, trials: Trials) -> Iterator[Row]:
    run_numbers = runs.class_groups[runs.labels[trials.queries]]
    right = outcomes(score_trials(scorer, trials))
    yield result("official", right, run_numbers, trials.references.shape[1])


def open_set(scorer: ModelScorer, held_out: HeldOut, fitted_here: bool) -> Iterator[Row]:
    """The accuracy is the share of known queries that are accepted with the right label."""
    images, sizes = held_out.images, {}
    for wanted, one_group in OPEN_SET_SIZES:
        most = most_ways(images, one_group and held_out.grouped) - 1
        if one_group or most >= wanted:
            sizes[min(wanted, most)] = one_group and held_out.grouped
    calibrations = _left_out(scorer, held_out) if fitted_here else {}
    for known, one_group in sizes.items():
        right, accepted = open_set_answers(
            scorer.model,
            images,
            scorer.views[0],
            within=one_group,
            classes=known,
            count=min(held_out.settings.trials, OPEN_SET_COUPLES // known),
            seed=held_out.settings.seed,
            false_accept=DEFAULT_FALSE_ACCEPT,
            calibration_for=lambda group: calibrations.get(group, scorer.model.calibration),
        )
        rate, low, high = mean_with_interval(*accepted)
        yield result(
            "open_set",
            *right,
            known,
            scope="within" if one_group else "between",
            threshold_held_out=not fitted_here or bool(calibrations),
            false_accept_target=DEFAULT_FALSE_ACCEPT,
            false_accept=rate,
            false_accept_low=low,
            false_accept_high=high,
        )


def _left_out(scorer: Scorer, held_out: HeldOut) -> dict[str, Calibration]:
    """For each group, thresholds fitted on the other groups."""
    groups = held_out.images.groups[held_out.impostors.queries]
    if len(set(groups)) < 2:
        return {}
    scores = one_shot_scores(scorer, held_out.impostors)
    return {group: with_thresholds(Calibration(), scores[groups != group]) for group in set(groups)}


def ranking_quality(scores: Floats, queries: Indices, labels: Indices) -> Floats:
    """Precision@1, R-precision and MAP@R: (queries, images) -> (3, queries).

    R is the number of other images in the query's class.
    """
    relevant = np.bincount(labels)[labels[queries]] - 1
    is_own_class = labels == labels[queries, None]
    scores = np.where(np.arange(len(labels)) == queries[:, None], -np.inf, scores)
    order = np.lexsort((is_own_class, -scores))[:, : relevant.max()]  # a tie goes against it
    ranks = np.arange(1, relevant.max() + 1)
    hits = np.take_along_axis(is_own_class, order, 1) & (ranks <= relevant[:, None])
    precisions = hits * hits.cumsum(1) / ranks
    return np.stack([hits[:, 0], hits.sum(1) / relevant, precisions.sum(1) / relevant])
