"""Several references of a class, and many classes."""

from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from safetensors.torch import load_file
from scipy.special import expit, logit

from tests.support.harness import ROOT
from tests.support.makers import glyph, tiny_model
from twincaps import Recognizer
from twincaps.data import Omniglot
from twincaps.data.sources.glyphs import draw_glyph
from twincaps.evaluation.scoring import embed_images
from twincaps.models import load_model
from twincaps.models.acceptance import Acceptance
from twincaps.models.search import Search

KNOWN, UNKNOWN, DRAWERS = 100, 150, 4


@pytest.fixture(scope="module")
def model():
    return load_model()


@pytest.fixture(scope="module")
def embedded(model):
    """(classes, drawers, size)."""
    drawings = [
        draw_glyph(300, character, drawer)
        for character in range(KNOWN + UNKNOWN)
        for drawer in range(DRAWERS)
    ]
    return Recognizer(model).embed(drawings).unflatten(0, (-1, DRAWERS))


def accepted(model, references, queries, rate=0.05):
    """`references` is (classes, shots, size)."""
    classes, shots, _ = references.shape
    search = Search(model, references.flatten(0, 1), np.arange(classes).repeat(shots))
    by_class, _ = search.nearest(search.scores(queries, 1))
    return Acceptance(search).accepts(by_class, by_class.argmax(1), model.calibration, rate)


@pytest.mark.parametrize(
    "name", ["pretrained", ROOT / "tests/fixtures/model_file/v1/model.safetensors"]
)
def test_a_class_scores_as_its_nearest_reference_but_in_a_first_release_file(name):
    recognizer, query = Recognizer.load(name), glyph(0, drawer=3)
    references = [glyph(1), glyph(0), glyph(2)]
    recognizer.add("mixed", references)
    each = recognizer.score(recognizer.embed(query), recognizer.embed(references)).double().numpy()
    expected = each.max() if name == "pretrained" else logit(expit(each).mean())
    recognizer.save("saved.safetensors")
    for own in (recognizer, Recognizer.load("saved.safetensors")):
        assert own.predict(query, top=1)[0].score == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("rate", [0.05, 0.2])
@pytest.mark.parametrize("shots", [1, 3])
def test_the_rate_is_met_on_symbols_that_the_thresholds_never_saw(model, embedded, shots, rate):
    references = embedded[:KNOWN, :shots]
    unknown = accepted(model, references, embedded[KNOWN:].flatten(0, 1), rate)
    assert rate / 3 < unknown.mean() < rate * 2
    assert accepted(model, references, embedded[:KNOWN, -1], rate).mean() > 0.7


def test_more_references_never_lower_the_share_accepted(model, real_data):
    images = Omniglot().load("validation", model.preparation).sample(20, 15, seed=0)
    drawings = embed_images(model, images)[np.array(images.members)]
    queries = drawings[:, 10:].flatten(0, 1)
    one, ten = (accepted(model, drawings[:, :shots], queries) for shots in (1, 10))
    assert 0.2 < one.mean() < ten.mean()
    assert np.array_equal(accepted(model, drawings[:, :1].repeat(1, 10, 1), queries), one)


def test_a_few_classes_that_are_twins_do_not_shut_the_others_out(model, embedded):
    alone, queries = embedded[:40, :1], embedded[5:40, -1]
    with_twins = accepted(model, torch.cat([alone, embedded[:5, 1:2]]), queries).mean()
    assert with_twins > 0.7 * accepted(model, alone, queries).mean() > 0.3


def test_a_short_list_gives_the_full_searchs_top_from_few_couples(model, embedded):
    references, queries = embedded[:, :-1].flatten(0, 1), embedded[:200, -1]
    search = Search(model, references, np.arange(len(embedded)).repeat(DRAWERS - 1))
    short = search.scores(queries, 3)
    assert np.isfinite(short).sum(1).max() < len(references) / 5
    full = model.scores(queries, references).unflatten(1, (-1, DRAWERS - 1)).amax(2)
    found = torch.from_numpy(search.nearest(short)[0])
    assert (found.topk(3).indices == full.topk(3).indices).all(1).float().mean() >= 0.995


def test_a_crowded_class_leaves_room_in_the_short_list_for_the_others(model, embedded):
    references = torch.cat([embedded[0, :1].repeat(300, 1), embedded[1:60, 0]])
    search = Search(model, references, np.array([0] * 299 + list(range(60))))
    assert np.isfinite(search.nearest(search.scores(embedded[0, 1:2], 20))[0]).sum() >= 20


@given(st.lists(st.integers(0, 5), min_size=1, max_size=20), st.integers(0, 99))
def test_each_class_gets_its_best_score_and_the_first_reference_with_it(labels, seed):
    classes = np.unique(labels, return_inverse=True)[1]
    scores = np.random.default_rng(seed).integers(3, size=(2, len(classes))).astype("float32")
    best, nearest = Search(None, None, classes).nearest(scores)
    for row, number in np.ndindex(best.shape):
        own = np.where(classes == number, scores[row], -1)
        assert (best[row, number], nearest[row, number]) == (own.max(), own.argmax())


@pytest.mark.parametrize("scale", [1, 12])
def test_saved_references_keep_where_their_ink_was(scale):
    corners, size = np.array([30, 50, 44, 70]) * scale, (120 * scale, 90 * scale)
    page = Image.new("L", size, 255)
    ImageDraw.Draw(page).ellipse(list(corners - [0, 0, 1, 1]), outline=0, width=2 * scale)
    recognizer = Recognizer(tiny_model())
    recognizer.add("o", page)
    recognizer.save("first")
    Recognizer.load("first").save("second")
    (place,) = load_file("second")["references.places"].numpy()
    np.testing.assert_allclose(place, [*corners, *size], atol=1)


def test_loading_references_embeds_none():
    recognizer = Recognizer.load()
    recognizer.add("some", [glyph(character) for character in range(5)])
    recognizer.save("saved")
    batches = []
    with torch.nn.modules.module.register_module_forward_pre_hook(
        lambda module, inputs: batches.append(len(inputs[0]))
    ):
        loaded = Recognizer.load(Path("saved"))
        assert 5 not in batches
        loaded.embed([glyph(0)] * 5)
        assert 5 in batches
    assert loaded.predict(glyph(3)) == recognizer.predict(glyph(3))
