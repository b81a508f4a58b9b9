"""Same or different. A 2-way trial's two couples are one of each: scores are (couples, 2)."""

import numpy as np
from scipy import optimize, special, stats

from twincaps.evaluation.scoring import Floats

RELIABILITY_BINS = 10


def fit_logistic(scores: Floats) -> tuple[float, float]:
    """The scale and offset that make scores into log-odds (Platt 1999).

    Platt's softened targets keep the fit finite when no couple is misjudged.
    """
    centre, spread = scores.mean(), scores.std() or 1.0
    standard = (scores - centre) / spread
    distinct = len(np.unique(scores[:, 0]))
    targets = np.array([distinct + 1, 1]) / (distinct + 2)

    def loss(parameters: Floats) -> tuple[float, Floats]:
        logits = parameters[0] * standard + parameters[1]
        error = special.expit(logits) - targets
        value = np.mean(np.logaddexp(0, logits) - targets * logits)
        return float(value), np.array([np.mean(error * standard), error.mean()])

    bounds = [(1e-2, None), (None, None)]  # a calibration never reverses the ranking
    scale, offset = optimize.minimize(loss, [1.0, 0.0], jac=True, bounds=bounds).x
    return float(scale / spread), float(offset - scale * centre / spread)


def judged_right(scores: Floats) -> Floats:
    """At probability 0.5: (couples, 2)."""
    return ((scores > 0) == np.array([True, False])).astype(float)


def summary(scores: Floats) -> dict[str, object]:
    similar, different = np.sort(scores[:, 0]), np.sort(scores[:, 1])
    count, cuts = len(scores), np.append(np.unique(scores), np.inf)
    rejected = np.searchsorted(similar, cuts) / count
    accepted = 1 - np.searchsorted(different, cuts) / count
    return {
        "auroc": float(stats.mannwhitneyu(similar, different).statistic / count**2),
        "equal_error_rate": float(np.interp(0, rejected - accepted, rejected)),
        "reliability": _reliability(scores),
    }


def _reliability(scores: Floats) -> list[dict[str, float]]:
    """For each band of probability, how many couples really were similar."""
    probabilities = special.expit(scores)
    bins = np.minimum(probabilities * RELIABILITY_BINS, RELIABILITY_BINS - 1).astype(int)
    return [
        {
            "probability": float(probabilities[bins == number].mean()),
            "similar": float((bins[:, 0] == number).sum() / (bins == number).sum()),
            "couples": int((bins == number).sum()),
        }
        for number in np.unique(bins)
    ]
