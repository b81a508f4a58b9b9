import pytest
import torch
from torch.nn import functional

from twincaps.models import losses


def test_binary_cross_entropy_on_listed_couples_is_torchs():
    logits, similar = 30 * torch.randn(9, 1, 1), torch.rand(9, 1, 1) < 0.5
    expected = functional.binary_cross_entropy_with_logits(logits, similar.float())
    torch.testing.assert_close(losses.binary_cross_entropy(logits, similar, ~similar), expected)


def test_softmax_with_one_match_each_is_cross_entropy_both_ways():
    logits, similar, truth = torch.randn(1, 5, 5), torch.eye(5, dtype=bool)[None], torch.arange(5)
    expected = sum(functional.cross_entropy(x, truth) for x in (logits[0], logits[0].T)) / 2
    torch.testing.assert_close(losses.softmax(logits, similar, ~similar), expected)


def test_contrastive_matches_a_hand_calculation():
    logits, similar = torch.tensor([1.0, 1.0, -5.0]), torch.tensor([True, False, False])
    found = losses.contrastive(*(x.view(3, 1, 1) for x in (logits, similar, ~similar)))
    assert found.item() == pytest.approx((1**2 + 3**2 + 0) / 2 / 3)


def test_margin_matches_a_hand_calculation():
    found = losses.margin(torch.tensor([[0.7, 0.5, 0.05]]), torch.tensor([0]))
    assert found.item() == pytest.approx(0.2**2 + 0.5 * 0.4**2)
