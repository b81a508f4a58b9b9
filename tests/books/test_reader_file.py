"""A reader's two files, and those of each format version."""

import shutil
from pathlib import Path

import pytest
from safetensors.torch import load_file

from tests.support.composing import TYPED, printed, typed_lines
from tests.support.harness import ROOT, call
from twincaps import Reader, learn, transcribe
from twincaps.formats.tensors import read_checked, with_checksum

FIXTURES = ROOT / "tests/books/fixtures/reader"


@pytest.fixture
def reader():
    typed_lines(TYPED[:3])
    Path("text.txt").write_text("to bed a toad\n")
    call("learn", "typed", "--text=text.txt", "--steps=1", "--out=a.reader").succeeded()
    return Path("a.reader")


def test_a_reader_holds_none_of_its_lines_and_reads_without_them(reader):
    typed = Reader.load(reader).with_lines().training_set.typed
    own, lines = reader.read_bytes(), Path("a.reader.lines").read_bytes()
    for secret in (*(x.text.encode() for x in typed), *(x.pixels[24].tobytes() for x in typed)):
        assert secret in lines and secret not in own
    Path("a.reader.lines").unlink()
    result = call("transcribe", reader, "typed/0.png").succeeded()
    assert result.out.strip() and ".lines" not in result.err


def test_learning_on_keeps_every_line_and_text_and_a_line_typed_again_is_mended(reader):
    typed_lines(TYPED[3:], "more")
    shutil.copy("typed/0.png", "more/again.png")
    Path("more/again.gt.txt").write_text("a boat to bet")
    shutil.rmtree("typed")
    Reader.load(reader).save("moved")
    call("learn", "moved", "more", "--steps=1", "--out=b.reader").succeeded()
    kept = Reader.load("b.reader").with_lines().training_set
    assert sorted(line.text for line in kept.typed) == sorted(["a boat to bet", *TYPED[1:]])
    assert kept.texts == ["to bed a toad"]


@pytest.mark.parametrize("phrase", ["is missing", "is another reader's"])
def test_learning_on_says_when_the_lines_are_not_there(reader, phrase):
    Path("a.reader.lines").unlink()
    if "another" in phrase:
        shutil.copy(FIXTURES / "v2.safetensors.lines", "a.reader.lines")
    typed_lines(TYPED[3:], "more")
    result = call("learn", reader, "more", "--steps=1", "--out=b.reader").succeeded()
    assert "a.reader.lines is" in result.err and phrase in result.err


def test_learning_on_without_the_lines_keeps_what_the_language_model_knew():
    shutil.copy(FIXTURES / "v2.safetensors", "alone")
    typed_lines(["A bad deed", "A toad ate oat", "at tea A dote a bet", "be a bat at tea"])
    state = learn(["alone", "typed"], steps=1).state
    context = state.language.start
    for number in state.book.classes_in("a boat"):  # which only the earlier lines had
        context, odds = state.language.after(context, number)
    runs = [tuple(run) for part in state.language.parts for run in part.runs.tolist()]
    assert (
        odds > 2
        and (*context[1:], state.language.kinds[state.book.labels.index("a")], context[0]) in runs
    )


def test_a_reader_alone_has_nothing_to_learn_on_from(reader):
    Path("a.reader.lines").unlink()
    call("learn", reader, "--out=b.reader").failed(1, "nothing to learn")


def test_a_file_in_the_place_of_the_lines_is_kept():
    typed_lines(TYPED[:1])
    Path("a.reader.lines").write_text("mine")
    call("learn", "typed", "--out=a.reader").failed(2, "a.reader.lines is there already")


def test_a_reader_of_version_1_opens_whole_and_parts_with_its_lines():
    old = Reader.load(FIXTURES / "v1.safetensors")
    assert (old.labels, old.meanings, old.direction) == ([*"abot"], {"a": "α"}, "ltr")
    old.save("new")
    stored = load_file(FIXTURES / "v1.safetensors")["line_pixels"]
    assert len(stored) and load_file("new.lines")["line_pixels"].equal(stored)
    for each in (old, Reader.load("new"), learn(old, steps=10)):
        assert transcribe(each, printed("to boat"), plain=True)[0].text == "to boαt\n"


def test_a_bracket_that_version_1_learnt_from_the_right_is_read_as_it_was_typed():
    description, tensors = read_checked(FIXTURES / "v1.safetensors", "twincaps_reader", 1)
    description |= {"labels": [*"א(בג"], "meanings": {}, "direction": "rtl"}
    tensors |= {name: tensors[name][:0] for name in ("glyphs", "glyph_pixels")}  # as if typed
    Path("old").write_bytes(with_checksum(tensors, "twincaps_reader", description))
    assert transcribe(Reader.load("old"), printed("to boat"), plain=True)[0].text == "גאב( בג\n"


def test_a_reader_of_version_2_opens_whole():
    old = Reader.load(FIXTURES / "v2.safetensors")
    assert (old.labels, old.direction, bool(old.state.language.parts)) == ([*"abdeot"], "ltr", True)
    assert transcribe(old, printed("a boat to bed"), plain=True)[0].text == "a boat to bed\n"
    kept = learn(old, steps=1).state.training_set
    assert sorted(x.text for x in kept.typed) == sorted(TYPED) and kept.texts and any(kept.glyphs)
