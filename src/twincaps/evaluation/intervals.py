"""95% intervals, of an accuracy and of the difference between two recipes.

Trials share images, so whole characters are resampled.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from scipy.special import betaincinv

from twincaps.evaluation.scoring import Floats

RESAMPLES = 1000


def mean_with_interval(
    values: NDArray[np.floating] | NDArray[np.bool_], clusters: NDArray[np.int64]
) -> tuple[float, float, float]:
    """The mean, and the percentile bootstrap's low and high."""
    clusters = np.unique(clusters, return_inverse=True)[1]
    totals, sizes = np.bincount(clusters, values), np.bincount(clusters)
    drawn = np.random.default_rng(0).integers(len(sizes), size=(RESAMPLES, len(sizes)))
    low, high = np.quantile(totals[drawn].sum(1) / sizes[drawn].sum(1), [0.025, 0.975])
    mean = float(np.mean(values))
    if high - low < 1e-9:  # every cluster agrees, so resampling them says nothing
        low, high = _exact_interval(mean * len(values), len(values))
    return mean, min(float(low), mean), max(float(high), mean)


def episode_interval(right: Floats) -> tuple[float, float]:
    """The few-shot literature's: 1.96 standard errors over the episodes. (episodes, queries)."""
    accuracies = right.mean(1)
    reach = 1.96 * accuracies.std(ddof=1) / np.sqrt(len(accuracies))
    if reach < 1e-9:
        return _exact_interval(right.sum(), right.size)
    return max(0.0, float(right.mean() - reach)), min(1.0, float(right.mean() + reach))


def _exact_interval(right: float, trials: int) -> tuple[float, float]:
    """Clopper and Pearson's."""
    low = betaincinv(right, trials - right + 1, 0.025) if right > 0 else 0.0
    return float(low), float(betaincinv(right + 1, trials - right, 0.975) if right < trials else 1)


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
