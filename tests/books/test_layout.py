"""Finding lines, their order, and the pages that used to fail with no word."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html
from PIL import Image, ImageOps
from rapidfuzz.distance import Levenshtein

import twincaps
from tests.support.composing import SANS, SERIF, composed, printed
from tests.support.harness import ROOT, call
from tests.support.makers import glyph
from twincaps import Recognizer
from twincaps.books.layout.order import in_reading_order
from twincaps.books.layout.page import Scan, Segmenter
from twincaps.books.layout.scoring import LayoutScore
from twincaps.books.lines import TextLine

transcribe = partial(twincaps.transcribe, quick=True)

ODD = ROOT / "tests/books/fixtures/odd_pages"
CONTROL = (ODD / "control/truth.txt").read_text()


@pytest.fixture(scope="module")
def letters():
    recognizer = Recognizer.load()
    recognizer.add_folder(ODD / "references")
    return recognizer


@pytest.fixture(scope="module", params=["first reading", "reader"])
def either(request, letters):
    """The reader learns from one command's worth of sizes, inks, turns and scripts."""
    if request.param == "first reading":
        return letters
    cases = "small_11px", "upside_down", "red_lines", "rtl_numbers"
    return twincaps.learn(letters, [ODD / case / "page.png" for case in cases], steps=120)


def best_guesses(page):
    return page.text.replace("[", "").replace("?]", "")


def error_rate(page, truth):
    ours, theirs = ("".join(normalize("NFC", own).split()) for own in (best_guesses(page), truth))
    return Levenshtein.distance(ours, theirs) / len(theirs)


@pytest.mark.parametrize(
    ("case", "most"),
    [
        *[("control", 0), ("accents", 0), ("number_large", 0), ("small_11px", 0.15)],
        *[(case, 0.02) for case in ("red_lines", "inverted_band", "drop_capital", "two_columns")],
        ("underlined_words", 0.02),
    ],
)
def test_an_odd_page_reads_as_a_plain_one(either, case, most):
    (page,), truth = (
        transcribe(either, ODD / case / "page.png"),
        (ODD / case / "truth.txt").read_text(),
    )
    assert error_rate(page, truth) <= most and not page.warnings
    assert len(page.lines) == len(truth.splitlines())


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_page_on_its_side_or_its_head_is_read_with_boxes_in_its_own_pixels(
    either, letters, turns
):
    picture = (
        Image.open(ODD / "control/page.png").crop((0, 0, 1100, 285)).rotate(90 * turns, expand=True)
    )
    (page,) = transcribe(either, picture)
    assert best_guesses(page).splitlines() == CONTROL.splitlines()[:3]
    first = picture.crop(page.lines[0].symbols[0].box).rotate(-90 * turns, expand=True)
    assert letters.predict(ImageOps.expand(first, 8, "white"))[0].label == "t"


def test_numbers_in_a_line_from_the_right_keep_their_order(either):
    (page,) = transcribe(either, ODD / "rtl_numbers/page.png", "rtl")
    truth = (ODD / "rtl_numbers/truth.txt").read_text()
    assert page.text == truth
    assert [symbol.label for symbol in page.lines[0].symbols] == [*"".join(truth.split()[:4])]


@pytest.mark.parametrize("case", ["blank_dusty", "blank_show_through"])
def test_a_blank_page_has_no_lines_and_is_no_failure(case):
    result = call("segment", ODD / case / "page.jpg", "--json").succeeded()
    assert result.records[0]["lines"] == [] and "No lines" in result.err


def test_faint_writing_is_not_taken_for_show_through(letters):
    picture = printed("a pilot kept watch\nfrom the bridge", SERIF).point(
        lambda shade: 175 + shade // 5
    )
    assert best_guesses(*transcribe(letters, picture)) == "a pilot kept watch\nfrom the bridge\n"


def test_a_page_that_cannot_be_read_says_so():
    printed("жущ фылд юяцш\nэъя бджщ ыюф").save("page.png")
    result = call(
        "transcribe", "--quick", SANS, "--characters=kmsvz", "page.png", "--json"
    ).succeeded()
    (warning,) = result.records[0]["warnings"]
    assert "doubtful" in warning and f"page.png: {warning}" in result.err


def test_a_page_in_another_script_than_the_readers_says_so(either):
    (page,) = transcribe(either, printed("жущ фылд юяцш\nэъя бджщ ыюф"))
    assert "doubtful" in page.warnings[0]


def test_a_table_is_warned_of_and_two_columns_of_text_are_not():
    rows = (f"{17 * n:<14}{1784 + n:<14}{305 * n}" for n in range(1, 6))
    printed("\n".join(rows)).save("numbers.png")
    for page in ("numbers.png", ODD / "dot_leaders/page.png"):
        assert "a table" in call("segment", page).succeeded().err
    assert "a table" not in call("segment", ODD / "two_columns/page.png").succeeded().err


def test_ink_that_is_in_no_line_is_reported():
    page, random = printed("a boat to bed" + "\n " * 8), np.random.default_rng(0)
    blots = Image.fromarray(random.random((8, 7)) > 0.25).resize((280, 400), Image.BICUBIC)
    page.paste(blots.rotate(35, fillcolor=1), (30, 150))
    page.save("page.png")
    assert "of the ink is in no line" in call("segment", "page.png").succeeded().err


def test_a_script_with_no_word_spaces_gets_none():
    recognizer, random = Recognizer.load(), np.random.default_rng(0)
    for number, label in enumerate("abcdef"):
        recognizer.add(label, glyph(number))
    rows = [[glyph(number) for number in row] for row in random.integers(6, size=(3, 14))]
    (page,) = transcribe(recognizer, composed(rows, random, gap=(0.1, 0.75))[0])
    assert [len(line.words) for line in page.lines] == [1, 1, 1]


def test_a_curved_line_is_straightened(letters):
    flat = np.asarray(
        printed(
            text := "the ferry left the quay before dawn\nwith twelve boxes of glazed jugs", SERIF
        )
    )
    drops = (22 * np.sin(np.arange(flat.shape[1]) / 150)).astype(int)
    bent = np.stack([np.roll(column, drop) for column, drop in zip(flat.T, drops, strict=True)], 1)
    (page,) = transcribe(letters, bent)
    assert error_rate(page, text) < 0.04 and len(page.lines) == 2
    assert np.ptp(np.array(page.lines[0].baseline)[:, 1]) > 25


def line(left, right, level):
    return TextLine(np.array([[left, level], [right, level]], float), 18, 6)


@given(
    st.randoms(), st.integers(2, 4), st.sampled_from(["ltr", "rtl", "ttb"]), st.floats(-0.1, 0.1)
)
def test_columns_are_read_in_turn_under_their_heading_and_notes_come_last(
    random, columns, direction, slope
):
    right = 440 * columns - 40
    lines = [line(150, right - 150, 0)]
    for column in range(columns):
        start = 440 * column
        lines += [
            line(start, start + random.choice([400, 400, 250]), 50 + 30 * r) for r in range(8)
        ]
    lines += [line(0, right, 330), *(line(right + 50, right + 130, 110 + 30 * r) for r in range(2))]
    mirror = np.diag([-1 if direction == "rtl" else 1, -1 if direction == "ttb" else 1])
    turn = np.array([[1, slope], [-slope, 1]])
    lines = [each.moved(lambda points: points @ mirror @ turn) for each in lines]
    found = in_reading_order(random.sample(lines, len(lines)), direction)
    np.testing.assert_allclose([own.baseline for own in found], [own.baseline for own in lines])
    regions = [own.region for own in found]
    assert [regions.count(own) for own in sorted(set(regions))] == [1, *[8] * columns, 1, 2]


def test_a_line_that_bridges_a_gutter_is_parted_and_a_heading_is_not():
    rows = [(left, left + 400, 30 * row) for left in (0, 440) for row in range(5)]
    around = [line(*own) for own in rows if own[2] != 60]
    found = in_reading_order([*around, line(0, 840, 60)], "ltr")
    assert [(own.left, own.right, own.baseline[0, 1]) for own in found] == rows
    assert in_reading_order([*around, line(250, 600, 60)], "ltr")[4].length == 350


def test_a_line_whose_middle_the_network_missed_is_whole(monkeypatch):
    picture = printed("\n".join(["minimum summer common manners"] * 4))
    segmenter = Segmenter.load(None, "cpu", "ltr")
    first, second, *rest = whole = segmenter.page(Scan(picture)).lines
    spans = (second.left, second.left + second.length / 4), (second.right - 80, second.right)
    parts = [replace(second, baseline=np.c_[xs, second.level(np.array(xs))]) for xs in spans]
    monkeypatch.setattr("twincaps.books.layout.page.find_lines", lambda *_: [first, *parts, *rest])
    found = segmenter.page(Scan(picture)).lines
    assert [own.length for own in found] == pytest.approx([own.length for own in whole], abs=1)


def test_the_score_matches_lines_one_to_one():
    true = [[0, 30 * row, 100, 30 * row + 20] for row in range(5)]
    short, low = [0, 60, 69, 80], [0, 101, 100, 121]
    assert LayoutScore.of(true, true) == LayoutScore(1, 1)
    assert LayoutScore.of(true[::-1], true) == LayoutScore(1, 0)
    assert LayoutScore.of([*true[:2], short, low, true[4], true[4]], true) == LayoutScore(
        6 / 11, 0.25
    )


def test_segment_gives_transcribes_json_with_no_symbols_and_draws_the_order():
    page = ODD / "two_columns/page.png"
    (found,) = call("segment", page, "--json", "--html=lines.html").succeeded().records
    (read,) = call("transcribe", "--quick", ODD / "references", page, "--json").succeeded().records
    assert found.keys() == read.keys() and found["warnings"] == []
    for ours, theirs in zip(found["lines"], read["lines"], strict=True):
        assert ours.keys() == theirs.keys() and (ours["text"], ours["symbols"]) == ("", [])
        assert ours["baseline"] == theirs["baseline"]
    assert [own["region"] for own in found["lines"]] == [1, 1, 1, 2, 2, 2]
    assert html.parse("lines.html").xpath("//svg//text/text()") == list("123456")


def test_the_line_finder_trains_fine_tunes_on_a_users_xml_and_serves():
    Path("mine").mkdir()
    for name, text in {"a_1": "a boat\nto bed", "a_2": "to the bay\nand back"}.items():
        printed(text).save(f"mine/{name}.png")
    call("segment", "mine", "--out=mine", "--alto").succeeded()
    job = ("experiment=line_finder", "data.path=mine", "data.symbols._target_=twincaps.data.Glyphs")
    few = ("data.composed=6", "data.batches.crops=2", "data.batches.validation_batches=2")
    short = (*job, *few, "trainer.max_steps=3", "trainer.validations=1")
    scores = []
    for name, start in {"new": "seed=1", "tuned": "init=pretrained"}.items():
        call("train", *short, start, f"hydra.run.dir={name}").succeeded()
        scores.append(json.loads(Path(name, "metrics.json").read_text())["validation_score"])
    assert scores[0] < 0.3 < 0.6 < scores[1]
    call("train", *short, "logger=wandb", "hydra.run.dir=logged").succeeded()
    assert b"model.safetensors" in next(Path("logged").rglob("*.wandb")).read_bytes()
    result = call("segment", "mine/a_1.png", "--line-finder=tuned/model.safetensors")
    assert result.succeeded().out == "mine/a_1.png: 2 lines in 1 region\n"
    call("segment", "mine", "--line-finder=new/metrics.json").failed(1, "no line finder")
