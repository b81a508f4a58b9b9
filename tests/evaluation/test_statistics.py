import numpy as np
import pytest
from scipy import stats

from twincaps.evaluation.intervals import mean_with_interval
from twincaps.evaluation.open_set import with_thresholds
from twincaps.evaluation.verification import fit_logistic, summary
from twincaps.models.calibration import Calibration


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_the_interval_is_binomial_and_repeats_do_not_narrow_it(random):
    right = random.random(1000) < 0.8
    mean, low, high = mean_with_interval(right, np.arange(1000))
    exact = stats.binomtest(right.sum(), 1000).proportion_ci()
    assert (low, high) == pytest.approx((exact.low, exact.high), abs=0.005)
    repeated = mean_with_interval(right.repeat(9), np.arange(1000).repeat(9))
    assert repeated == pytest.approx((mean, low, high))


def test_verification_figures_match_the_theory_for_two_normals(random):
    scores = random.normal([4, 2], 1, (20_000, 2))
    found = summary(scores)
    assert found["auroc"] == pytest.approx(stats.norm.cdf(2 / np.sqrt(2)), abs=0.005)
    assert found["equal_error_rate"] == pytest.approx(stats.norm.cdf(-1), abs=0.005)
    scale, offset = fit_logistic(scores)
    assert (scale, offset) == pytest.approx((2, -6), rel=0.04)
    for band in summary(scale * scores + offset)["reliability"]:
        assert band["similar"] == pytest.approx(band["probability"], abs=0.04)


def test_perfect_separation_gives_a_finite_calibration():
    scale, offset = fit_logistic(np.array([[5.0, -5.0], [6.0, -4.0]]))
    assert 0 < scale < 10 and abs(offset) < 10


@pytest.mark.parametrize("references", [1, 5, 20, 200])
@pytest.mark.parametrize("rate", [0.01, 0.05, 0.25])
def test_the_threshold_allows_for_the_number_of_references(random, references, rate):
    calibration = with_thresholds(Calibration(), random.logistic(size=(40_000, 32)))
    reached = 1 - stats.logistic.cdf(calibration.threshold(references, rate)) ** references
    assert reached == pytest.approx(rate, rel=0.3)
