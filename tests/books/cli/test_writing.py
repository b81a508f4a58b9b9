"""The rule for writing files, as the book reader's commands keep it."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from lxml import etree

from tests.support.composing import SANS, printed
from tests.support.harness import ROOT, call, twincaps
from tests.support.makers import class_folders
from tests.support.writing_rule import (
    CHECKS,
    commands_of,
    files_that_name_a_folder,
    make_inputs,
    refused,
)
from twincaps import files
from twincaps.books.learning.learner import Learner

FONT = f"{SANS} --characters=abdeot"
# `{}` is the folder that the input comes from. Then a file that the command writes.
WRITERS = [
    (f"transcribe --quick {FONT} {{}}/001.png --html=out.html", "out.html"),
    (f"transcribe --quick {FONT} {{}}/001.png --out=out --alto", "out/001.alto.xml"),
    (f"transcribe --quick {FONT} {{}}/001.png --out=out", "out/001.json"),
    ("learn {}/signs --steps=1 --out=out.reader", "out.reader"),
    ("segment {}/001.png --html=out.html", "out.html"),
    ("segment {}/001.png --out=out --page-xml", "out/001.page.xml"),
    ("cut {}/chart.png out", "out/01/01.png"),
    ("discover {}/001.png --out=out", "out/contact-sheet.html"),
]


@pytest.fixture
def inputs():
    make_inputs()


def test_every_command_that_writes_is_tested_here():
    assert {command.split()[0] for command, _ in WRITERS} | {"serve"} == commands_of("books")


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize(("command", "written"), WRITERS, ids=lambda each: each[:10])
def test_a_command_keeps_the_rule(inputs, check, command, written):
    check(command, written)


@pytest.mark.parametrize("flags", ["--out=out --page-xml", "--html=out.html"])
def test_lines_never_replace_a_transcription(inputs, flags):
    call("transcribe", "--quick", *FONT.split(), "a/001.png", *flags.split()).succeeded()
    refused("segment", "a/001.png", *flags.split(), cause="another kind of output")


def test_a_reader_of_other_pages_is_kept(inputs):
    command = ("learn", *FONT.split(), "--steps=1", "--out=out.reader")
    call(*command, "--pages=a/001.png").succeeded()
    refused(*command, "--pages=b/001.png", cause="other files")


@pytest.mark.parametrize("page", ["a/001.png", "001.pdf"])
def test_a_pages_mended_xml_is_read_into_its_own_folder(inputs, page):
    printed("a boat\nto bed").save(page)
    call("segment", page, "--out=out", "--page-xml").succeeded()
    tree = etree.parse(xml := Path("out/001.page.xml"))
    first, second = tree.iter("{*}TextLine")
    second.addnext(first)
    tree.write(xml)
    mended = xml.read_bytes()
    call("transcribe", "--quick", *FONT.split(), xml, "--out=out").succeeded()
    assert Path("out/001.txt").read_text() == "to bed\na boat\n" and xml.read_bytes() == mended


def test_each_xml_file_finds_its_own_picture(inputs):
    for _ in range(2):
        call("segment", "a/001.png", "b/001.png", "--out=out", "--page-xml", "--alto").succeeded()
    for name, text in {
        "001.page": "a boat",
        "001-2.page": "to bed",
        "001-2.alto": "to bed",
    }.items():
        read = call("transcribe", "--quick", *FONT.split(), f"out/{name}.xml").succeeded()
        assert read.out == f"{text}\n"


def test_the_record_of_version_1_is_understood():
    shutil.copytree(ROOT / "tests/books/fixtures/output_record/v1", ".", dirs_exist_ok=True)
    Path("record.txt").rename(".twincaps-outputs")
    refused("segment", "leaf.png", "--out=.", "--alto", cause="another kind")
    call("segment", "other.png", "--out=.").succeeded()
    call("transcribe", "--quick", *FONT.split(), "leaf.png", "--out=.", "--alto").succeeded()
    Path("leaf.page.xml").write_text("corrected")
    refused(
        "transcribe", "--quick", *FONT.split(), "leaf.png", "--out=.", "--page-xml", cause="changed"
    )


def test_the_record_of_version_2_is_understood():
    shutil.copytree(ROOT / "tests/books/fixtures/output_record/v2", "out")
    Path("out/record.txt").rename("out/.twincaps-outputs")
    shutil.copy(ROOT / "tests/books/fixtures/output_record/v1/other.png", "leaf.png")
    refused("segment", "leaf.png", "--out=out", cause="other files")
    shutil.copy(ROOT / "tests/books/fixtures/output_record/v1/leaf.png", "leaf.png")
    call("segment", "leaf.png", "--out=out").succeeded()


def closing_its_output():
    reading, writing = os.pipe()
    os.dup2(writing, 1)
    os.close(reading)
    sys.stdout = os.fdopen(1, "w")


@pytest.mark.parametrize("cut_short", ["by its reader", "by a refusal"])
def test_a_whole_page_is_never_replaced_by_a_part(inputs, cut_short):
    command = ("transcribe", "--quick", *FONT.split(), "a/001.png", "b/001.png")
    command += ("--out=out", "--html=out.html")
    call(*command).succeeded()
    whole = Path("out.html").read_bytes()
    if cut_short == "by its reader":
        result = twincaps(*command, prepare=closing_its_output).failed(141)
    else:
        Path("out/001.txt").write_text("corrected")
        result = call(*command).failed(1)
    assert Path("out.html").read_bytes() == whole and "out.html is kept" in result.err


def test_a_part_is_replaced_while_a_page_stays_damaged(inputs):
    Path("a/torn.png").write_text("damaged")
    for characters in ("abot", "ab"):
        asked = (SANS, f"--characters={characters}", "a/001.png", "a/torn.png", "--html=out.html")
        call("transcribe", "--quick", *asked).failed(1, "1 of 2 pages could not be read")
        assert (">t<" in Path("out.html").read_text()) == ("t" in characters)


@pytest.mark.skipif(sys.platform != "linux", reason="not even root can write in its /proc")
def test_a_folder_that_cannot_be_written_to_is_found_before_the_learning(inputs, monkeypatch):
    monkeypatch.setattr(Learner, "fit", None)
    call("learn", "a/signs", "--out=/proc/book.reader").failed(1, "Cannot write in /proc")


def test_a_refused_page_is_not_said_to_be_unreadable(inputs):
    Path("001.json").write_text("mine")
    said = call("segment", "a/001.png", "--out=.").failed(1, "to keep the files that are there").err
    assert "could not be read" not in said


@pytest.mark.parametrize(
    "name", ["books/fixtures/reader/v1", "fixtures/model_file/v2_checksum/references"]
)
@pytest.mark.parametrize("length", [200, 30_000])
def test_a_file_that_is_cut_off_is_said_to_be(inputs, name, length):
    whole = (ROOT / f"tests/{name}.safetensors").read_bytes()
    Path("cut").write_bytes(whole[:length])
    assert "train" not in call("transcribe", "cut", "a/001.png").failed(1, "cut off").err


def test_no_input_is_replaced_even_when_asked():
    printed("a boat").save("a.pdf")
    printed("to bed").save("a.page.png")
    before = Path("a.page.png").read_bytes()
    asked = ("a.pdf", "a.page.png", "--out=.", "--alto", "--overwrite")
    call("transcribe", "--quick", *FONT.split(), *asked).failed(
        1, "a.page.png is one of the inputs"
    )
    assert Path("a.page.png").read_bytes() == before


def test_a_command_that_writes_among_its_pictures_can_run_again():
    printed("a boat").save("a.pdf")
    for _ in range(2):
        assert (
            call("transcribe", "--quick", *FONT.split(), ".", "--out=.", "--alto").succeeded().out
            == "a boat\n"
        )


def test_a_pages_name_does_not_depend_on_whether_another_failed(inputs):
    command = ("transcribe", "--quick", *FONT.split(), "a/001.png", "b/001.png", "--out=out")
    call(*command).succeeded()
    Path("a/001.png").write_text("damaged")
    call(*command).failed(1, "1 of 2")
    assert [Path(f"out/{n}.txt").read_text() for n in ("001", "001-2")] == ["a boat\n", "to bed\n"]


@pytest.mark.parametrize("command", ["transcribe --quick", "predict"])
def test_a_page_is_kept_when_nothing_was_read(inputs, command):
    asked = (*command.split(), *FONT.split(), "a/001.png", "--html=out.html")
    call(*asked).succeeded()
    before = Path("out.html").read_bytes()
    Path("a/001.png").write_text("damaged")
    call(*asked).failed(1)
    assert Path("out.html").read_bytes() == before


def test_a_project_that_was_moved_whole_can_run_again(inputs, tmp_path_factory, monkeypatch):
    call("segment", "a/001.png", "--out=out").succeeded()
    monkeypatch.chdir(shutil.copytree(".", tmp_path_factory.mktemp("moved") / "project"))
    call("segment", "a/001.png", "--out=out").succeeded()


def test_a_folder_of_references_that_someone_has_sorted_is_kept(inputs):
    call("discover", "a/001.png", "--out=out").succeeded()
    Path("out/01").rename("out/a")
    refused("discover", "a/001.png", "--out=out")


def dying_as_it_writes():
    Path.replace = lambda *_: os.kill(os.getpid(), 9)


def test_a_rerun_after_a_kill_works_and_clears_what_was_left(inputs, monkeypatch):
    monkeypatch.setattr(files, "SECONDS_TO_SHOW_LIFE", 0)
    command = ("discover", "a/001.png", "--out=out")
    twincaps(*command, prepare=dying_as_it_writes).failed(-9)
    assert list(Path("out").glob(".*partial*"))
    call(*command).succeeded()
    assert not list(Path("out").rglob(".*partial*")) and Path("out/01").is_dir()


def test_no_file_that_is_made_to_be_passed_on_names_a_folder(tmp_path, monkeypatch):
    (home := tmp_path / "telltale files").mkdir()
    monkeypatch.chdir(home)
    signs = class_folders(home / "signs", classes=12, images=3)
    printed("a boat").save(page := home / "page.png")
    read = ("--html", home / "read.html", "--out", home / "read", "--alto")
    call("transcribe", "--steps=2", signs, page, *read).succeeded()
    call("learn", signs, "--pages", page, "--steps=2", "--out", home / "book.reader").succeeded()
    call("segment", page, "--html", home / "lines.html").succeeded()
    call("discover", page, "--out", home / "kinds").succeeded()
    assert files_that_name_a_folder() == []
