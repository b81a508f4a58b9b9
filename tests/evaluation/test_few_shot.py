import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pytorch_metric_learning.distances import CosineSimilarity
from pytorch_metric_learning.utils.accuracy_calculator import AccuracyCalculator
from pytorch_metric_learning.utils.inference import CustomKNN
from torch.nn.functional import cross_entropy, normalize

from tests.support.makers import image_set, shipped_model
from twincaps.data import Episodes, OmniglotVinyals
from twincaps.data.batches.batch import Batch
from twincaps.evaluation import protocols
from twincaps.evaluation.held_out import HeldOut
from twincaps.evaluation.protocols import ranking_quality
from twincaps.evaluation.scoring import ModelScorer
from twincaps.evaluation.settings import EvaluationSettings
from twincaps.images.decoding import decode
from twincaps.keys import Limits
from twincaps.models import SquaredDistance, losses
from twincaps.training.objectives import on_prototypes


@given(st.lists(st.integers(2, 6), min_size=2, max_size=6), st.integers(0, 99))
def test_ranking_figures_are_pytorch_metric_learnings(sizes, seed):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    points = normalize(torch.tensor(np.random.default_rng(seed).normal(size=(len(labels), 3))))
    names = ("precision_at_1", "r_precision", "mean_average_precision_at_r")
    peer = AccuracyCalculator(names, k="max_bin_count", knn_func=CustomKNN(CosineSimilarity()))
    expected = peer.get_accuracy(points, labels)
    found = ranking_quality((points @ points.T).numpy(), np.arange(len(labels)), labels)
    assert found.mean(1) == pytest.approx([expected[name] for name in names])


def test_the_prototype_loss_is_snells():
    embeddings = torch.randn(1, 3, 5, 4)
    prototypes, queries = embeddings[0, :, :2].mean(1), embeddings[0, :, 2:].flatten(0, 1)
    expected = cross_entropy(-(torch.cdist(queries, prototypes) ** 2), torch.arange(9) // 3)
    batch = Batch(None, None, None, classes=3, shots=2)
    found = on_prototypes(losses.prototype, SquaredDistance(), embeddings.flatten(1, 2), batch)
    torch.testing.assert_close(found, expected)


def test_an_episode_has_distinct_classes_and_images_from_any_group():
    images = image_set([8] * 30, groups=6)
    (episode,) = Episodes(ways=12, shots=2, queries=4).draw(images, 0, 0)
    assert len(set(episode.ravel())) == 72 and len(set(images.groups[episode.ravel()])) > 2
    assert len({tuple(set(own)) for own in images.labels[episode]}) == 12


def test_several_shots_of_a_prototypical_network_are_their_mean():
    settings = EvaluationSettings(protocols=["between"], ways=6, more_ways=[3], shots=4, trials=300)
    held_out, points = HeldOut(image_set([5] * 8), settings, Limits(), "here"), torch.randn(40, 2)
    points += torch.randn(8, 2).repeat_interleave(5, 0)
    trials = held_out.many_shots
    found = list(protocols.n_shot(ModelScorer(shipped_model("protonet"), [points]), held_out))
    assert len(found) == 6
    for row in found:
        means = points[trials.references[:, : row["ways"], : row["shots"]]].mean(2)
        nearest = (means - points[trials.queries, None]).norm(dim=-1).argmin(1)
        assert row["outcomes"].tolist() == (nearest == 0).tolist()


def test_vinyalss_split_has_the_published_classes_and_their_turns(real_data):
    splits = [OmniglotVinyals().samples(split) for split in ("train", "validation", "test")]
    classes = [{sample.label for sample in samples} for samples in splits]
    assert [len(own) / 4 for own in classes] == [1028, 172, 423]
    assert len(set.union(*classes)) == 4 * 1623
    assert "Gurmukhi/character41" in classes[0] and "Gurmukhi/character42 90°" in classes[2]
    upright, turned = (np.asarray(decode(splits[2][n].read())) for n in (0, 423 * 20))
    assert np.array_equal(np.rot90(upright), turned)
