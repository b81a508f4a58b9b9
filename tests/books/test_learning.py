"""Learning a book. A few steps suffice here. benchmarks/books/reading.py has the real figures."""

import re
import signal
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from lxml import html
from PIL import Image
from rapidfuzz.distance import Levenshtein

from tests.support import composing
from tests.support.composing import SANS, SERIF, TYPED, UNSEEN, printed, trimmed
from tests.support.harness import call, started, wait_for
from twincaps import Reader, Recognizer, learn, transcribe
from twincaps.books.learning import learner
from twincaps.books.learning.fine_tuning import FineTuner
from twincaps.books.learning.sample import MOST_PAGES, sample_scans, spread_out
from twincaps.books.writing.composing import Style, composed
from twincaps.books.writing.degradation import degraded_batch
from twincaps.books.writing.glyphs import Glyph, with_unmarked
from twincaps.data.sources.glyphs import draw_glyph

FONT = (SANS, "--characters=abdeot")


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    file = tmp_path_factory.mktemp("reader") / "reader"
    printed("\n".join(TYPED[:3])).save(page := file.with_name("page.png"))
    call("learn", *FONT, "--pages", page, "--steps=20", "--out", file).succeeded()
    return file


def test_a_reader_needs_no_other_file_and_keeps_boxes_and_marks_strangers(reader):
    printed("a boЖt to ⴳ bed").save("page.png")
    (page,) = call("transcribe", reader, "page.png", "--json").succeeded().records
    (first,) = call("transcribe", *FONT, "page.png", "--json", "--quick").succeeded().records
    symbols, expected = (own["lines"][0]["symbols"] for own in (page, first))
    assert [each["known"] for each in symbols] == [each.isascii() for each in "aboЖttoⴳbed"]
    np.testing.assert_allclose([x["box"] for x in symbols], [x["box"] for x in expected], atol=1)
    assert page["lines"][0]["text"].count("?]") == 2
    assert "?" not in call("transcribe", reader, "page.png", "--json", "--plain").succeeded().out
    assert call("transcribe", reader, "page.png", "--false-accept=0.01%").out.count("?]") >= 2


def test_a_reader_that_has_seen_no_page_is_saved_and_reads():
    call("learn", *FONT, "--steps=10", "--out=reader").succeeded()
    assert transcribe(Reader.load("reader"), printed(UNSEEN), plain=True)[0].text == UNSEEN


def test_ink_with_no_peak_is_marked_and_not_dropped(reader):
    blind = Reader.load(reader)
    with torch.no_grad():
        blind.state.network.head.bias.view(2, -1)[:, 0] = -99
    (page,) = transcribe(blind, printed("a b o t"))
    assert [symbol.known for symbol in page.lines[0].symbols] == [False] * 4


def test_learning_reads_touching_symbols_that_the_first_reading_cannot():
    text = "\n".join(TYPED)
    printed(text, SERIF, shift=-5).save("page.png")
    Path("page.txt").write_text(text)
    asked = ("transcribe", *FONT, "page.png", "--plain")
    quick, state = (call(*asked, way).succeeded().out for way in ("--quick", "--steps=80"))
    before, after = (
        Levenshtein.distance(*("".join(x.split()) for x in (own, text))) for own in (quick, state)
    )
    assert after <= 3 and before >= 2 * after + 2


def test_separate_symbols_by_many_hands_are_read_as_well_as_by_the_first_reading():
    recognizer, random = Recognizer.load(), np.random.default_rng(0)
    for number in range(50):
        recognizer.add(str(number), draw_glyph(0, number, 0))
    truth = random.integers(50, size=(8, 15))
    page, _ = composing.composed(
        [[draw_glyph(0, n, random.integers(1, 20)) for n in line] for line in truth], random
    )
    learn(recognizer, page, steps=40).save("reader")
    reader = Reader.load("reader")

    def errors(reading):
        (read,) = transcribe(reading, page, quick=True)
        found = [int(symbol.label) for line in read.lines for symbol in line.symbols]
        return Levenshtein.distance(found, truth.ravel().tolist())

    assert errors(reader) <= errors(recognizer) + 0.02 * truth.size


def test_with_few_references_the_many_strangers_are_not_learnt_as_those():
    page = printed("\n".join(["many lucky kings", "with five wry jugs", "to vex my pigs"]), shift=2)
    reader = learn(SANS, page, characters="iy", steps=40)
    # Each line is there twice: with guesses for the doubtful symbols, and with those as unknown.
    labelled = np.concatenate([line.classes for line in reader.state.training_set.lines[1::2]])
    assert 4 <= np.count_nonzero(labelled >= 0) <= 16  # of 40 symbols, 8 of them i or y
    symbols = [x for line in transcribe(reader, page)[0].lines for x in line.symbols]
    assert sum(each.known for each in symbols) <= 12


def test_the_same_input_gives_the_same_file_and_learning_goes_on_from_it(reader):
    printed(UNSEEN).save("page.png")
    for name in ("one", "two"):
        asked = (reader, SANS, "--characters=K", "--pages=page.png", "--steps=10")
        call("learn", *asked, "--out", name).succeeded()
    assert Path("one").read_bytes() == Path("two").read_bytes()
    assert (
        transcribe(Reader.load("one"), printed("baKe a boat"), plain=True)[0].text
        == "baKe a boat\n"
    )


def test_a_recognizer_learns_once_for_many_files_and_again_when_it_changes(monkeypatch):
    rounds, train = [], FineTuner.train
    monkeypatch.setattr(learner, "STEPS", 5)
    monkeypatch.setattr(FineTuner, "train", lambda *given: rounds.append(1) or train(*given))
    recognizer = Recognizer.load()
    recognizer.add_font(SANS, "abdeot")
    assert transcribe(recognizer, Image.new("L", (300, 200), 255))[0].lines == [] and not rounds
    for text in TYPED[:2]:
        assert transcribe(recognizer, printed(text), plain=True)[0].text == text + "\n"
    once = len(rounds)
    recognizer.add_font(SANS, "K")
    transcribe(recognizer, printed(TYPED[0]))
    assert len(rounds) == 2 * once > 0


@pytest.mark.parametrize("flag", ["--page-xml", "--alto"])
def test_xml_with_text_is_typed_lines(reader, flag):
    printed("\n".join(TYPED[:2])).save("page.png")
    call("transcribe", reader, "page.png", "--out=.", flag).succeeded()
    (xml,) = Path().glob("*.xml")
    state = learn(xml, steps=2, checked=True).state
    assert [line.text for line in state.training_set.typed] == TYPED[:2]


@pytest.mark.parametrize(
    ("arguments", "code", "phrase"),
    [
        ("learn missing --out=x", 1, "There is no missing"),
        ("learn reader --out=reader", 2, "is one of the inputs"),
        ("learn reader --characters=a --out=x", 2, "no source is one"),
        ("learn reader --text=missing.txt --out=x", 1, "There is no file missing.txt"),
        ("learn reader --text=blank.png --out=x", 1, "is not UTF-8 text"),
        ("learn reader --pages=blank.png --out=x", 1, "No writing was found"),
        ("transcribe reader blank.png --model=pretrained", 2, "is a reader"),
        ("transcribe reader blank.png --direction=ttb", 2, "cannot read ttb"),
        ("transcribe damaged blank.png", 1, "damaged"),
        ("predict reader blank.png", 2, "transcribe"),
    ],
)
def test_bad_input_is_refused_with_its_cause(reader, arguments, code, phrase):
    Path("reader").write_bytes(content := reader.read_bytes())
    Path("damaged").write_bytes(content[:-9] + b"123456789")
    Image.new("L", (300, 200), 255).save("blank.png")
    call(*arguments.split()).failed(code, phrase)
    assert not Path("x").exists()


def saying_when_it_learns():
    train = FineTuner.train
    FineTuner.train = lambda *given: Path("learning").touch() or train(*given)


def test_ctrl_c_leaves_no_file():
    with started("learn", *FONT, "--out=reader", prepare=saying_when_it_learns) as job:
        wait_for("learning", job)
        job.send_signal(signal.SIGINT)
        job.result().failed(130)
    assert [path.name for path in Path().iterdir()] == ["learning"]


def test_a_long_book_is_sampled_from_end_to_end_and_mostly_never_opened():
    printed("a").save("page.png")
    names = ["page.png" if number % 2 else f"{number}.png" for number in range(1000)]
    missing = []
    assert len(sample_scans(names, missing.append)) + len(missing) == MOST_PAGES
    numbers = [int(each.split(".")[0]) for each in missing]
    assert min(numbers) < 250 and max(numbers) > 750


@given(st.integers(0, 300), st.integers(0, 40))
def test_a_sample_has_no_item_twice(count, most):
    assert len(set(spread_out(range(count), most))) == min(count, most)


@given(st.integers(0, 999))
@example(201)  # a symbol past the end of the line
def test_a_bent_lines_labels_stay_on_their_ink(seed):
    random = np.random.default_rng(seed)
    bar = Glyph.of_ink(np.ones((9, 3), np.float32), (5, 14), 0)
    line = composed(iter(lambda: (0, bar), None), Style(np.array([14.0])), 224, random)
    batch = degraded_batch([line], 192, np.array([1.0]), np.zeros(1), random)
    centres = batch.centres[batch.classes >= 0].long()
    middle = batch.ink[0, 0, 22:26].amax(0)
    assert (
        len(centres) > 1 and (middle[centres] > 0.5).all() and (middle > 0.5).float().mean() < 0.45
    )


def test_symbols_that_were_never_taught_are_marked_though_it_learns_from_their_page():
    russian = [
        "жизнь была бы лучше для людей",
        "щедрый юноша ждёт гибели",
        "эти цифры шли вдоль избы",
    ]
    printed("\n".join(russian)).save("page.png")
    asked = SANS, "--characters=abcdefghijklmnopqrstuvwxyz", "page.png", "--steps=60", "--json"
    (page,) = call("transcribe", *asked).succeeded().records
    symbols = [symbol for line in page["lines"] for symbol in line["symbols"]]
    unlike_latin = len(re.findall("[бвгдёжзийклмнптфцчшщъыьэюя]", "".join(russian)))
    assert sum(not each["known"] for each in symbols) >= 0.7 * unlike_latin
    assert "never taught" in page["warnings"][0]


def test_the_text_the_json_and_the_html_mark_the_same_symbols(reader):
    printed("a boЖt to ⴳ bed").save("page.png")
    (page,) = call("transcribe", reader, "page.png", "--json", "--html=x.html").succeeded().records
    ((line,), spans) = page["lines"], html.parse("x.html").xpath("//div/p/span")
    marked = [not symbol["known"] for symbol in line["symbols"]]
    assert [span.get("class") != "sure" for span in spans] == marked
    assert line["text"].count("?]") == sum(marked) > 0


def test_marks_of_direction_in_a_true_text_are_no_errors(reader):
    printed(UNSEEN).save("page.png")
    Path("page.txt").write_text("\u200e" + UNSEEN.replace(" ", "\u200f \u202a"), "utf-8")
    assert "(0 errors in 11" in call("transcribe", reader, "page.png", "--truth=.").succeeded().err
    Path("page.txt").rename("page.gt.txt")
    assert "(0 errors in 11" in call("transcribe", reader, "page.png", "--truth=.").succeeded().err


def test_a_letter_less_its_dots_is_a_copy_of_the_plain_one_but_a_ligature_is_not():
    texts = ["a", "ä", "r", "ri", "i"]
    inks = [1 - np.asarray(trimmed(printed(text)), np.float32) / 255 for text in texts]
    glyphs = [[Glyph.of_ink(ink, (ink.shape[1] / 2, len(ink) / 2), 0)] for ink in inks]
    found = with_unmarked(glyphs, texts)
    assert list(map(len, found)) == [2, 1, 1, 1, 1]
    assert (
        np.abs(
            np.subtract(*(x.picture.crop(x.picture.getbbox()) for x in found[0]), dtype=int)
        ).max()
        < 9
    )
