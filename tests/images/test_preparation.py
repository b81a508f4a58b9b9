import io
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps

from tests.support import forms
from tests.support.makers import glyph, likeness
from twincaps.data import Omniglot, Preparation
from twincaps.errors import ImageError
from twincaps.models import load_model

INK = Preparation("ink", 48, 48)


@pytest.mark.parametrize("form", forms.FORMS)
def test_every_form_matches_its_clean_twin(form):
    random, least = np.random.default_rng(0), 0.95 if form in forms.LOSSY else 0.995
    for character in range(4):
        drawing = glyph(character)
        assert likeness(INK(form(drawing, random)[1]), INK(drawing)) > least


def test_in_each_form_95_of_100_real_drawings_keep_their_label(real_data):
    check = forms.LabelCheck(load_model(), Omniglot().samples("validation"))
    kept = {form.__name__: check.labels_kept(form) for form in forms.FORMS}
    assert min(kept.values()) >= 95, kept


def test_ink_is_centred_and_scaled_by_its_spread():
    ink = INK(glyph(1))[0] / 255
    rows, columns = np.mgrid[:48, :48] + 0.5
    centre = [np.average(axis, weights=ink) for axis in (rows, columns)]
    variance = np.average((rows - 24) ** 2 + (columns - 24) ** 2, weights=ink) / 2
    assert centre == pytest.approx([24, 24], abs=0.3)
    assert 24 / np.sqrt(variance) == pytest.approx(2.7, abs=0.1)


@pytest.mark.parametrize("pen", [1, 2, 5, 12])
def test_a_fine_pen_gives_as_much_ink_as_an_ordinary_one(pen):
    def triangle(width):
        page = Image.new("L", (600, 600), 255)
        ImageDraw.Draw(page).line([80, 500, 300, 90, 520, 470, 80, 500], 0, width, "curve")
        return INK(page)

    assert likeness(triangle(pen), triangle(28)) > 0.98
    assert triangle(pen).mean() == pytest.approx(triangle(28).mean(), rel=0.15)


@given(st.integers(0, 20), st.integers(0, 150), st.integers(0, 150))
def test_where_the_drawing_lies_changes_nothing(character, left, top):
    page = Image.new("L", (280, 260), 255)
    page.paste(glyph(character), (left, top))
    assert np.array_equal(INK(page), INK(glyph(character)))


@pytest.mark.parametrize("kind", ["ink", "raw"])
def test_light_ink_matches_dark_and_one_bit_images_are_smoothed(kind):
    prepare = Preparation(kind, 32, 32)
    assert likeness(prepare(ImageOps.invert(glyph(2))), prepare(glyph(2))) > 0.999
    assert len(np.unique(prepare(glyph(2).convert("1")))) > 20


def test_raw_keeps_the_frame():
    assert np.array_equal(Preparation("raw", 105, 105)(glyph(0))[0], 255 - np.array(glyph(0)))


def test_photo_keeps_colour_and_reads_deep_and_transparent_files():
    prepare = Preparation("photo", 16, 16)
    colours = np.random.default_rng(0).integers(0, 256, (16, 16, 3), "uint8")
    assert np.array_equal(prepare(colours), colours.transpose(2, 0, 1))
    deep = Image.fromarray(colours[..., 0].astype("uint16") * 257)
    assert np.array_equal(prepare(forms.saved(deep)[1]), prepare(colours[..., 0]))
    assert np.array_equal(prepare(forms.on_transparency(glyph(0), "black")), prepare(glyph(0)))


@pytest.mark.parametrize("scale", [1, 1 / 255, 257])
def test_arrays_of_any_range_match_the_image(scale):
    assert np.array_equal(INK(np.array(glyph(0)).astype(float) * scale), INK(glyph(0)))


def test_blank_pages_are_refused_even_with_noise_and_shade():
    noise = np.random.default_rng(0).normal(200, 4, (300, 300)) + np.linspace(0, 40, 300)
    for blank in (Image.new("L", (50, 50), 255), Image.new("RGBA", (50, 50)), forms.picture(noise)):
        with pytest.raises(ImageError, match="blank"):
            INK(blank)


@pytest.mark.parametrize("side", [10_001, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    content = bytearray(forms.saved(Image.new("1", (1, 1)))[1])
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    Path("huge.png").write_bytes(content)
    with pytest.raises(ImageError, match=r"huge\.png: .*100 million"):
        INK("huge.png")


@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 99), st.floats(0, 1))
def test_any_picture_gives_ink_or_is_called_blank(height, width, seed, share):
    random = np.random.default_rng(seed)
    picture = (random.random((height, width)) < share) * random.integers(seed, 256, (height, width))
    content = io.BytesIO()
    Image.fromarray(picture.astype("uint8")).save(content, "PNG")
    try:
        assert INK(content.getvalue()).max() > 0
    except ImageError as error:
        assert "blank" in str(error)
        assert min(height, width) < 12 or not 0.02 < (picture > 128).mean() < 0.1
