import numpy as np
import pytest
import torch

from tests.support.makers import MODELS, config_of, glyph, shipped_model
from twincaps.errors import TwincapsError
from twincaps.jobs.instantiate import factory
from twincaps.models import LocalMatching, Stacked
from twincaps.models.losses import binary_cross_entropy
from twincaps.models.siamese import class_scores


@pytest.mark.parametrize(("name", "count"), [("koch", 38_951_745), ("deepcaps2", 2_427_521)])
def test_parameter_counts_are_the_published_ones(name, count):
    assert shipped_model(name).parameter_count == count


@pytest.mark.parametrize("name", MODELS)
def test_an_image_embeds_the_same_alone_and_in_a_batch(name):
    model = shipped_model(name).eval()
    pixels = model.preparation.stacked(glyph(character) for character in range(3))
    together = model.embed([pixels])
    torch.testing.assert_close(model.embed([pixels[1:2]]), together[1:2], atol=1e-5, rtol=1e-4)
    assert not torch.allclose(together[0], together[1])


@pytest.mark.parametrize("name", MODELS)
def test_every_model_fits_32_couples(name):
    model = shipped_model(name)
    optimizer = factory(config_of(f"model={name}")["model"]["optimizer"], "model.optimizer")(
        model.parameters()
    )
    characters = torch.arange(8) // 2
    pixels = model.preparation.stacked(glyph(n // 2, drawer=n) for n in range(8))
    left, right = torch.cartesian_prod(torch.arange(8), torch.arange(8)).T
    alike = characters[left] == characters[right]
    chosen = torch.cat([torch.where(alike & (left != right))[0], torch.where(~alike)[0][::2]])
    assert len(chosen) == 32
    for _ in range(150):
        embeddings = model(model.as_input(pixels))
        logits = model.head(embeddings, embeddings).flatten()[chosen]
        similar = alike[chosen]
        loss = binary_cross_entropy(*(x.view(-1, 1, 1) for x in (logits, similar, ~similar)))
        if loss < 0.3 and torch.equal(logits > 0, similar):
            return
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    pytest.fail(f"The loss is still {loss:.3f}.")


def test_local_matching_matches_plain_loops_in_values_and_gradients():
    head = LocalMatching((2, 3, 4))
    left, right = (torch.randn(count, 5 + 24, requires_grad=True) for count in (2, 3))
    places = torch.tensor([(row, column) for row in range(2) for column in range(3)])
    penalty = head.log_stiffness.exp() * (places[:, None] - places).square().sum(-1)

    def local(ours, theirs):
        matches = ours[5:].view(6, 4) @ theirs[5:].view(6, 4).T - penalty
        return (matches.max(0).values.mean() + matches.max(1).values.mean()) / 2

    expected = torch.stack([torch.stack([local(a, b) for b in right]) for a in left])
    expected, found = 20 * (expected - 0.5), head.parts(left, right)[1]
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
    leaves = [left, right, head.log_stiffness]
    gradients = [torch.autograd.grad(x.square().sum(), leaves) for x in (found, expected)]
    torch.testing.assert_close(*gradients, atol=1e-2, rtol=1e-4)


@pytest.mark.parametrize(("shared", "blocks"), [(True, 3), (False, 4)])
def test_stacked_follows_both_residual_paths(shared, blocks):
    encoder = Stacked(1, 28, 28, 5, (1, 2), 8, capsules=3, share_branch=shared).eval()
    assert len(encoder.blocks) == blocks
    images = torch.rand(2, 1, 28, 28)
    x, total = encoder.stem(images), 0
    for block in [*encoder.blocks[:3], encoder.blocks[-1]]:
        total = total + (v := block(x))
        x = x - block.reverse(v) if len(block.reverse) else None
    torch.testing.assert_close(encoder(images), encoder.read_out(total))
    encoder(images).sum().backward()
    assert all(parameter.grad is not None for parameter in encoder.parameters())  # DDP needs it


def test_scoring_in_blocks_equals_scoring_at_once():
    model = shipped_model("twincaps_small").eval()
    embeddings = model.embed([np.random.default_rng(0).integers(0, 255, (90, 1, 32, 32), "uint8")])
    expected = model.head(embeddings[:20], embeddings)
    torch.testing.assert_close(model.scores(embeddings[:20], embeddings), expected)
    with pytest.raises(TwincapsError, match="NaN"):
        model.scores(embeddings * torch.nan, embeddings)


def test_a_class_scores_its_mean_probability_and_does_not_saturate():
    scores = torch.tensor([0.0, 2.0, 60.0, 50.0])
    found = class_scores(scores, torch.tensor([0, 0, 1, 2]), 3)
    assert found[0].sigmoid().item() == pytest.approx((0.5 + 0.880797) / 2)
    assert found[1:].tolist() == pytest.approx([60, 50])
