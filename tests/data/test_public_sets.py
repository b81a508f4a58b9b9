import gzip
import shutil
import struct
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from tests.support.makers import add_litter
from twincaps.data import Glyphs, Mnist, Omniglot
from twincaps.data.sources.mnist import parse_idx
from twincaps.data.sources.omniglot import parse_run_labels
from twincaps.errors import TwincapsError

SPLITS = ("train", "validation", "test")
LINES = [f"run01/test/item{n:02}.png run01/training/class{21 - n:02}.png" for n in range(1, 21)]


def idx(array):
    return (
        struct.pack(f">3sB{array.ndim}I", b"\0\0\x08", array.ndim, *array.shape) + array.tobytes()
    )


@given(arrays("uint8", array_shapes(max_dims=3)), st.integers(1, 20))
def test_idx_reads_whole_files_only(array, lost):
    assert np.array_equal(parse_idx(idx(array)), array)
    with pytest.raises(ValueError):
        parse_idx(idx(array)[:-lost])


@given(st.integers(0, 5), st.binary(max_size=24))
def test_any_bytes_are_an_exact_idx_file_or_a_value_error(axes, rest):
    assert parse_idx(idx(np.frombuffer(rest, "uint8"))).tobytes() == rest
    content = b"\0\0\x08" + bytes([axes]) + rest
    with suppress(ValueError):
        assert idx(parse_idx(content)) == content


@given(st.permutations(LINES), st.sampled_from(["\n", "\r\n", "\r", "\n\n"]), st.booleans())
def test_run_labels_survive_any_line_ending(lines, ending, mark):
    content = ending.join(lines).encode("utf-8-sig" if mark else "utf-8")
    assert parse_run_labels("run01", content) == dict(line.split() for line in LINES)


@given(st.integers(0, 999), st.integers(0, 30), st.binary(max_size=5))
def test_damaged_run_labels_never_give_other_answers(start, length, noise):
    content = "\n".join(LINES).encode()
    assert len(parse_run_labels("run01", content)) == 20
    with suppress(ValueError):
        found = parse_run_labels("run01", content[:start] + noise + content[start + length :])
        assert found == dict(line.split() for line in LINES)


def test_glyph_splits_share_no_alphabet():
    groups = [{sample.group for sample in Glyphs().samples(split)} for split in SPLITS]
    assert [len(each) for each in groups] == [16, 3, 3] and len(set.union(*groups)) == 22


def test_damaged_archives_are_named(monkeypatch):
    monkeypatch.setenv("TWINCAPS_DATA", ".")
    Path("omniglot").mkdir()
    Path("omniglot/images_evaluation.zip").write_bytes(b"<html>")
    with pytest.raises(TwincapsError, match=r"images_evaluation\.zip is damaged.*Delete it"):
        Omniglot().samples("test")
    zipfile.ZipFile("omniglot/images_evaluation.zip", "w").close()
    with pytest.raises(TwincapsError, match="0 of the 13,180 files"):
        Omniglot().samples("test")
    Path("mnist").mkdir()
    Path("mnist/t10k-images-idx3-ubyte.gz").write_bytes(gzip.compress(bytes(99))[:-4])
    with pytest.raises(TwincapsError, match=r"ubyte\.gz is damaged"):
        Mnist().samples("test")


@pytest.mark.parametrize(
    ("background", "characters", "alphabets"),
    [("background", 793, 26), ("background_small1", 136, 5), ("background_small2", 156, 5)],
)
def test_omniglot_splits_share_no_alphabet(real_data, background, characters, alphabets):
    splits = [Omniglot(background).samples(split) for split in SPLITS]
    assert [len(samples) for samples in splits] == [20 * characters, 20 * 171, 20 * 659]
    assert len({s.group for samples in splits for s in samples}) == alphabets + 4 + 20


def test_an_unpacked_folder_reads_as_its_archive(real_data, monkeypatch):
    packed = [(s.name, s.label, s.read()) for s in Omniglot().samples("official")]
    shutil.unpack_archive(real_data / "omniglot/all_runs.zip", "omniglot/all_runs")
    add_litter("omniglot/all_runs")
    monkeypatch.setenv("TWINCAPS_DATA", ".")
    assert [(s.name, s.label, s.read()) for s in Omniglot().samples("official")] == packed


def test_mnist_is_split_by_image(real_data):
    splits = [Mnist().samples(split) for split in SPLITS]
    assert len({sample.name for samples in splits for sample in samples}) == 70_000
    assert "".join(sample.label for sample in splits[2][:10]) == "7210414959"
