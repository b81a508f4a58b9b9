import csv
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import twincaps as package
from tests.support.harness import MICRO, call, rows, twincaps
from tests.support.makers import class_folders, image_set, shipped_model, tiny_model
from twincaps import classifiers
from twincaps.data import Folder
from twincaps.errors import UsageError
from twincaps.evaluation import episodes
from twincaps.evaluation.settings import EvaluationSettings
from twincaps.evaluation.trials import draw_episodes

pytestmark = pytest.mark.usefixtures("not_about_figures")

ALL = ("evaluate", "evaluation=episodes", "evaluation.episodes=8", "data=folder", "data.split=test")


def cosine(references, queries, power=1):
    return (queries @ references.mean(2).mT) ** power


def centred(references, queries):
    queries -= queries.mean(1, keepdim=True)
    return cosine(references, queries)


@given(
    st.lists(st.integers(1, 12), max_size=6),
    st.tuples(st.integers(2, 4), st.integers(1, 3), st.integers(1, 4)),
    st.sampled_from([None, 0.01, 2]),
)
def test_an_episode_has_each_image_once_and_under_its_own_class(sizes, shape, dirichlet):
    images, (ways, shots, queries) = image_set([7] * 4 + sizes), shape
    drawn = draw_episodes(
        images, ways=ways, shots=shots, queries=queries, count=20, seed=0, dirichlet=dirichlet
    )
    assert drawn.queries.shape == (20, ways * queries) and drawn.queries.min() >= 0
    for given_, asked, truth in zip(drawn.references, drawn.queries, drawn.truth, strict=True):
        assert len({*given_.flat, *asked}) == ways * (shots + queries)
        assert len(set(images.labels[given_].flat)) == ways
        assert (images.labels[given_[truth]] == images.labels[asked, None]).all()
        assert dirichlet or set(np.bincount(truth)) == {queries}


def test_uneven_queries_have_the_spread_of_a_dirichlet_multinomial():
    drawn = draw_episodes(
        image_set([80] * 9), ways=5, shots=1, queries=15, count=3000, seed=0, dirichlet=2
    )
    expected = 75 * 0.2 * 0.8 * (75 + 10) / (1 + 10)
    assert (drawn.truth == 0).sum(1).var() == pytest.approx(expected, rel=0.1)
    assert drawn.truth[:, 0].mean() == pytest.approx(drawn.truth[:, -1].mean(), abs=0.15)


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ([20] * 6, [15, 15]),
        ([10] * 6, [9, 5]),
        ([5] * 6, [4]),
        ([20] * 20 + [2], [15, 15]),
        ([9] * 4, []),
    ],
)
def test_the_queries_shrink_to_fit_and_a_cell_that_cannot_be_had_is_left_out(sizes, expected):
    settings = EvaluationSettings(ways=5, shots=5, episodes=4)
    drawn = episodes.fitted_episodes(image_set(sizes), settings, "here")
    assert [each.queries.shape[1] // 5 for each in drawn] == expected


@pytest.mark.parametrize("count", [3, 300])  # with many, each couple is scored once, in a table
def test_a_row_is_the_mean_and_the_standard_error_of_its_episodes(count):
    images, model = image_set([9] * 12), shipped_model("protonet")
    points = torch.randn(12, 4).repeat_interleave(9, 0) + torch.randn(108, 4)
    drawn = draw_episodes(images, ways=4, shots=2, queries=3, count=count, seed=1)
    named = {"nearest": classifiers.nearest}
    (row,) = episodes.episodes(model, points, images.labels, [drawn], named)
    accuracies = [
        np.mean(torch.cdist(points[asked], points[given_.ravel()]).argmin(1).numpy() // 2 == truth)
        for given_, asked, truth in zip(drawn.references, drawn.queries, drawn.truth, strict=True)
    ]
    mean, reach = np.mean(accuracies), 1.96 * np.std(accuracies, ddof=1) / count**0.5
    assert (row["accuracy"], row["low"]) == pytest.approx((mean, mean - reach))
    assert (row["episodes"], row["queries"], row["trials"]) == (count, 3, 12 * count)


def test_images_are_embedded_once_and_a_row_says_whether_it_saw_other_queries():
    model, seen = tiny_model(), []
    model.encoder.register_forward_hook(lambda _, given_, __: seen.append(len(given_[0])))
    found = package.evaluate(
        model,
        Folder(class_folders("mine", 6, 6), split="test"),
        **{"ways": 5, "shots": 3, "protocols": ["episodes"], "episodes": 6, "baselines": []},
        classifiers=[centred, cosine, *classifiers.BUILT_IN],
    )
    assert sum(seen) == 36 and len(found) == 2 * 10
    transductive = {row["classifier"] for row in found if row["transductive"]}
    assert transductive == {"centred", "laplacianshot", "tim", "propagation"}


def test_a_classifier_that_changes_its_input_does_not_change_the_next_ones():
    images, points = image_set([9] * 6), torch.randn(54, 4) + 3
    drawn = draw_episodes(images, ways=4, shots=2, queries=3, count=9, seed=1)
    embedded = episodes.Embedded(shipped_model("protonet"), points)
    found = episodes.answered(embedded, drawn, {"a": cosine, "b": centred, "c": cosine})
    assert (found["a"] == found["c"]).all() and (found["a"] != found["b"]).any()


@pytest.mark.parametrize(
    ("classifier", "message"),
    [
        ("protoype", "nearest is prototype"),
        (lambda support, queries: queries, "asks for `support`"),
        (lambda queries: queries, r"\(episodes, queries, ways\)"),
    ],
)
def test_a_wrong_classifier_is_named(classifier, message):
    source = Folder(class_folders("mine", 3, 3), split="test")
    with pytest.raises(UsageError, match=message):
        package.evaluate(tiny_model(), source, 2, protocols=["episodes"], classifiers=[classifier])


def test_one_sweep_gives_the_cross_domain_table():
    class_folders("large", 6, 8), class_folders("small/test", 5, 4, first=10)
    own = f"{{_target_:{__name__}.cosine,power:3}}"
    sweep = ("model_path=pretrained", "data.path=large,small", "hydra.sweep.dir=sweep")
    twincaps(*ALL, f"evaluation.classifiers=[couples,tim,{own}]", *sweep, "-m").succeeded()
    lines = [x.strip("| ").split(" | ") for x in Path("sweep/table.md").read_text().splitlines()]
    table = {tuple(line[:2]): dict(zip(lines[2], line, strict=False)) for line in lines[4:]}
    assert [name for _, name in table][:3] == ["couples", "tim (transductive)", "cosine (power=3)"]
    first = next(iter(table.values()))
    assert [name for name in first if "-way" in name] == [
        "large, test: 5-way 1-shot, 7 queries",
        "large, test: 5-way 5-shot, 3 queries",
        "small, test: 5-way 1-shot, 3 queries",
        "small, test: 5-way 5-shot",
    ]
    assert (
        first["small, test: 5-way 5-shot"] == "–"
        and "(" in first["small, test: 5-way 1-shot, 3 queries"]
    )
    assert table["Chance", ""]["large, test: 5-way 1-shot, 7 queries"] == "20.0"
    assert "tim (transductive)" in Path("sweep/table.tex").read_text()
    with Path("sweep/table.csv").open() as file:
        assert {row["classifier"] for row in csv.DictReader(file)} > {"couples", "tim"}
    again = call("report", "sweep/results.csv", "--out", "again").succeeded()
    assert first["large, test: 5-way 5-shot, 3 queries"] in again.out


def test_seeds_are_compared_classifier_by_classifier():
    protocol = ("evaluation.protocols=[episodes]", "evaluation.classifiers=[couples,prototype]")
    sweep = (
        "seed=0,1",
        "trainer.max_steps=0,1",
        "hydra.sweep.dir=sweep",
        "evaluation.ways=3",
    )
    twincaps("train", *MICRO, *protocol, "evaluation.episodes=9", *sweep, "-m").succeeded()
    with Path("sweep/comparison.csv").open() as file:
        found = list(csv.DictReader(file))
    assert [row["protocol"] for row in found] == ["episodes/couples", "episodes/prototype"]
    assert all(float(row["low"]) < float(row["high"]) for row in found)


def test_it_refuses_pictures_that_the_model_was_trained_on():
    class_folders("mine", 12, 4), class_folders("other/test", 5, 3, first=20)
    job = (*MICRO[4:], "data=folder", "data.path=mine", "trainer.max_steps=1", "hydra.run.dir=run")
    call("train", *job).succeeded()
    scored = (*ALL, "model_path=run/model.safetensors")
    call(*scored, "data.path=mine").failed(2, "was trained on 24 of the pictures")
    call(*scored, "data.path=other", "hydra.run.dir=out").succeeded()
    assert {row["split"] for row in rows("out")} == {"test"}
    call("train", *job[:-1], "data.split=test").failed(2, "nothing to train on")
    call("evaluate", "model_path=pretrained", "evaluation.queries=5").failed(2, "lacks `episodes`")
