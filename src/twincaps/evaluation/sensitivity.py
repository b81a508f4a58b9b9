"""Is a model better at some trials than its overall lead would make it?

An accuracy among several ways is turned into a sensitivity, signal detection theory's d'. A model
that is only better overall has the same multiple of the other's d' on every kind of trial.
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from twincaps.evaluation.intervals import Blend, Counts, paired_interval

NOISE, WEIGHTS = special.roots_hermitenorm(80)
STEP = 1e-4


class Results(NamedTuple):
    """One recipe's, on the trials in question and on the usual ones."""

    special: Counts
    overall: Counts


class Excess(NamedTuple):
    """The lead that was found, the lead that was due, and the interval of their difference."""

    lead: float
    due: float
    interval: tuple[float, float] | None


def accuracy_of(sensitivity: float, ways: int) -> float:
    return float(WEIGHTS @ special.ndtr(NOISE + sensitivity) ** (ways - 1) / WEIGHTS.sum())


def sensitivity_of(accuracy: float, ways: int) -> float:
    accuracy = min(max(accuracy, STEP), 1 - STEP)
    return float(optimize.brentq(lambda d: accuracy_of(d, ways) - accuracy, -12, 12))


def excess(ours: Results, theirs: Results, ways: int, overall_ways: int) -> Excess | None:
    """None if the other model is at chance overall, since nothing is then a multiple of it."""

    def due(means: np.ndarray) -> float:
        our_overall, their_overall = (sensitivity_of(x, overall_ways) for x in means[:2])
        return accuracy_of(sensitivity_of(means[2], ways) * our_overall / their_overall, ways)

    means = np.array([x.accuracies.mean() for x in (ours.overall, theirs.overall, theirs.special)])
    if means[1] < 1 / overall_ways + 2 * STEP:
        return None
    found, expected = float(ours.special.accuracies.mean()), due(means)
    if min(len(ours.special.right), len(theirs.special.right)) < 2:
        return Excess(found - means[2], expected - means[2], None)
    # To first order, the excess is a weighted sum of four accuracies.
    slopes = [(due(means + step) - due(means - step)) / (2 * STEP) for step in STEP * np.eye(3)]
    first = Blend(ours.special.right, ours.special.trials, 1.0, ours.overall, -slopes[0])
    second = Blend(
        theirs.special.right, theirs.special.trials, slopes[2], theirs.overall, slopes[1]
    )
    low, high = paired_interval(first, second)
    reach = (high - low) / 2
    return Excess(
        found - means[2], expected - means[2], (found - expected - reach, found - expected + reach)
    )
