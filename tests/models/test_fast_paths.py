"""Each fast path against torch's own layer, in values and in gradients."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch._subclasses import FakeTensorMode
from torch.nn.functional import conv2d
from torch.utils.flop_counter import FlopCounterMode

from tests.support import textbook
from tests.support.makers import shipped_model
from twincaps.models.layers import capsules, convolutions
from twincaps.models.layers.convolutions import (
    Convolution,
    patch_convolution,
    phase_convolution,
    row_convolution,
)
from twincaps.models.layers.fourier import fourier_convolution

SMALL, MARGINS = st.integers(1, 3), st.tuples(st.integers(0, 6), st.integers(0, 6))


def leaves(*shapes):
    return [torch.randn(shape, dtype=torch.double, requires_grad=True) for shape in shapes]


def assert_same(found, expected, inputs):
    direction = torch.randn_like(expected)
    both = [(y, *torch.autograd.grad(y, inputs, direction)) for y in (found, expected)]
    torch.testing.assert_close(*both)


def error(found, expected):
    return float((found.float() - expected).norm() / expected.norm())


@given(SMALL, SMALL, SMALL, st.integers(1, 7), MARGINS, st.integers(0, 3))
def test_the_fourier_convolution_is_torchs(batch, channels, outputs, kernel, margins, padding):
    padding = min(padding, kernel - 1)
    sides = (max(1, kernel - 2 * padding) + margin for margin in margins)
    inputs = leaves((batch, channels, *sides), (outputs, channels, kernel, kernel))
    assert_same(fourier_convolution(*inputs, padding), conv2d(*inputs, padding=padding), inputs)


@given(SMALL, SMALL, st.integers(2, 4), st.integers(1, 5), MARGINS)
def test_the_convolution_by_phases_is_torchs(batch, channels, stride, more, margins):
    kernel = stride + more
    sides = (kernel + margin for margin in margins)
    inputs = leaves((batch, channels, *sides), (2, channels, kernel, kernel))
    assert_same(phase_convolution(*inputs, stride), conv2d(*inputs, stride=stride), inputs)


@given(SMALL, SMALL, st.integers(1, 9), st.integers(2, 5), MARGINS, st.integers(0, 2))
def test_the_convolution_by_patches_is_torchs(batch, channels, kernel, stride, margins, padding):
    sides = (kernel + margin for margin in margins)
    inputs = leaves((batch, channels, *sides), (2, channels, kernel, kernel), (2,))
    steps = stride, padding
    assert_same(patch_convolution(*inputs, *steps), conv2d(*inputs, *steps), inputs)


@given(SMALL, SMALL, st.integers(1, 10), MARGINS)
def test_the_convolution_by_rows_is_torchs(batch, channels, kernel, margins):
    sides = (kernel + margin for margin in margins)
    inputs = leaves((batch, channels, *sides), (2, channels, kernel, kernel), (2,))
    assert_same(row_convolution(*inputs), conv2d(*inputs), inputs)


@given(SMALL, st.integers(1, 8))
def test_squashing_runs_is_the_textbooks(types, dim):
    inputs = leaves((2, 3, types * dim))
    expected = textbook.squash(inputs[0].unflatten(-1, (types, dim))).flatten(-2)
    assert_same(capsules.squash_runs(inputs[0], dim), expected, inputs)


@pytest.mark.parametrize("kind", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("length", [0.05, 1, 1000])
def test_squashing_runs_in_half_precision_only_rounds(kind, length):
    numbers = (length * torch.randn(50, 32)).to(kind).requires_grad_()
    exact, direction = numbers.detach().float().requires_grad_(), torch.randn(50, 32).to(kind)
    found = capsules.squash_runs(numbers, 4)
    expected = textbook.squash(exact.unflatten(-1, (8, 4))).flatten(-2)
    found.backward(direction)
    expected.backward(direction.float())
    assert found.dtype == kind and error(found.detach(), expected.detach()) < 2**-8
    assert error(numbers.grad, exact.grad) < 2**-7


@pytest.mark.parametrize("name", ["koch", "sabour", "deepcaps2", "stacked"])
def test_a_whole_model_learns_as_it_does_with_torchs_own_layers(name, monkeypatch):
    model = shipped_model(name, "model.height=72", "model.width=65")
    images, direction = torch.rand(8, 1, 72, 65), torch.randn(8, model.embedding_size)

    def results():
        embeddings = model(images)
        gradients = torch.autograd.grad(embeddings, [*model.encoder.parameters()], direction)
        return embeddings.detach(), torch.cat([each.flatten() for each in gradients])

    fast = results()
    for module in (capsules, convolutions):
        monkeypatch.setattr(module, "runs_eagerly_on_cpu", lambda tensor: False)
    values, gradients = map(error, fast, results())
    # Rounding can tip a ReLU or a maximum the other way, which the gradient feels.
    assert 0 < values < 1e-4 and gradients < 1e-2


@pytest.mark.parametrize("amx", [False, True])
@pytest.mark.parametrize(("channels", "kernel", "stride"), [(32, 7, 1), (32, 5, 2), (1, 10, 1)])
def test_bfloat16_rounds_little_worse_than_torchs_own(channels, kernel, stride, amx, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_amx_tile_supported", lambda: amx)
    layer, maps = Convolution(channels, 32, kernel, stride), torch.randn(64, channels, 12, 12)
    exact = torch.nn.Conv2d.forward(layer, maps.requires_grad_())
    with torch.autocast("cpu", torch.bfloat16):
        found = layer(maps)
    assert found.dtype == torch.bfloat16 and error(found.detach(), exact.detach()) < 3 * 2**-8
    inputs, direction = (maps, layer.weight), torch.randn_like(found)
    gradients = (torch.autograd.grad(y, inputs, direction.to(y.dtype)) for y in (found, exact))
    assert max(map(error, *gradients)) < 3 * 2**-8


@pytest.mark.parametrize(
    ("amx", "bfloat16", "roads"),
    [
        (True, True, ["row", "fourier"]),
        (True, False, ["fourier"] * 3),
        (False, True, ["fourier"] * 3),
    ],
)
def test_koch_takes_the_roads_that_win_on_its_processor(amx, bfloat16, roads, monkeypatch):
    model, taken = shipped_model("koch"), []
    monkeypatch.setattr(torch.cpu, "_is_amx_tile_supported", lambda: amx)
    monkeypatch.setattr(convolutions, "CACHED_IMAGES", 64)
    for road in ("row", "fourier"):

        def watched(maps, weight, _, road=road):
            taken.append(road)
            return conv2d(maps, weight)

        monkeypatch.setattr(convolutions, f"{road}_convolution", watched)
    # Only the shapes matter, and a processor without bfloat16 is slow to imitate it.
    shapes_only = FakeTensorMode(allow_non_fake_inputs=True)
    with shapes_only, torch.no_grad(), torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
        model(torch.empty(64, 1, 105, 105))
    assert taken == roads


def products(layer, maps):
    with FlopCounterMode(display=False) as counter:
        layer.to(maps)(maps)
    return set(counter.get_flop_counts()["Global"])


def test_another_device_takes_torchs_own_layer():
    layer, maps = Convolution(64, 128, 7), torch.zeros(4, 64, 24, 24)
    assert torch.ops.aten.convolution not in products(layer, maps)
    assert products(layer, maps.to("meta")) == {torch.ops.aten.convolution}


def test_a_small_kernel_takes_torchs_own_layer_in_bfloat16():
    layer, maps = Convolution(128, 128, 3, padding=1), torch.zeros(32, 128, 11, 11)
    assert torch.ops.aten.convolution not in products(layer, maps)
    assert products(layer, maps.bfloat16()) == {torch.ops.aten.convolution}
