import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.support.makers import image_set
from twincaps.data import Omniglot
from twincaps.errors import TwincapsError, UsageError
from twincaps.evaluation import baselines
from twincaps.evaluation.baselines import RAW_FRAME
from twincaps.evaluation.scoring import outcomes, score_trials
from twincaps.evaluation.trials import draw_trials, official_trials


@given(st.lists(st.integers(4, 7), min_size=8, max_size=12), st.booleans(), st.integers(1, 3))
def test_trials_are_fair(sizes, within, shots):
    images = image_set(sizes, groups=2)
    trials = draw_trials(images, within=within, ways=4, shots=shots, count=30, seed=0)
    for query, references in zip(trials.queries, trials.references, strict=True):
        labels = images.labels[references]
        assert labels[0, 0] == images.labels[query]
        assert len(set(labels[:, 0])) == 4 and (labels == labels[:, :1]).all()
        assert len({query, *references.ravel()}) == 1 + 4 * shots
        assert images.drawers[query] not in images.drawers[references]
        assert not within or set(images.groups[references.ravel()]) == {images.groups[query]}


def test_twenty_drawings_allow_nineteen_shots():
    images, settings = image_set([20] * 3), {"within": False, "ways": 3, "count": 9, "seed": 0}
    trials = draw_trials(images, shots=19, **settings)
    assert not (trials.references == trials.queries[:, None, None]).any()
    with pytest.raises(UsageError, match="21 images"):
        draw_trials(images, shots=20, **settings)


def test_trials_are_seeded():
    images = image_set([5] * 9)
    first, again, other = (
        draw_trials(images, within=False, ways=5, count=50, seed=seed) for seed in (0, 0, 1)
    )
    assert np.array_equal(first.references, again.references)
    assert not np.array_equal(first.references, other.references)


@pytest.mark.parametrize("shots", [1, 3])
def test_a_constant_scorer_gets_chance_and_nan_raises(shots):
    images = image_set([5] * 9)
    trials = draw_trials(images, within=False, ways=8, shots=shots, count=20, seed=0)
    assert (
        outcomes(score_trials(baselines.Baseline("chance", images, RAW_FRAME), trials)).tolist()
        == [1 / 8] * 20
    )
    with pytest.raises(TwincapsError, match="NaN"):
        score_trials(lambda _, references: references * torch.nan, trials)


def test_shots_add_probabilities_and_not_logits():
    assert outcomes(torch.tensor([[[1.0, 1.0], [30.0, -3.0]]])).tolist() == [1]


@pytest.mark.parametrize(("baseline", "right"), [("pixels", 76), ("hausdorff", 245)])
def test_baselines_get_the_published_counts(real_data, baseline, right):
    runs = Omniglot().load("official", RAW_FRAME)
    found = outcomes(
        score_trials(baselines.Baseline(baseline, runs, RAW_FRAME), official_trials(runs))
    )
    assert (len(found), found.sum()) == (400, right)
