"""95% intervals. Trials share images, so whole characters (or runs) are resampled."""

import numpy as np
from numpy.typing import NDArray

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
    return mean, min(float(low), mean), max(float(high), mean)
