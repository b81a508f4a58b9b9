"""What a person erased is gone, and what they kept reads as it did."""

import io
import os
import sqlite3
from contextlib import suppress
from pathlib import Path

import pytest
from safetensors.numpy import load_file

from tests.support.composing import printed
from tests.support.serving import opened
from twincaps.errors import ImageError
from twincaps.images.decoding import opened as opened_pages

TEXTS = ["a boat", "to bed at ten", "a bat"]


def sizes_on_disk():
    """Of every page of every picture in the workspace."""
    sizes = []
    for path in filter(Path.is_file, Path("work").rglob("*")):
        with suppress(ImageError), opened_pages(path) as pages:
            sizes += [page().size for page in pages]
    return sizes


@pytest.mark.parametrize("kind", ["PDF", "TIFF"])
def test_an_erased_page_of_a_file_is_gone_and_can_be_added_again(kind):
    first, *others = (printed(text, shift=3) for text in TEXTS)
    first.save(file := io.BytesIO(), kind, save_all=True, append_images=others, resolution=300)
    with opened() as tab:
        tab.add_font("abdenot")
        tab.post("pages", file.getvalue(), name="book")
        whole, size = tab.text(), tuple(tab.get("pages/2")["size"])
        tab.post("pages/2/delete")
        assert size in sizes_on_disk()
        tab.post("erase")
        assert size not in sizes_on_disk()
        assert (
            "no-store"
            in tab.client.get(tab.get("workspace")["pages"][0]["scan"][5:]).headers["cache-control"]
        )
    for cached in Path("work/workspace.cache").iterdir():
        cached.unlink()
    with opened() as tab:
        assert tab.text() == "a boat\n\na bat\n"
        tab.post("pages", file.getvalue(), name="book")
        assert tab.text() == whole


def test_a_deleted_page_of_a_file_can_be_added_again_before_any_erasing(tab):
    printed("a boat").save(
        file := io.BytesIO(), "TIFF", save_all=True, append_images=[printed("to")]
    )
    tab.post("pages", file.getvalue(), name="book.tif")
    tab.post("pages/1/delete")
    tab.post("pages", file.getvalue(), name="book.tif")
    assert [x["title"] for x in tab.get("workspace")["pages"]] == [
        f"book.tif, page {n}" for n in (1, 2)
    ]


def test_the_other_pages_keep_their_text_and_the_reader_loses_its_pictures(tab):
    for text in ("a boat to bed\nto be a bat", "bad at a date\nto a bed", "a bad boat"):
        tab.add_page(text)
    for page, line, text in [
        (1, 1, "a boat to bed"),
        (1, 2, "to be a bat"),
        (2, 1, "bad at a date"),
    ]:
        tab.post(f"pages/{page}/lines/{line}/type", text=text)
    tab.catch_up(60)
    tab.post("pages/2/delete")
    shown = tab.text()
    assert shown.splitlines()[-1].strip()
    tab.post("erase")
    assert tab.text() == shown
    (reader,) = Path("work/workspace.cache").glob("*.reader")
    assert not load_file(reader)["glyph_pixels"].size and "language.runs" not in load_file(reader)
    assert "learn again" in tab.client.get("export/reader").json()["error"]
    tab.catch_up()
    assert tab.client.get("export/reader").is_success


def test_an_export_says_so_if_nothing_reads_a_page_yet(tab):
    tab.add_page("to too")
    assert "5 symbols of page.png" in tab.client.get("export/text?plain=true").headers["left-out"]


def test_an_erasing_that_fails_says_what_it_did(tab):
    tab.add_page("a boat")
    tab.post("pages/1/delete")
    Path("work/workspace.cache/stuck").mkdir()
    said = tab.send("erase").json()["error"]
    assert "Nothing can be undone" in said and "Nothing in it was changed" not in said
    assert tab.get("workspace")["undo"] is None


def test_a_change_is_on_the_disk_by_sqlites_own_rules(monkeypatch):
    connections, synced, connect = [], [], sqlite3.connect
    monkeypatch.setattr(
        sqlite3, "connect", lambda *x, **y: connections.append(connect(*x, **y)) or connections[-1]
    )
    with opened() as tab:
        monkeypatch.setattr(os, "fsync", lambda number: synced.append(os.fstat(number).st_ino))
        tab.add_page("a boat")
        modes = [
            connections[0].execute(f"PRAGMA {x}").fetchone()[0]
            for x in ("synchronous", "fullfsync")
        ]
    (scan,) = Path("work/scans").iterdir()
    assert modes == [3, 1] and synced == [scan.stat().st_ino, scan.parent.stat().st_ino]
