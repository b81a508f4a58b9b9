from collections import Counter
from itertools import combinations

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.support.makers import image_set
from twincaps.data import Dense, Listed
from twincaps.data.batches.batch import Batch
from twincaps.errors import UsageError
from twincaps.keys import Limits

SIZES = st.lists(st.integers(1, 6), min_size=2, max_size=7).filter(lambda sizes: max(sizes) > 1)


@given(SIZES, st.integers(0, 9), st.integers(0, 2), st.sampled_from([1, 3]))
def test_a_listed_epoch_is_algorithm_1(sizes, seed, epoch, ratio):
    images = image_set(sizes)
    every_similar = sorted(pair for own in images.members for pair in combinations(own, 2))
    couples = Listed((1 + ratio) * len(every_similar), ratio).draw(images, seed, epoch)[:, 0]
    labels = images.labels[couples]
    alike = labels[:, 0] == labels[:, 1]
    assert sorted(tuple(sorted(couple)) for couple in couples[alike]) == every_similar
    met = Counter(map(tuple, labels[~alike]))
    counts = [met[a, b] for a in range(len(sizes)) for b in range(len(sizes)) if a != b]
    assert max(counts) - min(counts) <= 1


def test_listed_couples_are_shuffled_anew_each_epoch():
    images = image_set([5] * 20)
    first, second = (Listed(400).draw(images, 0, epoch)[:, 0] for epoch in (0, 1))
    alike = images.labels[first[:, 0]] == images.labels[first[:, 1]]
    assert 35 < alike[:100].sum() < 65
    assert (first == second).all(1).mean() < 0.05


@given(SIZES, st.integers(0, 50))
def test_dense_never_couples_an_image_with_itself(sizes, step):
    images = image_set(sizes)
    drawn = Dense().fitted(images, Limits()).draw(images, 0, step).reshape(2, -1)
    batch = Batch(None, torch.tensor(images.labels[drawn]), torch.tensor(drawn))
    assert batch.similar.any((1, 2)).all() and batch.different.any((1, 2)).all()
    for group, left, right in batch.similar.nonzero():
        one, other = drawn[group, 2 * left], drawn[group, 2 * right + 1]
        assert one != other and images.labels[one] == images.labels[other]


def test_a_dense_group_is_one_alphabet():
    images = image_set([6] * 40, groups=4)
    for group in Dense(groups=8, classes=10).draw(images, 0, 0):
        assert len(set(images.groups[group.ravel()])) == 1
        assert len(set(group.ravel())) == 40


@pytest.mark.parametrize("couples", [Dense(classes=5), Listed(20)])
def test_a_draw_depends_on_the_seed_and_the_step_alone(couples):
    images = image_set([6] * 30)
    draws = [couples.draw(images, *key) for key in [(0, 3), (0, 4), (1, 3), (0, 3)]]
    assert [np.array_equal(draws[0], other) for other in draws[1:]] == [False, False, True]


def test_a_default_shrinks_but_a_typed_setting_is_an_error():
    images = image_set([3] * 6)
    assert Dense().fitted(images, Limits()) == Dense(2, 6, 2)
    with pytest.raises(UsageError, match=r"couples\.classes=20.*is 6"):
        Dense().fitted(images, Limits({"couples.classes"}))
