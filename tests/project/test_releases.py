"""What a release stored still opens.

Never make a fixture again: a new format version gets a new one beside it.
"""

import csv
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml

from tests.support import parts
from tests.support.harness import AWKWARD, BARE, MICRO, ROOT, TINY, call, metrics, twincaps
from tests.support.parts import Interrupt, callback
from twincaps import Recognizer
from twincaps.data import Preparation
from twincaps.formats.split import read_split

FIXTURES = ROOT / "tests/fixtures"
PICTURES, MODELS = FIXTURES / "preparation", FIXTURES / "model_file"
RELEASES = ["v1_first_release", "v1_second_release", "v1_third_release"]
IMAGES = ["clean.png", "shadow.jpg", "chalk.png", "tight.png", "transparent.png", "fine_pen.png"]
SURROUNDED = ["box.png", "ruled.png", "squared.png", "desk.jpg", "red_on_green.png", "float.tif"]


@pytest.fixture(autouse=True)
def users_module(monkeypatch):
    """Some fixtures name a user's own classes, as they were then found."""
    monkeypatch.setitem(sys.modules, "tests.parts", parts)


@pytest.fixture(scope="module")
def expected():
    return dict(np.load(PICTURES / "v1.npz"))


@pytest.mark.parametrize("kind", ["ink", "raw", "photo"])
def test_preparation_1_gives_the_same_pixels(expected, kind):
    pixels = Preparation(kind, 16, 16, version=1).stacked(PICTURES / name for name in IMAGES)
    np.testing.assert_allclose(pixels.astype(int), expected[kind], atol=1)


@pytest.mark.parametrize("kind", ["ink", "raw", "photo"])
def test_preparation_2_gives_the_same_pixels(kind):
    paths = [*(PICTURES / name for name in IMAGES), *(AWKWARD / name for name in SURROUNDED)]
    pixels = Preparation(kind, 16, 16, version=2).stacked(paths)
    np.testing.assert_allclose(pixels.astype(int), np.load(PICTURES / "v2.npz")[kind], atol=1)


def test_model_file_1_gives_the_same_embedding_and_probability(expected):
    recognizer = Recognizer.load(MODELS / "v1/model.safetensors")
    clean, shadow = (PICTURES / name for name in IMAGES[:2])
    np.testing.assert_allclose(recognizer.embed(clean), expected["embedding"], atol=1e-4)
    assert recognizer.verify(clean, shadow) == pytest.approx(expected["probability"], abs=1e-2)


def test_saved_references_1_open_whole(expected):
    recognizer = Recognizer.load(MODELS / "v1/references.safetensors")
    assert recognizer.labels == ["007", "α, β"]
    (prediction,) = recognizer.predict(PICTURES / "clean.png")
    assert (prediction.label, prediction.reference, prediction.known) == ("007", "clean.png", True)
    np.testing.assert_allclose([m.score for m in prediction.ranked], expected["scores"], atol=1e-2)


def test_saved_references_2_open_with_an_attached_file_and_a_pickled_head():
    recognizer = Recognizer.load(MODELS / "v2/references.safetensors", trust=True)
    (prediction,) = recognizer.predict(PICTURES / "shadow.jpg")
    expected = json.loads((MODELS / "v2/expected.json").read_text())
    assert {m.label: m.score for m in prediction.ranked} == pytest.approx(expected, abs=1e-2)


def test_saved_references_2_open_with_their_embeddings_and_places():
    recognizer = Recognizer.load(MODELS / "v2/embedded.safetensors")
    (prediction,) = recognizer.predict(PICTURES / "shadow.jpg")
    expected = json.loads((MODELS / "v2/embedded.json").read_text())
    assert {m.label: m.score for m in prediction.ranked} == pytest.approx(expected, abs=1e-2)


def test_preparation_3_gives_the_same_pixels():
    awkward = (AWKWARD / name for name in [*SURROUNDED, "scan_border.png"])
    pixels = Preparation("ink", 16, 16, 3).stacked(
        [*(PICTURES / name for name in IMAGES), *awkward]
    )
    np.testing.assert_allclose(pixels.astype(int), np.load(PICTURES / "v3.npz")["ink"], atol=1)


def test_saved_references_with_a_checksum_open():
    expected = json.loads((MODELS / "v2_checksum/expected.json").read_text())
    recognizer = Recognizer.load(MODELS / "v2_checksum/references.safetensors")
    (prediction,) = recognizer.predict(PICTURES / "shadow.jpg")
    found = {match.label: match.score for match in prediction.ranked}
    assert found == pytest.approx(expected["scores"], abs=1e-2)


@pytest.mark.parametrize("is_first_release", [False, True])
def test_a_stopped_run_that_began_from_the_first_shipped_model_resumes(is_first_release):
    job = (*TINY, *BARE, "couples.classes=2", "init=pretrained", *callback(Interrupt, step=1))
    twincaps("train", *job, "hydra.run.dir=run").failed(143)
    config = yaml.safe_load(Path("run/config.yaml").read_text())
    del config["release"], config["sources"]
    if is_first_release:
        del config["evaluation"]["more_ways"]
    else:
        config["init"] = "pretrained_v1"
    Path("run/config.yaml").write_text(yaml.safe_dump(config))
    said = call("train", "resume=run").succeeded().err
    assert "Resuming from step 1." in said and "leaves out its `before` rows" in said
    found = metrics("run")
    assert found["preparation"]["version"] == 1
    assert not any("baseline" in row for row in found["results"])


def test_split_1_is_read():
    splits = [split for own in read_split(FIXTURES / "split/v1").values() for split in own.values()]
    assert [splits.count(name) for name in ("train", "validation", "test")] == [8, 6, 6]


@pytest.mark.parametrize(("release", "preparation"), [*zip(RELEASES, [1, 2, 3], strict=True)])
def test_a_stopped_run_resumes(release, preparation):
    shutil.copytree(FIXTURES / "checkpoint" / release, "run")
    shutil.copy("run/checkpoints/last.ckpt", "run/checkpoints/best.ckpt")
    stopped = torch.load("run/checkpoints/last.ckpt", weights_only=True)
    result = call("train", "resume=run").succeeded()
    assert f"Resuming from step {stopped['global_step']}." in result.err
    assert metrics("run")["steps"] == 40 > stopped["global_step"]
    assert metrics("run")["preparation"]["version"] == preparation
    ended = torch.load("run/checkpoints/last.ckpt", weights_only=True)
    assert max(state["step"] for state in ended["optimizer_states"][0]["state"].values()) == 40


@pytest.mark.parametrize("release", RELEASES)
def test_metrics_1_are_reported(release):
    call("report", FIXTURES / "metrics" / release, "--out", "report").succeeded()
    with Path("report/results.csv").open() as file:
        reported = [float(row["accuracy"]) for row in csv.DictReader(file)]
    stored = [row["accuracy"] for row in metrics(FIXTURES / "metrics" / release)["results"]]
    assert reported == pytest.approx(stored, abs=1e-5)


def test_a_model_of_0_2_scores_as_its_run_did():
    model = FIXTURES / "metrics/v1_third_release/model.safetensors"
    call("evaluate", f"model_path={model}", "hydra.run.dir=again").succeeded()
    now, then = (
        [row["accuracy"] for row in metrics(x)["results"]] for x in ("again", model.parent)
    )
    assert now == pytest.approx(
        then, abs=0.051
    )  # one trial of 20, for another processor's rounding


def test_a_run_of_0_2_that_began_from_the_shipped_model_keeps_its_preparation():
    job = (*TINY, *BARE, "couples.classes=2", "init=pretrained", *callback(Interrupt, step=1))
    twincaps("train", *job, "hydra.run.dir=run").failed(143)
    config = yaml.safe_load(Path("run/config.yaml").read_text())
    config["data"]["preparation_version"], config["release"] = 3, "0.2.0"
    Path("run/config.yaml").write_text(yaml.safe_dump(config))
    call("train", "resume=run").succeeded()
    assert metrics("run")["preparation"]["version"] == 3


def test_a_stopped_job_of_a_sweep_goes_on_after_an_upgrade_changed_its_code():
    sweep = ("train", "-m", *MICRO, "trainer.max_steps=4", *callback(Interrupt, step=2))
    twincaps(*sweep, "hydra.sweep.dir=sweep").failed(143)
    (file,) = Path("sweep").glob("*/config.yaml")
    config = yaml.safe_load(file.read_text())
    config["release"], config["sources"]["loss"] = "0.2.5", "other"
    file.write_text(yaml.safe_dump(config))
    assert "Resuming from step 2" in twincaps(*sweep, "hydra.sweep.dir=sweep").succeeded().err


def test_preparation_4_gives_the_same_pixels():
    pixels = Preparation("ink", 16, 16, 4).stacked([AWKWARD / "box.png", PICTURES / "squares.png"])
    np.testing.assert_allclose(pixels.astype(int), np.load(PICTURES / "v4.npz")["ink"], atol=1)


def test_adapted_references_3_give_the_same_scores():
    recognizer = Recognizer.load(MODELS / "v3/adapted.safetensors")
    (found,) = recognizer.predict(PICTURES / "shadow.jpg")
    expected = json.loads((MODELS / "v3/scores.json").read_text())
    assert {each.label: each.score for each in found.ranked} == pytest.approx(expected, abs=1e-2)
