"""The first reading."""

import re
import string
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont, ImageOps
from rapidfuzz.distance import Levenshtein
from scipy import ndimage

import twincaps
from tests.support.composing import SANS, SERIF, composed, own_crop, photographed, printed, trimmed
from tests.support.makers import glyph, tiny_model
from twincaps import Recognizer, TwincapsError
from twincaps.books.components import MAX_COMPONENTS
from twincaps.models.calibration import Calibration

transcribe = partial(twincaps.transcribe, quick=True)

TEXT = "Old oaks bow, so Sam said.\nA fox jumped the river\n"
CHARACTERS = string.ascii_lowercase + "AOS.,"


@pytest.fixture(scope="module")
def letters():
    recognizer = Recognizer.load()
    recognizer.add_font(SANS, CHARACTERS)
    return recognizer


def symbols(page):
    return [symbol for line in page.lines for symbol in line.symbols]


def labels(page):
    return "".join(symbol.label for symbol in symbols(page))


@pytest.mark.parametrize("degrees", [0, -6])
def test_a_photo_is_read_with_its_spaces_dots_and_sizes(letters, degrees):
    (page,) = transcribe(letters, photographed(printed(TEXT), degrees, np.random.default_rng(0)))
    assert page.text == TEXT


def test_light_ink_and_ruled_paper_change_nothing(letters):
    ruled = printed(TEXT)
    for y in (68, 128):
        ImageDraw.Draw(ruled).line((0, y, ruled.width, y), 60, 2)
    for picture in (ImageOps.invert(printed(TEXT)), ruled):
        assert labels(*transcribe(letters, picture)) == "".join(TEXT.split())


def test_a_tight_crop_of_a_line_keeps_its_dots_and_a_loose_one_drops_its_neighbours(letters):
    assert labels(*transcribe(letters, trimmed(printed("mini, ami", size=80)))) == "mini,ami"
    three = printed("gypsy jay\nmini swan\nhalf klt")
    assert labels(*transcribe(letters, three.crop((0, 70, three.width, 164)))) == "miniswan"


def test_touching_symbols_come_apart():
    recognizer, text = Recognizer.load(), "the hunters keep their horses"
    for character in set(text) - {" "}:
        recognizer.add(character, own_crop(character, SERIF))
    picture = printed(text, SERIF, shift=-3)
    marks = ndimage.label(np.asarray(picture) < 128, np.ones((3, 3)))[1]
    true = text.replace(" ", "")
    assert Levenshtein.distance(labels(*transcribe(recognizer, picture)), true) <= 3
    assert len(true) - marks >= 6


@pytest.mark.parametrize("direction", ["ltr", "rtl", "ttb"])
def test_reading_order_and_boxes(direction):
    recognizer, rows = Recognizer.load(), [[0, 1, 2, None, 3, 4], [5, 4, 3, 2, None, 0]]
    for character in range(6):
        recognizer.add(str(character), glyph(character))
    turn = Image.Transpose.TRANSPOSE if direction == "ttb" else None
    pictures = [
        [None if c is None else glyph(c).transpose(turn) if turn else glyph(c) for c in row]
        for row in rows
    ]
    picture, boxes = composed(pictures, np.random.default_rng(0))
    expected = {"ltr": "012 34\n5432 0\n", "rtl": "43 210\n0 2345\n", "ttb": "5432 0\n012 34\n"}
    if turn:
        picture, boxes = picture.transpose(turn), [(t, x, b, r) for x, t, r, b in boxes]
    (page,) = transcribe(recognizer, picture, direction)
    assert page.text == expected[direction]
    np.testing.assert_allclose(sorted(s.box for s in symbols(page)), sorted(boxes), atol=2)


def test_boxes_on_a_turned_page_are_in_its_own_pixels(letters):
    picture = printed("wave on wave").rotate(5, Image.BICUBIC, True, fillcolor=255)
    marks = ndimage.find_objects(ndimage.label(np.asarray(picture) < 128, np.ones((3, 3)))[0])
    boxes = sorted((x.start, y.start, x.stop, y.stop) for y, x in marks)
    (page,) = transcribe(letters, picture)
    np.testing.assert_allclose([symbol.box for symbol in symbols(page)], boxes, atol=2)


def test_a_stranger_is_marked_and_keeps_its_place(letters):
    (page,) = transcribe(letters, printed("the ж river ⴳ runs"))
    assert [symbol.known for symbol in symbols(page)] == [
        each.isascii() for each in "theжriverⴳruns"
    ]
    assert re.fullmatch(r"the \[.\?\] river \[.\?\] runs\n", page.text)


def test_a_blank_page_has_no_lines_and_one_symbol_has_one(letters):
    white, random = Image.new("L", (600, 400), 255), np.random.default_rng(0)
    for picture in (white, photographed(white, 3, random)):
        assert transcribe(letters, picture)[0].lines == []
    assert labels(*transcribe(letters, printed("k"))) == "k"


def test_too_many_marks_are_refused(letters):
    line = np.asarray(printed("i" * 200, size=16, shift=2))[10:34]
    with pytest.raises(TwincapsError, match=f"marks, over the limit of {MAX_COMPONENTS:,}"):
        transcribe(letters, np.tile(line, (60, 1)))


def test_with_no_text_shaper_a_combining_mark_is_refused_with_the_cause(monkeypatch):
    monkeypatch.setattr(ImageFont.core, "HAVE_RAQM", False)
    recognizer = Recognizer(tiny_model())
    with pytest.raises(TwincapsError, match="FriBiDi"):
        recognizer.add_font(SANS, "aq\u0301")
    recognizer.add_font(SANS, "ae\u0301")
    assert recognizer.labels == ["a", "é"]


def test_a_font_that_lacks_a_character_names_it_and_adds_none():
    recognizer = Recognizer(tiny_model())
    with pytest.raises(TwincapsError, match=r"ᚠ \(U\+16A0\)"):
        recognizer.add_font(SANS, "abᚠ")
    recognizer.add_font(SANS, "a e\u0301 a")
    assert recognizer.labels == ["a", "é"]


@settings(max_examples=25)
@given(st.integers(1, 90), st.integers(1, 200), st.integers(0, 99), st.sampled_from(["ltr", "ttb"]))
def test_any_scribble_gives_boxes_inside_the_picture(height, width, seed, direction):
    random, picture = np.random.default_rng(seed), Image.new("L", (width, height), 255)
    for _ in range(seed % 7):
        points = (random.random((3, 2)) * picture.size).ravel().tolist()
        ImageDraw.Draw(picture).line(points, 0, int(random.integers(1, 9)))
    model = tiny_model()
    model.calibration = Calibration(1, 0, [1], [0.1, 0.9], [[1, -1]])
    recognizer = Recognizer(model)
    recognizer.add("a", glyph(0))
    (page,) = transcribe(recognizer, picture, direction)
    for symbol in symbols(page):
        left, top, right, bottom = symbol.box
        assert 0 <= left < right <= width and 0 <= top < bottom <= height
        assert 0 <= symbol.probability <= 1
