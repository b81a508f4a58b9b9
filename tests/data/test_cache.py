import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from tests.makers import glyph, save_glyph
from twincaps.data import Preparation, Sample
from twincaps.data.cache import prepare_samples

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
