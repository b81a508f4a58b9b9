"""Simulated recipes, whose true difference is known."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from twincaps.evaluation.intervals import Counts, interval, paired_interval

REPEATS = 1000


def misses(seeds, classes, seed_spread, own_classes=0.0):
    """Equal recipes share the classes' difficulty. Each may have easy classes of its own too."""
    random, missed = np.random.default_rng(0), 0
    for _ in range(REPEATS):
        difficulty, trials = random.normal(1, 1, classes), random.integers(8, 24, classes)
        recipes = []
        for count in seeds:
            logits = difficulty + random.normal(0, own_classes, classes)
            logits = logits + random.normal(0, seed_spread, (count, 1))
            logits += random.normal(0, 0.3, logits.shape)
            recipes.append(Counts(random.binomial(trials, expit(logits)), trials))
        low, high = paired_interval(*recipes)
        missed += not low <= 0 <= high
    return missed / REPEATS


@pytest.mark.parametrize("seeds", [(3, 3), (5, 3), (10, 10)])
@pytest.mark.parametrize(("classes", "seed_spread"), [(20, 0.3), (659, 0.3), (659, 0.0)])
def test_about_one_interval_in_twenty_misses_zero_for_equal_recipes(seeds, classes, seed_spread):
    assert 0.02 <= misses(seeds, classes, seed_spread) <= 0.07


def test_the_classes_count_where_the_seeds_agree():
    assert 0.01 <= misses((10, 10), 40, seed_spread=0.0, own_classes=0.5) <= 0.07


def test_with_no_variance_from_the_classes_it_is_welchs_interval():
    first, second = np.array([0.80, 0.83, 0.81]), np.array([0.70, 0.76, 0.71, 0.74])
    expected = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    assert interval(first, second, 0.0) == pytest.approx(tuple(expected))
    assert expected.low > 0
