"""What a release stored still opens.

Never make a fixture again: a new format version gets a new folder.
"""

import csv
import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.harness import AWKWARD, ROOT, call, metrics
from twincaps import Recognizer
from twincaps.data import Preparation
from twincaps.formats.run_folder import read_config
from twincaps.formats.shipped import model_path
from twincaps.formats.split import read_split

FORMAT_1 = ROOT / "tests/fixtures/format1"
FORMAT_2 = ROOT / "tests/fixtures/format2"
IMAGES = ["clean.png", "shadow.jpg", "chalk.png", "tight.png", "transparent.png", "fine_pen.png"]
SURROUNDED = ["box.png", "ruled.png", "squared.png", "desk.jpg", "red_on_green.png", "float.tif"]


@pytest.fixture(scope="module")
def expected():
    return dict(np.load(FORMAT_1 / "expected.npz"))


@pytest.mark.parametrize("kind", ["ink", "raw", "photo"])
def test_preparation_1_gives_the_same_pixels(expected, kind):
    pixels = Preparation(kind, 16, 16, version=1).stacked(FORMAT_1 / name for name in IMAGES)
    np.testing.assert_allclose(pixels.astype(int), expected[kind], atol=1)


@pytest.mark.parametrize("kind", ["ink", "raw", "photo"])
def test_preparation_2_gives_the_same_pixels(kind):
    paths = [*(FORMAT_1 / name for name in IMAGES), *(AWKWARD / name for name in SURROUNDED)]
    pixels = Preparation(kind, 16, 16, version=2).stacked(paths)
    np.testing.assert_allclose(pixels.astype(int), np.load(FORMAT_2 / "pixels.npz")[kind], atol=1)


def test_model_file_1_gives_the_same_embedding_and_probability(expected):
    recognizer = Recognizer.load(FORMAT_1 / "model.safetensors")
    clean, shadow = (FORMAT_1 / name for name in IMAGES[:2])
    np.testing.assert_allclose(recognizer.embed(clean), expected["embedding"], atol=1e-4)
    assert recognizer.verify(clean, shadow) == pytest.approx(expected["probability"], abs=1e-2)


def test_saved_references_1_open_whole(expected):
    recognizer = Recognizer.load(FORMAT_1 / "references.safetensors")
    assert recognizer.labels == ["007", "α, β"]
    (prediction,) = recognizer.predict(FORMAT_1 / "clean.png")
    assert (prediction.label, prediction.reference, prediction.known) == ("007", "clean.png", True)
    np.testing.assert_allclose([m.score for m in prediction.ranked], expected["scores"], atol=1e-2)


def test_saved_references_2_open_with_an_attached_file_and_a_pickled_head():
    recognizer = Recognizer.load(FORMAT_2 / "references.safetensors", trust=True)
    (prediction,) = recognizer.predict(FORMAT_1 / "shadow.jpg")
    expected = json.loads((FORMAT_2 / "expected.json").read_text())
    assert {m.label: m.score for m in prediction.ranked} == pytest.approx(expected, abs=1e-2)


def test_saved_references_2_open_with_their_embeddings_and_places():
    recognizer = Recognizer.load(FORMAT_2 / "embedded.safetensors")
    (prediction,) = recognizer.predict(FORMAT_1 / "shadow.jpg")
    expected = json.loads((FORMAT_2 / "embedded.json").read_text())
    assert {m.label: m.score for m in prediction.ranked} == pytest.approx(expected, abs=1e-2)


def test_the_first_releases_pretrained_model_is_kept_and_its_runs_start_from_it():
    digest = hashlib.sha256(model_path("pretrained_v1").read_bytes()).hexdigest()
    assert digest.startswith("392386bd976d5f3c")
    Path("config.yaml").write_text(
        (FORMAT_1 / "stopped/config.yaml").read_text().replace("init: null", "init: pretrained")
    )
    assert read_config(Path())["init"] == "pretrained_v1"


def test_split_1_is_read():
    splits = [split for own in read_split(FORMAT_1).values() for split in own.values()]
    assert [splits.count(name) for name in ("train", "validation", "test")] == [8, 6, 6]


def test_checkpoint_1_resumes():
    shutil.copytree(FORMAT_1 / "stopped", "run")
    shutil.copy("run/checkpoints/last.ckpt", "run/checkpoints/best.ckpt")
    stopped = torch.load("run/checkpoints/last.ckpt", weights_only=True)
    result = call("train", "resume=run").succeeded()
    assert f"Resuming from step {stopped['global_step']}." in result.err
    assert metrics("run")["steps"] == 40 > stopped["global_step"]
    assert metrics("run")["preparation"]["version"] == 1
    ended = torch.load("run/checkpoints/last.ckpt", weights_only=True)
    assert max(state["step"] for state in ended["optimizer_states"][0]["state"].values()) == 40


def test_metrics_1_are_reported():
    call("report", FORMAT_1 / "finished", "--out", "report").succeeded()
    with Path("report/results.csv").open() as file:
        reported = [float(row["accuracy"]) for row in csv.DictReader(file)]
    stored = [row["accuracy"] for row in metrics(FORMAT_1 / "finished")["results"]]
    assert reported == pytest.approx(stored, abs=1e-5)
