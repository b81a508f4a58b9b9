import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.support import textbook
from twincaps.models import ConvCaps, PrimaryCapsules, Routing, squash


def test_squash_matches_a_hand_calculation():
    vectors = torch.tensor([[3.0, 4.0], [0.0, 1.0]])
    expected = torch.tensor([[25 / 26 * 0.6, 25 / 26 * 0.8], [0.0, 0.5]])
    torch.testing.assert_close(squash(vectors), expected)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
@pytest.mark.parametrize(("value", "length"), [(0.0, 0.0), (100.0, 1.0)])
def test_squash_and_its_gradient_are_finite(dtype, value, length):
    vectors = torch.full((2, 16), value, dtype=dtype, requires_grad=True)
    squashed = squash(vectors)
    squashed.sum().backward()
    assert squashed.dtype == dtype
    assert squashed[0].float().norm().item() == pytest.approx(length, abs=0.01)
    assert vectors.grad.isfinite().all()


def test_squash_has_its_first_and_second_derivatives():
    vectors = torch.randn(3, 4, dtype=torch.double, requires_grad=True)
    assert torch.autograd.gradcheck(squash, vectors) and torch.autograd.gradgradcheck(
        squash, vectors
    )


@given(st.tuples(*[st.integers(1, 5)] * 5), st.integers(1, 4), st.booleans())
def test_routing_matches_the_textbook_in_values_and_gradients(sizes, rounds, bias):
    batch, inputs, input_dim, outputs, output_dim = sizes
    torch.manual_seed(0)
    layer = Routing(inputs, input_dim, outputs, output_dim, rounds, bias).double()
    if bias:
        torch.nn.init.normal_(layer.bias)
    u = torch.randn(batch, inputs, input_dim, dtype=torch.double, requires_grad=True)
    votes = textbook.broadcast_votes(u, layer.weight.permute(3, 0, 1, 2))
    expected, found = textbook.route(votes, rounds, layer.bias[:, 0] if bias else 0), layer(u)
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=1e-5)
    direction, leaves = torch.randn_like(found), [u, *layer.parameters()]
    gradients = [torch.autograd.grad(v, leaves, direction) for v in (found, expected)]
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-5)


def test_couplings_sum_to_one_over_the_outputs():
    couplings = Routing(7, 4, 3, 5).couplings(torch.randn(2, 4, 7), torch.randn(3, 2, 5))
    assert couplings.shape == (3, 2, 7)
    torch.testing.assert_close(couplings.sum(0), torch.ones(2, 7))


def test_mixed_precision_tells_the_lengths_of_saturated_capsules_apart():
    routing, capsules = Routing(7, 4, 3, 16, rounds=1), 5 * torch.randn(32, 7, 4)
    exact = routing(capsules).norm(dim=-1)
    with torch.autocast("cpu", torch.bfloat16):
        found = routing(capsules).float().norm(dim=-1)
    assert exact.min() > 0.98
    torch.testing.assert_close(1 - found, 1 - exact, rtol=0.02, atol=0)


def test_conv_caps_squashes_each_capsule_by_itself():
    layer, maps = ConvCaps(2, types=3, dim=4), torch.randn(1, 2, 5, 5)
    second = layer.conv(maps)[0, 4:8, 2, 3]
    torch.testing.assert_close(layer(maps)[0, 4:8, 2, 3], textbook.squash(second))


def test_primary_capsules_are_whole_capsules():
    layer, maps = PrimaryCapsules(2, types=3, dim=4, kernel=3, stride=2), torch.randn(1, 2, 5, 5)
    capsules = layer(maps)
    assert capsules.shape == (1, 2 * 2 * 3, 4)
    torch.testing.assert_close(capsules[0, 1], textbook.squash(layer.conv(maps)[0, 4:8, 0, 0]))
