from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage, stats

from tests.support.harness import rows
from tests.support.makers import glyph
from twincaps.data import Glyphs, Preparation
from twincaps.evaluation import claims, sensitivity
from twincaps.evaluation.embeddings import pose_responses, t_sne
from twincaps.evaluation.held_out import HeldOut
from twincaps.evaluation.intervals import Counts
from twincaps.evaluation.scoring import ModelScorer, embed_images
from twincaps.evaluation.settings import EvaluationSettings
from twincaps.formats.metrics import QUARTERS
from twincaps.images.edits import KINDS, edited_alike
from twincaps.keys import Limits
from twincaps.models import Cosine, Siamese

FRAME = Preparation("ink", 48, 48)


@pytest.fixture(scope="module")
def held_out():
    source = Glyphs(held_out_alphabets=2, characters=6, drawers=4)
    return HeldOut.of(source, "validation", FRAME, EvaluationSettings(trials=90), Limits())


def accuracies(held_out, plain, edited):
    """Of a scorer with these embeddings for the plain drawings, and for the edited ones."""
    changes = claims.Changes.of(held_out)
    model = SimpleNamespace(
        embed=lambda _: edited(changes),
        scores=lambda left, right: -torch.cdist(left, right),
        couples_at_once=512,
    )
    found = claims.small_changes(ModelScorer(model, [plain]), held_out.images, changes)
    return {row.get("group"): (row["trials"], row["accuracy"]) for row in found}


def test_a_scorer_that_ignores_the_edit_gets_chance_and_one_that_is_told_gets_all(held_out):
    plain, counts = (
        torch.randn(len(held_out.images), 3),
        {None: 90, "10%": 30, "20%": 30, "40%": 30},
    )
    ignoring = accuracies(held_out, plain, lambda changes: plain[changes.couples.ravel()])
    assert ignoring == {group: (count, 0.5) for group, count in counts.items()}
    told = accuracies(held_out, plain, lambda changes: plain[changes.couples.ravel()] + 100)
    assert told == {group: (count, 1.0) for group, count in counts.items()}


def test_changes_are_seeded_and_of_one_character_by_two_people(held_out, monkeypatch):
    first = claims.Changes.of(held_out)
    monkeypatch.setenv("TWINCAPS_CACHE", "empty")
    again = claims.Changes.of(held_out)
    assert np.array_equal(first.edited, again.edited)
    labels, drawers = held_out.images.labels[first.couples], held_out.images.drawers[first.couples]
    assert (labels[:, 0] == labels[:, 1]).all() and (drawers[:, 0] != drawers[:, 1]).all()
    assert (first.edited != held_out.images.pixels(first.couples)).any((2, 3, 4)).all()


@pytest.mark.parametrize("pen", [3, 5])
@pytest.mark.parametrize("turn", [0, 0.3, 0.8])
def test_each_edit_of_a_bar_has_its_size_and_the_bars_pen(pen, turn):
    bar = np.zeros((161, 161), np.float32)
    bar[80 - pen // 2 : 81 + pen // 2, 30:130] = 1
    in_the_middle = SimpleNamespace(random=lambda count=0: np.full(2, 0.5) if count else turn)
    stroke, gap, bend = (edited_alike(bar, bar, kind, 0.2, in_the_middle)[0] for kind in KINDS)
    assert (stroke - bar).sum() == pytest.approx(20 * pen, rel=0.25) and (stroke >= bar).all()
    assert (bar - gap).sum() == pytest.approx(20 * pen, rel=0.2) and ndimage.label(gap > 0.5)[
        1
    ] == 2
    reach = np.abs(np.flatnonzero((bend > 0.5).any(1)) - 80).max() - pen // 2
    assert 5 < reach <= 11 and ndimage.label(bend > 0.5, np.ones((3, 3)))[1] == 1


@settings(max_examples=30)
@given(st.integers(0, 99), st.sampled_from(KINDS), st.sampled_from(claims.SIZES))
def test_an_edit_leaves_the_frame_and_the_rest_of_the_drawing(character, kind, share):
    drawings = [FRAME(glyph(character + n))[0] / np.float32(255) for n in (0, 1)]
    edited = edited_alike(*drawings, kind, share, np.random.default_rng(character))
    for before, after in zip(drawings, edited, strict=True):
        changed = np.argwhere(np.abs(after - before) > 0.2)
        assert 0 <= after.min() <= after.max() <= 1
        assert not len(changed) or np.ptp(changed, axis=0).max() < 48 * share * 2.5 + 6


def test_styles_sorts_the_trials_by_how_unlike_their_drawings_are(held_out):
    trials, images = held_out.within, held_out.images
    copies = trials.references.copy()
    copies[:23, 0, 0] = trials.queries[:23]  # a quarter of the queries meet themselves
    alike = SimpleNamespace(images=images, within=replace(trials, references=copies))
    found = claims.styles(1.0 * (np.arange(90) < 23), alike, claims.unlikeness(alike, FRAME))
    by_group = {row.get("group"): row["accuracy"] for row in found}
    assert by_group == {None: 23 / 90, **dict(zip(QUARTERS, [1, 0, 0, 0], strict=True))}


def test_a_full_evaluation_has_both_protocols_and_their_figures(finished_run):
    (within,), (styles,) = (
        rows(finished_run, split="test", protocol=x) for x in ("within", "styles")
    )
    parts = [rows(finished_run, split="test", protocol="styles", group=x)[0] for x in QUARTERS]
    assert np.mean([row["accuracy"] for row in parts]) == pytest.approx(within["accuracy"])
    assert styles["accuracy"] == within["accuracy"]
    assert rows(finished_run, split="test", protocol="small_changes", group="40%")
    for name in ("small_changes", "styles", "embedding_map", "poses"):
        assert (finished_run / f"figures/{name}.png").stat().st_size


def test_sensitivities_are_the_textbooks():
    assert sensitivity.accuracy_of(1.3, 2) == pytest.approx(stats.norm.cdf(1.3 / 2**0.5))
    draws = np.random.default_rng(0).normal(size=(40_000, 20))
    won = (draws[:, 0] + 2.5 > draws[:, 1:].max(1)).mean()
    assert sensitivity.sensitivity_of(won, 20) == pytest.approx(2.5, abs=0.03)


@pytest.mark.parametrize(("gift", "least", "most"), [(1, 0, 0.1), (1.6, 0.9, 1)])
def test_only_a_model_with_a_gift_does_better_than_its_due(gift, least, most):
    def results(skill, gift):
        seeds = skill * (1 + 0.02 * random.normal(size=(3, 1)))
        special = chances(0.7 * gift * seeds * ease, 2)
        return sensitivity.Results(
            *(
                Counts(random.binomial(n, p), np.full(300, n))
                for n, p in ((6, special), (15, chances(2.3 * seeds * ease, 20)))
            )
        )

    def chances(sensitivities, ways):
        grid = np.linspace(0, 8, 81)
        return np.interp(sensitivities, grid, [sensitivity.accuracy_of(d, ways) for d in grid])

    random, claimed = np.random.default_rng(0), []
    for _ in range(50):
        ease = 1 + 0.1 * random.normal(size=300)
        found = sensitivity.excess(results(1.3, gift), results(1, 1), 2, 20)
        assert found.due > 0.02
        claimed.append(not found.interval[0] < 0 < found.interval[1])
    assert least <= np.mean(claimed) <= most


def test_the_map_keeps_clusters_together():
    random, labels = np.random.default_rng(0), np.arange(6).repeat(8)
    places = t_sne(5 * random.normal(size=(6, 30))[labels] + random.normal(size=(48, 30)))
    nearest = np.linalg.norm(places[:, None] - places, axis=2).argsort(1)[:, 1:8]
    assert (labels[nearest] == labels[:, None]).all()


def test_an_embedding_that_counts_ink_responds_to_size_and_not_to_place(held_out):
    counting = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(48 * 48, 16, bias=False))
    torch.nn.init.ones_(counting[1].weight)
    model = Siamese("counting", FRAME, counting, Cosine())
    found = pose_responses(
        ModelScorer(model, [embed_images(model, held_out.images)]), held_out.images
    )
    turned, moved, shrunk, thickened = found["poses.responses"][..., 0]
    assert max(turned[0], moved[0]) < 0.05 and not found["poses.of_capsules"]
    assert (np.diff(shrunk) > 0).all() and (np.diff(thickened) > 0).all() and shrunk[-1] > 1
