"""Groups, a class's copies, and the reader that learns from all of it."""

import io
import os
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from tests.support.composing import printed
from tests.support.harness import PATIENCE, call
from tests.support.serving import opened
from twincaps.books.learning.learner import Learner
from twincaps.books.reading.reader import FORMAT, KEY
from twincaps.books.workspace.background.process import Background, Settings
from twincaps.formats.tensors import read_checked
from twincaps.images.decoding import encoded
from twincaps.images.preparation import framed

TEXT = "a boat to bed\nto be a bat"


def members(tab):
    return [group["shown"] for group in tab.get("groups")["groups"]]


@pytest.fixture
def trained(tab):
    tab.add_font("abdeot")
    tab.add_page(TEXT)
    assert "Learning" in [status.doing for status in tab.catch_up(20)]
    return tab


def test_groups_are_merged_parted_and_named_until_the_page_is_read(tab):
    tab.add_page("to too\nat oat")
    tab.catch_up()
    o, t, a = sorted(members(tab), key=lambda own: (-len(own), -min(own)[1][0]))
    assert [len(own) for own in members(tab)] == [4, 4, 2]
    tab.post("groups/merge", members=[o[0], a[0]])
    assert [len(own) for own in members(tab)] == [6, 4]
    tab.post("groups/take-out", members=a)
    assert sorted(members(tab)) == sorted([o, t, a])
    tab.post("undo")
    tab.post("copies/label", members=o, label="o", strays=a)
    assert members(tab) == [t, a]
    for label, own in (("t", t), ("a", a)):
        tab.post("copies/label", members=own, label=label)
    tab.add_page("a tot")
    assert members(tab) == [] and tab.text() == "to too\nat oat\n\na tot\n"


def test_a_classs_copies_come_from_every_page_with_the_strangers_first(trained):
    trained.add_page("too öo")
    trained.catch_up(may_learn=False)
    stranger, *others = trained.get("copies?label=o")
    assert stranger[:2] == [2, trained.symbols(2)[3]["box"]]
    assert sorted(page for page, _, _ in others) == [1, 1, 1, 2, 2, 2]
    assert trained.get("book")["classes"][0] == {"label": "o", "copies": 7, "confirmed": 0}
    assert max(trained.symbols(2), key=lambda each: each["worth"])["box"] == stranger[1]
    answer = trained.client.get("pages/2/symbol", params={"box": stranger[1]})
    shades = np.asarray(Image.open(io.BytesIO(answer.content)))
    assert shades[20:-20, 20:-20].min() < 60 and shades[:, :8].min() > 120

    trained.post("copies/label", members=[stranger[:2]], label="ö")
    trained.post("copies/label", members=[each[:2] for each in others if each[0] == 1], label="0")
    assert len(trained.get("copies?label=o")) == 3
    assert trained.text() == "a b0at t0 bed\nt0 be a bat\n\ntoo öo\n"


def test_it_learns_a_new_class_and_what_was_confirmed_or_typed_stands(trained):
    trained.add_page("a toKe baKed\nboKe a bed")
    trained.post("pages/2/confirm", symbols=[(trained.symbols(2)[3]["box"], "K")])
    trained.confirm(0, "e")
    trained.post("pages/1/lines/2/type", text="to be a bad")
    trained.post("pages/1/lines/2/move", start=(0, 1), end=(0, 1))
    trained.catch_up(30)
    assert trained.text().endswith("to be a bad\n\na toKe baKed\nboKe a bed\n")
    assert [trained.symbols()[0][key] for key in ("label", "state")] == ["e", "confirmed"]


def test_boxes_are_mended_over_the_readers_reading(trained):
    boxes = trained.boxes()
    (joined,) = trained.post("pages/1/join", first=boxes[1], second=boxes[2])["boxes"]
    assert trained.boxes() == [boxes[0], joined, *boxes[3:]]
    trained.post("pages/1/split", box=joined, at=boxes[2][0] - 2)
    trained.post("pages/1/delete-box", box=boxes[3])
    assert trained.boxes() == boxes[:3] + boxes[4:] and trained.labels().startswith("a bo t")


def test_the_reader_follows_its_classes_and_outlives_a_restart():
    with opened() as tab:
        tab.add_font("abdeot")
        tab.add_page(TEXT)
        tab.catch_up()
        read_with = tab.get("workspace")["readWith"]
    with opened() as tab:
        assert read_with and not tab.catch_up()
        tab.post("classes/edit", old="a", label="α")
        tab.post("classes/delete", label="d")
        assert tab.get("workspace")["readWith"] == read_with
        assert tab.text().startswith("α boαt to be") and "d" not in tab.text()
        tab.add_font("ABCDEFG")
        assert not tab.get("book")["hasReader"]


def test_an_exported_reader_reads_in_the_command_and_in_another_workspace(trained):
    trained.post("classes/edit", old="a", label="a", text="α")
    Path("reader").write_bytes(trained.client.get("export/reader").content)
    printed("bad at a date", shift=3).save("new.png")
    assert call("transcribe", "reader", "new.png", "--plain").out == "bαd αt α dαte\n"
    with opened("other") as other:
        assert "no reader yet" in other.client.get("export/reader").json()["error"]
        other.post("alphabet/exported", Path("reader").read_bytes(), name="reader")
        other.post("pages", Path("new.png").read_bytes(), name="new.png")
        other.post("classes/edit", old="d", label="δ")
        assert other.text() == "bαδ αt α δαte\n"
        other.catch_up()
        assert other.text() == "bαδ αt α δαte\n" and other.get("book")["hasReader"]


def test_a_damaged_cache_is_made_again_and_a_damaged_page_stops_nothing(trained):
    trained.post("pages", encoded(printed("to bed")), name="torn.png")
    scan = trained.get("workspace")["pages"][1]["scan"].split("/")[3]
    for file in [Path("work/scans", scan), *Path("work/workspace.cache").iterdir()]:
        file.write_bytes(file.read_bytes()[:30])
    trained.catch_up()
    assert trained.text() == TEXT + "\n" and trained.get("book")["hasReader"]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE / 3
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_the_learner_outlives_a_locked_database_and_a_kill_and_reads_no_input(tab):
    def is_read(page):
        assert not background.status.faults
        return page in tab.get("book")["pages"]

    background = Background(Settings("work"))
    tab.add_page("a boat")
    background.start()
    try:
        wait_until(lambda: is_read("1"))
        with closing(sqlite3.connect("work/workspace.sqlite3")) as database:
            database.execute("BEGIN EXCLUSIVE")
            first = background._process
            time.sleep(5.5)  # SQLite's usual patience is 5 s
        tab.add_page("to bed")
        wait_until(lambda: is_read("2"))
        assert first.poll() is None and first.stdin is None
        first.kill()
        tab.add_page("a bat")
        wait_until(lambda: is_read("3"))
        last = background._process
        background._process = None  # as when the server is gone
        os.dup2(os.open(os.devnull, os.O_RDONLY), last.stdout.fileno())
        wait_until(lambda: last.poll() is not None)
    finally:
        background.stop()


def test_a_fault_in_learning_is_told_and_the_pages_are_still_read(tab, monkeypatch):
    monkeypatch.setattr(Learner, "fit", lambda *_: 1 / 0)
    tab.add_font("abot")
    tab.add_page("a boat")
    assert "ZeroDivisionError" in tab.catch_up()[-1].faults[0] and tab.get("book")["pages"]


def test_a_symbol_with_no_ink_is_framed_as_blank():
    assert not framed(np.zeros((9, 9), np.float32), 16, 16, 3).any()


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_no_file_of_the_workspace_stays_mapped(trained):
    trained.lines()
    tensors = read_checked(next(Path("work/workspace.cache").glob("*.reader")), KEY, FORMAT)
    assert tensors and str(Path("work").absolute()) not in Path("/proc/self/maps").read_text()


def test_the_page_asks_its_device_for_no_doubles(tab):
    """Apple's GPUs have none. These weights refuse them too, until they are copied to the CPU."""

    class OnDevice(torch.Tensor):
        def double(self):
            raise TypeError("the device has no float64")

        def cpu(self):
            return self.as_subclass(torch.Tensor)

    model = tab.client.app.state.manuscript.model
    weights = {name: own.as_subclass(OnDevice) for name, own in model.state_dict().items()}
    model.state_dict = lambda: weights
    tab.add_font("abot")
    tab.add_page("a boat")
    assert tab.text() == "a boat\n"
