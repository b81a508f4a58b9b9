"""Learning from typed lines, as people have them."""

import shutil
import unicodedata
from pathlib import Path

import numpy as np
from PIL import Image

from tests.support.composing import SERIF, TYPED, UNSEEN, printed, typed_lines
from tests.support.harness import ROOT, call
from twincaps import Reader, learn, transcribe
from twincaps.images.fonts import split_characters

ODD = ROOT / "tests/books/fixtures/odd_typed"


def texts_of(reader):
    return sorted(line.text for line in reader.with_lines().training_set.typed)


def test_typed_lines_alone_teach_it_symbols_and_words():
    typed_lines(TYPED * 2)
    (page,) = transcribe(learn("typed", steps=40), printed(UNSEEN, SERIF, shift=1), plain=True)
    assert page.text == UNSEEN


def test_a_cramped_line_is_read_at_the_usual_width():
    typed_lines(TYPED * 2)
    line = printed(text := f"{TYPED[0]} {TYPED[1]}", SERIF, shift=1)
    cramped = line.resize((round(0.3 * line.width), line.height))
    (page,) = transcribe(learn("typed", steps=20), cramped, plain=True)
    assert page.text == text + "\n"


def test_text_from_the_right_is_typed_in_logical_order():
    lines = ["אב גדש 12", "שד אג בש", "גש 21 דאב", "בא שג דש"]
    drawn = [line[::-1].replace("21", "!").replace("12", "21").replace("!", "12") for line in lines]
    Path("typed").mkdir()
    for number, (text, shown) in enumerate(zip(lines, drawn, strict=True)):
        printed(shown, shift=3).save(f"typed/{number}.png")
        Path(f"typed/{number}.gt.txt").write_text("\u200f" + text, "utf-8")
    state = learn("typed", steps=40)
    assert state.direction == "rtl"
    assert transcribe(state, printed("12 שבא", shift=3), plain=True)[0].text == "אבש 12\n"


def test_a_bracket_with_no_partner_is_learnt_in_writing_from_the_right():
    typed_lines(["שד גא (ב"])
    Path("typed/0.gt.txt").write_text("ב) אג דש", "utf-8")
    book = learn("typed", steps=1).state.book
    assert book.text_of(book.classes_in("ב) אג דש")) == "שד גא (ב"


def test_a_line_in_faint_pencil_is_found_and_a_blank_strip_has_none():
    typed_lines(TYPED)
    reader, line = learn("typed", steps=20), printed("to do a bad deed at tea", SERIF, shift=1)
    grain = np.random.default_rng(0).normal(0, 1, line.size[::-1])
    for contrast, text in ((0.08, "to do a bad deed at tea\n"), (0, "")):
        picture = (190 + grain - contrast * (255 - np.asarray(line))).astype("uint8")
        assert transcribe(reader, picture, plain=True)[0].text == text


def test_text_as_people_save_it_gives_the_same_reader_and_bad_lines_are_named():
    lines = ["a béat to bed", "bé a bat"]
    for folder in ("clean", "saved"):
        typed_lines(lines, folder)
    Path("saved/0.gt.txt").write_bytes(b"\xef\xbb\xbf" + f"{lines[0]} \r\n\r\n".encode())
    Path("saved/1.gt.txt").write_bytes(unicodedata.normalize("NFD", lines[1] + "\r").encode())
    Path("saved/lonely.gt.txt").write_text("no picture")
    printed("at").save("saved/crowded.png")
    Path("saved/crowded.gt.txt").write_text("far too much text " * 9)
    clean = learn("clean", steps=2).state
    result = call("learn", "saved", "--steps=2", "--out=reader").succeeded()
    assert "lonely.gt.txt: it has no picture" in result.err
    assert "crowded.png: it has more text than its picture could hold" in result.err
    saved = Reader.load("reader").with_lines()
    assert saved.book.labels == clean.book.labels == sorted("abdeot\u0301")
    for state in (saved, clean):
        assert sorted(line.text for line in state.training_set.typed) == lines


def read_after_learning(case):
    reader = learn(ODD / case / "lines", steps=80)
    (page,) = transcribe(reader, ODD / case / "page.png", plain=True)
    return page, (ODD / case / "page.txt").read_text("utf-8"), " ".join(texts_of(reader))


def test_ranges_of_arabic_digits_keep_their_order():
    page, truth, _ = read_after_learning("arabic_range")
    assert page.text == truth


def test_syllables_that_were_never_typed_whole_are_read():
    page, truth, typed = read_after_learning("devanagari")
    new = {*split_characters(truth)} - {*split_characters(typed)}
    read = {symbol.label for line in page.lines for symbol in line.symbols}
    assert len(new & read) >= 0.7 * len(new) > 2


def test_a_letter_and_its_accent_are_one_symbol_though_never_typed_together():
    typed_lines([*TYPED, "a béat to bé", "dé a tèa", "tò do a bèd", "àt a dòte", "bà to é"])
    picture = printed("a bád tóe", SERIF, shift=1)
    (line,) = transcribe(learn("typed", steps=60), picture, plain=True)[0].lines
    assert [each.label for each in line.symbols] == [*"abádtóe"]
    assert line.symbols[2].box[1] < line.symbols[0].box[1] - 5
    assert [each.box[0] for each in line.symbols] == sorted(each.box[0] for each in line.symbols)


def test_plain_txt_files_and_linked_folders_are_typed_lines():
    typed_lines(TYPED[:2])
    typed_lines(TYPED[2:], "elsewhere")
    Path("typed/linked").symlink_to(Path("elsewhere").resolve())
    assert texts_of(learn("typed", steps=1)) == sorted(TYPED)
    for file in Path().glob("*/*.gt.txt"):
        file.rename(str(file).replace(".gt", ""))
    Path("typed/README.txt").write_text("Five lines.")
    assert texts_of(learn("typed", steps=1)) == sorted(TYPED)


def test_transcribe_does_not_take_typed_lines_for_references():
    typed_lines(["a line", "one more"])
    printed("a line").save("page.png")
    call("transcribe", "typed", "page.png").failed(2, "has typed lines")


def test_columns_are_refused_with_the_direction_to_give():
    Path("typed").mkdir()
    printed("\n".join("boated")).save("typed/1.png")
    Path("typed/1.gt.txt").write_text("boated")
    call("learn", "typed", "--out=reader").failed(1, "give the direction ttb")
    assert texts_of(learn("typed", direction="ttb", steps=1)) == ["boated"]


def test_every_line_of_every_source_is_learnt_from(monkeypatch):
    monkeypatch.setattr("twincaps.books.learning.typed_pages.MEASURED", 2)
    typed_lines(["a boat"])
    Image.open("typed/0.png").reduce(3).save("small.png")
    Path("many").mkdir()
    for number in range(520):
        shutil.copy("small.png", f"many/{number}.png")
        Path(f"many/{number}.gt.txt").write_text(f"a boa{chr(0x4E00 + number)}", "utf-8")
    reader = learn(["many", "typed"], steps=1)
    assert len(texts_of(reader)) == 521 and len(reader.labels) == 524


def test_too_much_text_is_refused_before_any_learning():
    typed_lines(TYPED[:1])
    Path("long.txt").write_text("a boat\n" * 800_000)
    call("learn", "typed", "--text=long.txt", "--out=reader").failed(1, "limit of 5,000,000")
