"""95% intervals. Trials share images, so whole characters (or runs) are resampled."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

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


def _exact_interval(right: float, trials: int) -> tuple[float, float]:
    """Clopper and Pearson's."""
    low = betaincinv(right, trials - right + 1, 0.025) if right > 0 else 0.0
    return low, betaincinv(right + 1, trials - right, 0.975) if right < trials else 1.0
