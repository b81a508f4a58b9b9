import io
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from tests.support import forms
from tests.support.harness import AWKWARD, ROOT, call
from tests.support.makers import glyph
from twincaps import Recognizer
from twincaps.errors import ImageError
from twincaps.images.decoding import decode, opened

REFERENCES = ROOT / "examples/symbols/references"


@pytest.fixture(scope="module")
def recognizer():
    recognizer = Recognizer.load()
    recognizer.add_folder(REFERENCES)
    return recognizer


@pytest.mark.parametrize("name", ["exif.jpg", "phone.avif", "archive.jp2", "scan.pdf", "lab.tif"])
def test_an_awkward_file_is_answered_as_the_clean_one(recognizer, name):
    found, clean = recognizer.predict([AWKWARD / name, AWKWARD / "clean.png"])
    assert (found.label, found.known) == ("key", True)
    assert found.score == pytest.approx(clean.score, abs=1.5)


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "WEBP", "JPEG"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_picture_is_turned_upright_once(kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    content = forms.saved(glyph(0).crop((0, 0, 90, 70)), kind, exif=exif)[1]
    expected = np.array(ImageOps.exif_transpose(Image.open(io.BytesIO(content))))
    assert expected.shape[0] == (90 if orientation > 4 else 70)
    assert np.array_equal(decode(content), expected)
    assert np.array_equal(decode(decode(content)), expected)


def test_exif_that_is_all_garbage_is_ignored():
    assert np.array_equal(decode(forms.saved(glyph(0), exif=b"Exif\0\0garbage")[1]), glyph(0))


def test_open_files_and_pipes_are_read(recognizer):
    path = AWKWARD / "scan.pdf"
    reading, writing = os.pipe()
    os.write(writing, path.read_bytes())
    os.close(writing)
    with path.open("rb") as file, os.fdopen(reading, "rb") as pipe:
        answers = [recognizer.predict(each) for each in (path, file, file, pipe)]
    assert answers[1:] == answers[:-1] and len(answers[0]) == 1


def test_python_answers_the_first_page_and_warns_of_the_rest(recognizer):
    with pytest.warns(UserWarning, match=r"two_pages\.tif has 2 pages"):
        (prediction,) = recognizer.predict(AWKWARD / "two_pages.tif")
    assert prediction.label == "key"


@pytest.mark.parametrize("suffix", [".tif", ".pdf"])
def test_the_command_answers_each_page(suffix):
    key, house = (Image.open(REFERENCES / f"{name}.png") for name in ("key", "house"))
    key.save(f"book{suffix}", save_all=True, append_images=[Image.new("L", (50, 50), 255), house])
    result = call("predict", REFERENCES, f"book{suffix}", "--json")
    result.failed(1, f"book{suffix}, page 2: it is blank", "1 of 3")
    found = [(record["page"], record.get("label")) for record in result.records]
    assert found == [(1, "key"), (2, None), (3, "house")]


def test_a_thumbnail_in_a_tiff_is_no_page():
    thumbnail = glyph(0).reduce(4)
    thumbnail.encoderinfo = {"tiffinfo": {254: 1}}
    glyph(0).save("scan.tif", save_all=True, append_images=[thumbnail, glyph(1)])
    with opened("scan.tif") as pages:
        assert np.array_equal([page() for page in pages], [glyph(0), glyph(1)])


def test_a_tiff_that_is_cut_off_keeps_its_whole_pages():
    content = forms.saved(glyph(0), "TIFF", save_all=True, append_images=[glyph(1)])[1]
    with opened(content[: len(content) // 2 + 20]) as (first, second):
        assert np.array_equal(first(), glyph(0))
        with pytest.raises(ImageError, match="cut off"):
            second()


def test_threads_may_read_pdfs_at_once():
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(decode, [AWKWARD / "scan.pdf"] * 8)
    assert others == [first] * 7


def test_files_that_are_passed_over_are_counted_and_named():
    Path("queries").mkdir()
    for name in ("phone.avif", "archive.jp2", "scan.pdf"):
        Path("queries", name).write_bytes((AWKWARD / name).read_bytes())
    for name in ("drawing.svg", "letter.docx", "notes.txt", "Thumbs.db"):
        Path("queries", name).write_text("x")
    result = call("predict", REFERENCES, "queries", "--json").succeeded()
    assert [record["label"] for record in result.records] == ["key"] * 3
    assert result.err.split()[-2:] == ["queries/drawing.svg", "queries/letter.docx"]
    assert "Passed over 2 files" in result.err


@pytest.mark.parametrize("name", ["phone.avif", "archive.jp2", "scan.pdf", "two_pages.tif"])
@given(share=st.floats(0, 0.4))
def test_a_file_that_lacks_its_greater_part_is_refused_with_a_message(name, share):
    content = (AWKWARD / name).read_bytes()
    with pytest.raises(ImageError, match=r"not an image|cut off"):
        decode(content[: int(share * len(content))])


def test_a_pdf_may_have_bytes_before_its_header():
    content = (AWKWARD / "scan.pdf").read_bytes()
    assert decode(b"Content-Type: application/pdf\r\n\r\n" + content) == decode(content)


def test_each_picture_of_a_heif_is_a_page():
    first, second = (Image.new("RGB", (64, side), "white") for side in (64, 96))
    first.save("two.heic", save_all=True, append_images=[second], primary_index=1)
    with opened("two.heic") as pages:
        assert [page().size for page in pages] == [first.size, second.size]
