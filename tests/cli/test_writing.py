"""The one rule for writing files, and that no file to be passed on names the user's folders."""

import os
import shutil
import sys
import time
import zipfile
from pathlib import Path

import pytest
import torch
from lxml import etree

from tests.composing import SANS, chart, own_crop, printed
from tests.harness import MICRO, ROOT, call, started, twincaps
from tests.makers import SMALL_DINO, class_folders, save_glyph, saved_backbone, tiny_model
from tests.parts import Dropping
from twincaps import Recognizer, files
from twincaps.books.learning.learner import Learner
from twincaps.cli.main import parser
from twincaps.data import Preparation
from twincaps.formats import outputs
from twincaps.models import Siamese, save_model

FONT = f"{SANS} --characters=abdeot"
# `{}` is the folder that the input comes from. Then a file that the command writes.
WRITERS = [
    ("report {}/run --out=out", "out/results.csv"),
    ("predict a/signs {}/signs --html=out.html", "out.html"),
    (f"transcribe --quick {FONT} {{}}/001.png --html=out.html", "out.html"),
    (f"transcribe --quick {FONT} {{}}/001.png --out=out --alto", "out/001.alto.xml"),
    (f"transcribe --quick {FONT} {{}}/001.png --out=out", "out/001.json"),
    ("learn {}/signs --steps=1 --out=out.reader", "out.reader"),
    ("segment {}/001.png --html=out.html", "out.html"),
    ("segment {}/001.png --out=out --page-xml", "out/001.page.xml"),
    ("cut {}/chart.png out", "out/01/01.png"),
    ("discover {}/001.png --out=out", "out/contact-sheet.html"),
    ("enroll {}/signs out.safetensors", "out.safetensors"),
    ("calibrate {}/signs out.safetensors --model=a/model.safetensors", "out.safetensors"),
    ("explain a/signs/c00/0.png {}/signs/c01/0.png --html=out.html", "out.html"),
    ("export out.onnx --model={}/model.safetensors", "out.onnx"),
]
# These keep a folder of their own, and have tests below or in tests/web.
OTHERS = {"train", "evaluate", "serve", "verify", "dashboard"}


@pytest.fixture(scope="module")
def two_runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bare")
    for seed, name in enumerate("ab"):
        job = (*MICRO, "trainer.max_steps=1", f"seed={seed}", f"hydra.run.dir={folder / name}")
        call("train", *job).succeeded()
    return folder


@pytest.fixture
def inputs(two_runs):
    for first, (folder, text) in enumerate({"a": "a boat", "b": "to bed"}.items()):
        class_folders(f"{folder}/signs", classes=2, images=2, first=2 * first)
        printed(text).save(f"{folder}/001.png")
        chart([own_crop(each, size=72) for each in text if each != " "]).save(f"{folder}/chart.png")
        shutil.copytree(two_runs / folder, f"{folder}/run")
        shutil.copy(two_runs / folder / "model.safetensors", folder)


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refused(*arguments, cause=""):
    before = everything()
    result = call(*arguments)
    assert result.code in (1, 2) and "never overwritten" in result.err and cause in result.err
    assert everything() == before


def test_every_command_that_writes_is_tested_here():
    (choice,) = parser()._subparsers._group_actions
    assert {command.split()[0] for command, _ in WRITERS} | OTHERS == set(choice.choices)


@pytest.mark.parametrize(("command", "written"), WRITERS, ids=lambda each: each[:10])
def test_a_file_is_replaced_only_if_it_is_ours_unchanged_and_from_the_same_source(
    inputs, command, written
):
    first, second, file = command.format("a").split(), command.format("b").split(), Path(written)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("someone's own")
    refused(*first, cause=written)
    call(*first, "--overwrite").succeeded()
    file.chmod(0o600)
    call(*first).succeeded()
    assert file.stat().st_mode & 0o777 == 0o600
    refused(*second, cause="other files")
    file.write_bytes(file.read_bytes() + b" corrected")
    refused(*first, cause=f"{written} has been changed")
    assert str(Path.cwd()).encode() not in b"".join(
        map(Path.read_bytes, Path().rglob(".twincaps*"))
    )


@pytest.mark.parametrize(("command", "written"), WRITERS, ids=lambda each: each[:10])
def test_a_source_is_known_by_its_content_and_not_by_its_path(inputs, command, written):
    shutil.copytree("a", "inbox")
    call(*command.format("inbox").split()).succeeded()
    Path("inbox").rename("renamed")
    call(*command.format("renamed").split()).succeeded()
    shutil.rmtree("renamed")
    shutil.copytree("b", "renamed")
    refused(*command.format("renamed").split(), cause="other files")


@pytest.mark.parametrize("flags", ["--out=out --page-xml", "--html=out.html"])
def test_lines_never_replace_a_transcription(inputs, flags):
    call("transcribe", "--quick", *FONT.split(), "a/001.png", *flags.split()).succeeded()
    refused("segment", "a/001.png", *flags.split(), cause="another kind of output")


def test_a_reader_of_other_pages_is_kept(inputs):
    command = ("learn", *FONT.split(), "--steps=1", "--out=out.reader")
    call(*command, "--pages=a/001.png").succeeded()
    refused(*command, "--pages=b/001.png", cause="other files")


def test_a_folder_that_gains_or_loses_a_picture_is_the_same_source(inputs):
    for change in (
        lambda: None,
        Path("a/signs/c00/0.png").unlink,
        lambda: save_glyph("a/signs/new.png", 9),
    ):
        change()
        call("enroll", "a/signs", "out.safetensors").succeeded()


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
    shutil.copytree(ROOT / "tests/fixtures/format3/written", ".", dirs_exist_ok=True)
    Path("record.txt").rename(".twincaps-outputs")
    refused("segment", "leaf.png", "--out=.", "--alto", cause="another kind")
    call("segment", "other.png", "--out=.").succeeded()
    call("transcribe", "--quick", *FONT.split(), "leaf.png", "--out=.", "--alto").succeeded()
    Path("leaf.page.xml").write_text("corrected")
    refused(
        "transcribe", "--quick", *FONT.split(), "leaf.png", "--out=.", "--page-xml", cause="changed"
    )


def test_the_record_of_version_2_is_understood():
    shutil.copytree(ROOT / "tests/fixtures/format4/written", "out")
    Path("out/record.txt").rename("out/.twincaps-outputs")
    shutil.copy(ROOT / "tests/fixtures/format3/written/other.png", "leaf.png")
    refused("segment", "leaf.png", "--out=out", cause="other files")
    shutil.copy(ROOT / "tests/fixtures/format3/written/leaf.png", "leaf.png")
    call("segment", "leaf.png", "--out=out").succeeded()


def test_an_edited_table_is_kept_and_named_by_a_report_and_by_a_sweep(not_about_figures):
    sweep = ("train", "-m", *MICRO, "trainer.max_steps=1", "hydra.sweep.dir=sweep")
    twincaps(*sweep, "seed=0").succeeded()
    (table := Path("sweep/table.tex")).write_text("mine")
    for result in (call("report", "sweep"), twincaps(*sweep, "seed=0,1")):
        assert (
            table.read_text() == "mine" and "table.tex has been changed" in result.succeeded().err
        )
    assert "| 2 |" in Path("sweep/table.md").read_text()
    call("report", "sweep", "--overwrite").succeeded()
    assert "tabular" in table.read_text()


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


def waiting_before_it_renames():
    """Each goes on once both have their file ready."""
    write = Path.write_bytes

    def waiting(path, content):
        count = write(path, content)
        Path(f"ready-{os.getpid()}").touch()
        while len(list(Path().glob("ready-*"))) < 2:
            time.sleep(0.01)
        return count

    Path.write_bytes = waiting
    outputs.clear_partials = lambda folder: None  # it would take the other's for a dead one's


def test_of_two_commands_that_write_one_name_one_wins_and_the_other_is_told(inputs):
    with (
        started("enroll", "a/signs", "out.safetensors", prepare=waiting_before_it_renames) as a,
        started("enroll", "b/signs", "out.safetensors", prepare=waiting_before_it_renames) as b,
    ):
        results = {"c00": a.result(), "c02": b.result()}
    (winner,) = [label for label, result in results.items() if result.code == 0]
    assert winner in Recognizer.load("out.safetensors").labels
    assert sum("Another command wrote" in result.err for result in results.values()) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="not even root can write in its /proc")
def test_a_folder_that_cannot_be_written_to_is_found_before_the_learning(inputs, monkeypatch):
    monkeypatch.setattr(Learner, "learnt", None)
    call("learn", "a/signs", "--out=/proc/book.reader").failed(1, "Cannot write in /proc")


def test_a_refused_page_is_not_said_to_be_unreadable(inputs):
    Path("001.json").write_text("mine")
    said = call("segment", "a/001.png", "--out=.").failed(1, "to keep the files that are there").err
    assert "could not be read" not in said


@pytest.mark.parametrize("name", ["reader", "references"])
@pytest.mark.parametrize("length", [200, 30_000])
def test_a_file_that_is_cut_off_is_said_to_be(inputs, name, length):
    whole = (ROOT / f"tests/fixtures/format3/{name}.safetensors").read_bytes()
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


def test_a_run_a_sweep_and_an_evaluation_replace_nobodys_files(inputs):
    job = (*MICRO, "trainer.max_steps=1")
    Path("mine").mkdir()
    for name in ("config.yaml", "results.csv"):
        Path("mine", name).write_text("someone's own")
    refused("train", *job, "hydra.run.dir=mine", cause="config.yaml")
    refused("train", "-m", *job, "hydra.sweep.dir=mine", cause="results.csv")
    for _ in range(2):
        call("evaluate", "model_path=a/run/model.safetensors", "hydra.run.dir=out").succeeded()
    refused("evaluate", "model_path=b/run/model.safetensors", "hydra.run.dir=out")


def contents(path):
    """With what is compressed in it."""
    if not zipfile.is_zipfile(path):
        return path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        return b"".join(archive.read(name).replace(b"\0", b"") for name in archive.namelist())


def test_no_file_that_is_made_to_be_passed_on_names_a_folder(tmp_path, monkeypatch):
    (home := tmp_path / "telltale files").mkdir()
    monkeypatch.chdir(home)
    signs = class_folders(home / "signs", classes=12, images=3)
    printed("a boat").save(page := home / "page.png")
    Path("signs/c00/broken.png").write_text("no picture")
    save_model(tiny_model(), start := home / "start.safetensors")
    job = (
        f"data.path='{signs}'",
        "data=folder",
        f"init='{start}'",
        *MICRO[4:7],
        "trainer.max_steps=1",
    )
    sweep = (*job, "evaluation.protocols=[within]", f"hydra.sweep.dir='{home}/sweep'")
    twincaps("train", "-m", *sweep, "evaluation.ways=2,900").failed(1, "evaluation.ways")
    (model,) = Path("sweep").glob("*/model.safetensors")
    call("evaluate", f"model_path='{home / model}'", f"hydra.run.dir='{home}/scored'").succeeded()
    call("report", home / "sweep", home / "scored", "--out", home / "report").failed(1)
    call("predict", SANS, "--characters=a", signs, "--html", home / "answers.html").failed(1)
    Path("signs/c00/broken.png").unlink()
    for command in (
        ("enroll", signs, home / "enrolled.safetensors"),
        ("calibrate", signs, home / "calibrated.safetensors", "--model", home / model),
        ("export", home / "model.onnx", "--model", home / model),
        ("predict", signs, page, "--html", home / "page.html"),
        (
            "transcribe",
            "--steps=2",
            signs,
            page,
            "--html",
            home / "read.html",
            "--out",
            home / "read",
            "--alto",
        ),
        ("learn", signs, "--pages", page, "--steps=2", "--out", home / "book.reader"),
        ("segment", page, "--html", home / "lines.html"),
        ("discover", page, "--out", home / "kinds"),
    ):
        call(*command).succeeded()
    recognizer = Recognizer.load()
    recognizer.add("a", page)
    recognizer.save("saved.safetensors")
    saved_backbone("dinov2", **SMALL_DINO)
    torch.save(Dropping(28, 28).state_dict(), home / "start.pt")
    for name, encoder in {
        "photo": {"_target_": "twincaps.models.Backbone", "name": str(home / "hub")},
        "ink": {"_target_": "tests.parts.Dropping", "weights": str(home / "start.pt")},
    }.items():
        head = {"_target_": "twincaps.models.Cosine"}
        save_model(Siamese(name, Preparation(name, 28, 28), encoder, head), f"{name}.safetensors")
    # These are for going on with the work here, and a transcription names its picture.
    own = {"config.yaml", "multirun.yaml", "error.txt", "best.ckpt", "last.ckpt", "page.json"}
    made = [path for path in Path().rglob("*") if path.is_file() and path.name not in own]
    assert len(made) > 60
    telltales = b"telltale", b"site-packages", str(Path(files.__file__).parent).encode()
    assert [str(p) for p in made if any(each in contents(p) for each in telltales)] == []
