"""A label has one meaning, and the text follows from the labels as they are now."""

import shutil
import sqlite3
from contextlib import closing
from itertools import permutations
from pathlib import Path

import pytest

from tests.support.composing import printed
from tests.support.harness import ROOT, call
from tests.support.serving import opened


@pytest.fixture
def boat(tab):
    tab.add_font("abot")
    tab.add_page("a boat to bat")
    tab.lines()
    return tab


@pytest.mark.parametrize("order", list(permutations(range(3)))[::2])
def test_the_order_in_which_symbols_are_named_does_not_change_the_text(tab, order):
    tab.add_page("tob")
    symbols = list(zip(tab.boxes(), ["t", "arr", "three"], strict=True))
    for place in order:
        tab.post("pages/1/confirm", symbols=[symbols[place]])
    assert tab.text() == "t arr three\n"
    Path("alphabet").write_bytes(tab.client.get("export/alphabet").content)
    printed("tob", shift=3).save("page.png")
    assert call("transcribe", "--quick", "alphabet", "page.png").out == tab.text()


def rename(tab, old, label):
    """The dialog sends the text that it showed."""
    (text,) = [own["text"] for own in tab.get("workspace")["classes"] if own["label"] == old]
    tab.post("classes/edit", old=old, label=label, text=text)


@pytest.mark.parametrize("text", ["", "th"])
def test_a_class_that_is_renamed_and_renamed_back_reads_as_it_did(boat, text):
    boat.post("classes/edit", old="t", label="th", text=text)
    assert boat.text() == "a boath tho bath\n"
    rename(boat, "th", "t")
    assert boat.text() == "a boat to bat\n"


def test_one_name_in_a_workspace_of_version_2_stays_a_name():
    shutil.copytree(ROOT / "tests/books/fixtures/workspace/v2", "work")
    with closing(sqlite3.connect("work/workspace.sqlite3")) as database, database:
        database.execute("""UPDATE records SET value = replace(value, '"b"', '"b\\u00e9"')""")
    with opened() as tab:
        assert tab.text().splitlines()[1] == "a  bé 0 a t"


def test_typing_a_classs_text_means_that_class(boat):
    boat.post("classes/edit", old="t", label="long_s", text="ſ")
    boat.confirm(2, "ſ")
    boat.post("copies/label", members=[(1, boat.boxes()[1])], label="ſ")
    assert list(boat.classes()) == ["a", "b", "o", "long_s"] and boat.text().startswith("a ſſaſ")


def test_a_classs_copies_follow_an_undoing_and_a_renaming_at_once(boat):
    def copies(label):
        return sorted(box for _, box, _ in boat.get(f"copies?label={label}"))

    before = copies("a")
    for label in ("o", None):
        boat.post("copies/label", members=[(1, before[0])], label=label)
        boat.lines()
        assert copies("a") == before[1:]
        boat.post("undo")
        assert copies("a") == before
    rename(boat, "a", "α")
    assert (copies("a"), copies("α")) == ([], before)
    assert "α" in [own["label"] for own in boat.get("book")["classes"]]


def test_some_of_each_merged_group_is_shown(tab):
    tab.add_page("\n".join(["ooooo ooooo ooooo"] * 3 + ["ttt"]))
    tab.catch_up()
    many, few = tab.get("groups")["groups"]
    assert (many["count"], few["count"]) == (45, 3)
    tab.post("groups/merge", members=[many["shown"][0], few["shown"][0]])
    (merged,) = tab.get("groups")["groups"]
    assert len(merged["shown"]) == 40 and all(each in merged["shown"] for each in few["shown"])
