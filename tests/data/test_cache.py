import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from tests.support.makers import glyph, save_glyph
from twincaps.data import Preparation, Sample
from twincaps.data.cache import prepare_samples
from twincaps.data.source import DataSource
from twincaps.errors import PagesLeft
from twincaps.evaluation.held_out import HeldOut
from twincaps.evaluation.settings import EvaluationSettings
from twincaps.images import workers
from twincaps.keys import Limits

INK = Preparation("ink", 16, 16)
EXPECTED = INK.stacked(glyph(character) for character in range(6))


@pytest.fixture(autouse=True)
def own_cache(monkeypatch):
    monkeypatch.setenv("TWINCAPS_CACHE", "cache")


def load(reads, preparation=INK):
    def reader(character):
        return lambda: reads.append(character) or glyph(character)

    samples = [Sample(str(n), "label", reader(n), "stamp") for n in range(6)]
    return prepare_samples(samples, preparation)[0].pixels()


def test_images_are_decoded_once_for_each_preparation():
    reads = []
    assert np.array_equal(load(reads), EXPECTED) and np.array_equal(load(reads), EXPECTED)
    assert len(reads) == 6
    assert not np.array_equal(load(reads, Preparation("raw", 16, 16)), EXPECTED)


def test_jobs_that_fill_the_cache_at_once_decode_once():
    reads = []
    with ThreadPoolExecutor(4) as jobs:
        assert all(np.array_equal(found, EXPECTED) for found in jobs.map(load, [reads] * 4))
    assert len(reads) == 6
    assert not list(Path("cache").glob(".*"))


def test_a_changed_file_is_read_again():
    for character in (0, 1):
        path = save_glyph("a.png", character)
        os.utime(path, (character, character))
        images, _ = prepare_samples([Sample.of_file(path, "a")], INK)
        assert np.array_equal(images.pixels()[0], EXPECTED[character])


@pytest.mark.parametrize("pattern", ["*.uint8", "*.json"])
@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-5], lambda b: b[::-1]])
def test_a_damaged_cache_is_rebuilt(pattern, damage):
    load([])
    (path,) = Path("cache").glob(pattern)
    path.write_bytes(damage(path.read_bytes()))
    assert np.array_equal(load([]), EXPECTED)


def test_an_unwritable_cache_leaves_the_images_in_memory(caplog):
    Path("cache").write_text("a file, which even root cannot use as a folder")
    assert np.array_equal(load([]), EXPECTED)
    assert "TWINCAPS_CACHE" in caplog.text


def test_workers_give_the_same_pixels_faults_and_warnings(monkeypatch):
    monkeypatch.setattr(workers, "SECONDS_A_BLOCK", 1e-9)
    monkeypatch.setattr(workers, "SECONDS_A_WORKER", 1e-9)
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    glyph(5).save("two.tif", save_all=True, append_images=[glyph(0)])
    save_glyph("open.png", 4)
    with Path("open.png").open("rb") as file, pytest.warns(PagesLeft, match="two.tif has 2 pages"):
        pictures = [*map(glyph, range(4)), b"words", file, "two.tif"]
        samples = [Sample(f"n{n}", "a", lambda x=x: x, "") for n, x in enumerate(pictures)]
        here = []
        monkeypatch.setattr(workers, "_prepared", noting(workers._prepared, here))
        images, skipped = prepare_samples(samples, INK)
    assert np.array_equal(images.pixels(), EXPECTED) and len(here) == 3
    assert skipped == ["n4: it is not an image that can be read"]


def noting(work, calls):
    return lambda *arguments: calls.append(arguments) or work(*arguments)


def test_an_evaluation_prepares_only_its_sample():
    class Drawn(DataSource):
        def samples(self, split):
            return [
                Sample(f"{split}{n}", f"{split}{n // 6}", noting(partial(glyph, n // 6), reads), "")
                for n in range(60)
            ]

    reads, settings = [], EvaluationSettings(max_classes=4, images_per_class=2)
    held_out = HeldOut.of(Drawn(), "test", INK, settings, Limits({"evaluation.images_per_class"}))
    assert len(reads) == 8
    classes = [int(name[4:]) for name in held_out.images.classes]
    assert np.array_equal(held_out.images.pixels(), INK.stacked(map(glyph, classes)))
