from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from tests.support.harness import FEW_GLYPHS, call, rows
from tests.support.makers import image_set
from twincaps.evaluation import baselines


def couples(seed, shape, density):
    random = np.random.default_rng(seed)
    pixels = random.integers(256, size=(6, 1, *shape), dtype=np.uint8)
    pixels[0] = 255  # the largest products that there are
    pixels[1:] *= random.random((5, 1, *shape)) < density
    images = replace(image_set([2] * 3), store=pixels)
    return images, random.integers(6, size=7), random.integers(6, size=(7, 3))


@given(st.integers(0, 999), st.sampled_from([(1, 1), (9, 4), (105, 105)]), st.floats(0, 1))
def test_pixel_distances_are_exact(seed, shape, density):
    images, queries, references = couples(seed, shape, density)
    flat = images.store.reshape(6, -1).astype(np.int64)
    exact = np.square(flat[references] - flat[queries, None]).sum(2)
    found = baselines.pixel_distances(images, queries, references)
    assert np.array_equal(found, (exact / 255**2).astype(np.float32))


@given(st.integers(0, 999), st.tuples(st.integers(1, 14), st.integers(1, 14)), st.floats(0, 1))
def test_hausdorff_distances_are_those_of_every_two_points(seed, shape, density):
    images, queries, references = couples(seed, shape, density)
    points = [np.argwhere(x[0] >= min(128, x.max())) for x in images.store]
    points = [own - own.mean(0) for own in points]
    found = baselines.hausdorff_distances(images, queries, references)
    for (trial, way), distance in np.ndenumerate(found):
        between = cdist(points[queries[trial]], points[references[trial, way]])
        expected = max(between.min(0).mean(), between.min(1).mean())
        assert distance == pytest.approx(expected, abs=1e-5)


def test_baselines_are_worked_out_once_for_their_pictures_and_trials(
    monkeypatch, not_about_figures
):
    def scored(folder, *more):
        job = ("model_path=pretrained", *FEW_GLYPHS, "evaluation.trials=40", *more)
        wanted = ("evaluation.baselines=[pixels,hausdorff]", "evaluation.protocols=[within]")
        call("evaluate", *job, *wanted, f"hydra.run.dir={folder}").succeeded()
        return rows(folder, baseline="pixels") + rows(folder, baseline="hausdorff")

    def counted(work):
        return lambda *arguments: calls.append(work) or work(*arguments)

    calls = []
    monkeypatch.setenv("TWINCAPS_CACHE", "cache")
    for name in ("pixel_distances", "hausdorff_distances"):
        monkeypatch.setattr(baselines, name, counted(getattr(baselines, name)))
    first = scored("first")
    assert len(calls) == 4 and scored("again") == first and len(calls) == 4
    assert scored("other_trials", "evaluation.seed=1") != first and len(calls) == 8
