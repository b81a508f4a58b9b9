"""Version 2 of the preparation: what is round a symbol is not ink, and all of the symbol is."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps
from scipy import ndimage

from tests.support import stationery
from tests.support.composing import printed
from tests.support.harness import AWKWARD, ROOT
from tests.support.makers import glyph, likeness
from twincaps import Recognizer
from twincaps.data import Preparation

FIRST, SECOND = (Preparation("ink", 48, 48, version) for version in (1, 2))
BOX = [(40, 40), (200, 40), (200, 200), (40, 200), (40, 40)]
ACROSS, DOWN = [(40, 120), (200, 120)], [(120, 40), (120, 200)]
SYMBOLS = {
    "box": [BOX],
    "bar": [ACROSS],
    "cross": [ACROSS, DOWN],
    "grid": [BOX, ACROSS, DOWN],
    "crossed box": [BOX, [(40, 40), (200, 200)], [(200, 40), (40, 200)]],
    "dotted box": [BOX, [(117, 120), (123, 120)]],
    "seven": [[(40, 40), (200, 40), (90, 200)]],
}


def drawn(strokes, pen):
    page = Image.new("L", (240, 240), 255)
    for stroke in strokes:
        ImageDraw.Draw(page).line(stroke, 0, pen, "curve")
    return page


@pytest.mark.parametrize(
    "name", ["box.png", "ruled.png", "squared.png", "desk.jpg", "red_on_green.png"]
)
def test_an_awkward_picture_is_answered_as_the_clean_one(name):
    recognizer = Recognizer.load()
    recognizer.add_folder(ROOT / "examples/symbols/references")
    found, clean = recognizer.predict([AWKWARD / name, AWKWARD / "clean.png"])
    assert (found.label, found.known) == ("key", True)
    assert found.score == pytest.approx(clean.score, abs=1.5)


@pytest.mark.parametrize("kind", stationery.KINDS)
def test_any_stationery_gives_the_clean_drawing(kind):
    random = np.random.default_rng(0)
    for character in range(3):
        page = kind(glyph(character), random)
        for each in (page, stationery.scanned(page, random)):
            assert likeness(SECOND(each), SECOND(glyph(character))) > 0.9


@pytest.mark.parametrize("name", ["box.png", "squared.png", "desk.jpg"])
def test_a_large_photo_gives_what_a_small_one_does(name):
    small = Image.open(AWKWARD / name)
    assert likeness(SECOND(ImageOps.scale(small, 6)), SECOND(small)) > 0.95


@pytest.mark.parametrize("name", SYMBOLS)
@pytest.mark.parametrize("pen", [3, 8, 14])
def test_a_symbol_of_straight_lines_keeps_them(name, pen):
    symbol = drawn(SYMBOLS[name], pen)
    expected = FIRST(symbol)
    assert likeness(SECOND(symbol), expected) > 0.9
    if name != "bar":  # which would leave no paper
        tight = symbol.crop(ImageOps.invert(symbol).getbbox())
        assert likeness(SECOND(tight), expected) > 0.9


@pytest.mark.parametrize("kind", [stationery.boxed, stationery.ruled])
@pytest.mark.parametrize("name", ["box", "bar", "grid"])
def test_a_symbol_of_straight_lines_is_told_from_those_of_its_paper(kind, name):
    symbol = drawn(SYMBOLS[name], 8)
    assert likeness(SECOND(kind(symbol, np.random.default_rng(0))), SECOND(symbol)) > 0.9


def test_a_cell_that_is_cut_out_along_its_box_gives_the_drawing():
    cell = ImageOps.expand(ImageOps.expand(glyph(0), 20, 255), 3, 0)
    assert likeness(SECOND(cell), SECOND(glyph(0))) > 0.99


def test_a_solid_symbol_with_holes_is_no_sheet_of_paper():
    symbol = Image.new("L", (240, 240), 255)
    ImageDraw.Draw(symbol).rectangle((40, 40, 200, 200), 0)
    ImageDraw.Draw(symbol).line([(80, 80), (160, 100), (100, 160)], 255, 6)
    assert np.array_equal(SECOND(symbol), FIRST(symbol))


@pytest.mark.parametrize("gap", [25, 50, 75])
@pytest.mark.parametrize("turns", range(4))
def test_a_dot_well_clear_of_a_narrow_letter_is_in_the_frame(gap, turns):
    letter = drawn([[(120, 110), (120, 210)], [(116, 110 - gap), (124, 110 - gap)]], 8)
    assert ndimage.label(SECOND(letter.rotate(90 * turns))[0] > 127)[1] == 2


def test_a_speck_does_not_shrink_the_symbol():
    letter = drawn([[(120, 110), (120, 210)]], 8)
    dusty = letter.copy()
    dusty.paste(0, (120, 65, 122, 67))
    assert np.array_equal(SECOND(dusty), SECOND(letter))


@pytest.mark.parametrize("name", ["twelve_bit.tif", "float.tif"])
def test_a_deep_photo_matches_its_twin_of_eight_bits(name):
    deep = np.array(Image.open(AWKWARD / name))
    twin = (deep / 16 if name == "twelve_bit.tif" else deep * 255).clip(0, 255).astype("uint8")
    prepare = Preparation("photo", 32, 32)
    for source in (AWKWARD / name, deep):
        np.testing.assert_allclose(prepare(source).astype(int), prepare(twin), atol=2)


@pytest.mark.parametrize("blur", [0, 2])
def test_bold_print_in_a_tight_crop_is_not_taken_for_its_paper(blur):
    for letter in "abdegnors248BOS":
        page = Image.new("L", (100, 100), 225)
        ImageDraw.Draw(page).text((25, 10), letter, 70, ImageFont.load_default(60), stroke_width=2)
        box = page.point(lambda shade: shade < 150).getbbox()
        page = page.filter(ImageFilter.GaussianBlur(blur))
        assert likeness(SECOND(page.crop(box)), SECOND(page)) > 0.9, letter


def test_a_neighbour_that_the_crop_cuts_through_is_left_out():
    pair, alone = printed("ko", size=80, shift=2), printed("k", size=80)
    left, top, right, bottom = ImageOps.invert(alone).getbbox()
    crop = pair.crop((left - 4, top - 4, right + 9, bottom + 4))
    assert likeness(SECOND(crop), SECOND(alone)) > 0.98 > likeness(FIRST(crop), FIRST(alone))


@pytest.mark.parametrize("sides", [(30, 0, 0, 30), (0, 6, 0, 0), (12, 12, 0, 12)])
def test_a_scanners_border_is_no_part_of_the_symbol(sides):
    clean = Image.open(ROOT / "examples/symbols/references/fish.png").convert("L")
    prepare = Preparation("ink", 48, 48)
    for picture in (ImageOps.expand(clean, sides, 15), AWKWARD / "scan_border.png"):
        assert likeness(prepare(picture), prepare(clean)) > 0.9
    assert (
        likeness(Preparation("ink", 48, 48, 2)(AWKWARD / "scan_border.png"), prepare(clean)) < 0.5
    )


def test_strokes_along_two_sides_of_a_close_crop_are_no_border():
    symbol = Image.new("L", (90, 90), 255)
    ImageDraw.Draw(symbol).line([(0, 3), (86, 3), (86, 90)], 0, 8)
    ImageDraw.Draw(symbol).rectangle((15, 25, 62, 70), None, 0, 8)
    assert np.array_equal(*(Preparation("ink", 48, 48, version)(symbol) for version in (2, 3)))


@pytest.mark.parametrize("pen", [2, 3])
@pytest.mark.parametrize("shift", [0, 15])
def test_a_square_inside_a_square_is_told_from_a_square(pen, shift):
    inner = [(x / 3 + 80 + shift, y / 3 + 80) for x, y in BOX]
    recognizer = Recognizer.load()
    recognizer.add("one", drawn([inner], pen))
    recognizer.add("two", drawn([BOX, inner], pen))
    (found,) = recognizer.predict(drawn([BOX, inner], pen).rotate(2, Image.BILINEAR, fillcolor=255))
    assert found.label == "two" and found.score > found.ranked[1].score + 3


@pytest.mark.parametrize("character", range(6))
def test_a_forms_box_still_goes(character):
    page = stationery.boxed(glyph(character), np.random.default_rng(character))
    assert likeness(Preparation("ink", 48, 48)(page), SECOND(glyph(character))) > 0.9
