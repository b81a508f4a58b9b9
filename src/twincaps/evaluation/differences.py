"""The difference between two recipes' accuracies, with an interval over seeds and classes.

Seeds and test classes are both samples, and they cross: each seed meets every class. So the
variance has a part for each, as in a two-way analysis of variance with random effects.
"""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from twincaps.evaluation.scoring import Floats


@dataclass(frozen=True)
class Counts:
    """One recipe's results on one set of trials."""

    right: Floats  # (seeds, classes)
    trials: Floats  # (classes,)

    @property
    def accuracies(self) -> Floats:
        return np.asarray(self.right.sum(1) / self.trials.sum())

    @property
    def residuals(self) -> Floats:
        """What each class adds to its seed's accuracy, scaled so that squares sum to a variance."""
        classes = len(self.trials)
        excess = (self.right - self.accuracies[:, None] * self.trials) / self.trials.sum()
        return np.asarray(excess * np.sqrt(classes / max(1, classes - 1)))

    @property
    def noise(self) -> float:
        """The variance of the mean that comes from one seed's luck with one class."""
        return float(self.residuals.var(0, ddof=1).sum() / len(self.right))


@dataclass(frozen=True)
class Blend(Counts):
    """A weighted sum of one recipe's accuracies on two sets of trials of the same classes."""

    weight: float
    other: Counts
    other_weight: float

    @property
    def accuracies(self) -> Floats:
        return self.weight * super().accuracies + self.other_weight * self.other.accuracies

    @property
    def residuals(self) -> Floats:
        own = Counts(self.right, self.trials)
        return self.weight * own.residuals + self.other_weight * self.other.residuals


def paired_interval(first: Counts, second: Counts) -> tuple[float, float]:
    """For two recipes that met the same trials, each with at least two seeds."""
    by_class = np.square(first.residuals.mean(0) - second.residuals.mean(0)).sum()
    # The noise is in the spread of the seeds too, and is counted there.
    of_classes = max(0.0, by_class - first.noise - second.noise)
    low, high = interval(first.accuracies, second.accuracies, of_classes, len(first.trials) - 1)
    if high - low > 1e-9:
        return low, high
    reach = 3 / first.trials.sum()  # the rule of three, since no seed and no class showed a spread
    return _possible(low - reach, high + reach)


def interval(
    first: Floats, second: Floats, of_classes: float, class_freedom: float = np.inf
) -> tuple[float, float]:
    """Welch's 95% interval from each seed's accuracy, widened by the variance `of_classes`."""
    of_seeds = [own.var(ddof=1) / len(own) for own in (first, second)]
    variances = np.array([*of_seeds, of_classes])
    freedoms = np.array([len(first) - 1, len(second) - 1, max(1, class_freedom)])
    difference, variance = float(first.mean() - second.mean()), variances.sum()
    if not variance:
        return difference, difference
    # Satterthwaite's degrees of freedom, but no more than the seeds have: when a few seeds happen
    # to agree, his formula would trust the many classes alone.
    with np.errstate(divide="ignore"):
        freedom = min(variance**2 / (variances**2 / freedoms).sum(), freedoms[:2].sum())
    reach = float(stats.t.ppf(0.975, freedom) * np.sqrt(variance))
    return _possible(difference - reach, difference + reach)


def _possible(low: float, high: float) -> tuple[float, float]:
    return max(-1.0, float(low)), min(1.0, float(high))
