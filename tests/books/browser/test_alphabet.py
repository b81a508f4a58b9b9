"""Building an alphabet in Chromium."""

import re
import shutil
from pathlib import Path

from playwright.sync_api import expect

from tests.support.browsing import choose, drag, drop, press, with_font
from tests.support.composing import chart, own_crop
from tests.support.harness import ROOT

SYMBOLS = ROOT / "examples/symbols"
FISH = (SYMBOLS / "references/fish.png").read_bytes()
ANCHOR = (SYMBOLS / "references/anchor.png").read_bytes()


def test_an_alphabet_is_built_and_edited(page):
    labels = page.locator("#classes b")
    for name, own in {"fish/1.png": FISH, "fish/2.png": ANCHOR, "fish/3.png": FISH}.items():
        (file := Path("mine", name)).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(own)
    shutil.copytree("mine/fish", "mine/.hidden")
    Path("mine/notes.txt").write_text("later")
    choose(page, "#add-folder", "mine")
    expect(page.locator("#classes [title=fish] img")).to_have_count(2)
    expect(page.locator("#messages")).to_contain_text("mine/notes.txt")
    page.click("#undo")
    expect(labels).to_have_count(0)
    expect(page.locator("#messages")).to_contain_text("Undone: add mine")
    page.click("#redo")
    expect(labels).to_have_text(["fish"])

    drop(page, "#alphabet-view", {"bad.png": b"no", "huge.png": 200_000_001, "z<b>x.png": ANCHOR})
    expect(labels).to_have_text(["fish", "z<b>x"])
    expect(page.locator("#messages span")).to_have_text(
        [re.compile("^bad.png: it is not an image"), re.compile("^huge.png: .* 200 MB")]
    )
    chart([own_crop(each, size=70) for each in "ABCDEFGH"]).save("chart.png")
    choose(page, "#add-pictures", "chart.png")
    page.click("#question >> text=A chart")
    page.fill("[name=labels]", "A B C D")
    page.click("text=Cut the chart")
    expect(page.locator("#chart-dialog .refusal")).to_contain_text("8 symbols")
    expect(page.locator("[name=labels]")).to_have_value("A B C D")
    page.fill("[name=labels]", "A B C D E F G H")
    page.click("text=Cut the chart")
    page.refusals = 2
    expect(labels).to_have_count(10)
    with_font(page, "k")
    expect(page.locator("#messages .fault")).to_have_count(0)

    page.click("#classes [title=A]")
    page.fill("#class-dialog [name=label]", "B")
    page.keyboard.press("Enter")
    expect(page.locator("#classes [title=B] img")).to_have_count(2)
    page.click("#classes [title=fish]")
    page.dblclick("#class-pictures button")
    expect(page.locator("#class-pictures button")).to_have_count(1)
    page.click("text=Delete the class")
    expect(labels).to_have_text(["z<b>x", *"BCDEFGHk"])
    page.click("#undo")
    expect(labels.first).to_have_text("fish")
    expect(page.locator("#undo")).not_to_be_focused()


def test_a_folder_gives_the_same_classes_however_it_is_dropped(page):
    def labels(*pictures, tables=()):
        script = """async ([pictures, tables]) =>
          pictures.map((await import("/naming.js")).labeller(pictures, tables))"""
        return page.evaluate(script, [pictures, tables])

    assert labels("references/a/1.png", "references/b/1.png", "c.png") == ["a", "b", "c"]
    assert labels("a/1.png", "b/1.png") == labels("all/a.png", "all/b.png") == ["a", "b"]
    assert labels("top/set/a/1.png", tables=["top/set/symbols.csv"]) == ["a"]
    assert labels("set/greek/a/1.png", "set/latin/a/1.png") == ["greek/a", "latin/a"]


def test_a_symbol_is_drawn_tried_and_added_once(page):
    drop(page, "#alphabet-view", {"fish.png": FISH, "anchor.png": ANCHOR})
    expect(page.locator("#classes b")).to_have_count(2)
    page.click("text=A drawing")
    zigzag = [(60, 320), (130, 100), (200, 320), (270, 100), (340, 320), (60, 200)]
    drag(page, "#pad", *zigzag)
    expect(page.locator("#verdict")).to_have_text("None of these")
    press(page, "Control+z")
    expect(page.locator("#verdict")).to_contain_text("Draw a symbol")
    press(page, "Control+Shift+z")
    expect(page.locator("#verdict")).to_have_text("None of these")
    page.fill("#keep-drawing input", "=1+1")
    page.dblclick("#keep-drawing .main")
    expect(page.locator("#nearest button")).to_have_count(0)
    drag(page, "#pad", *[(x + y / 20, 0.9 * y) for x, y in zigzag])
    expect(page.locator("#verdict")).to_have_text("=1+1")
    drop(page, None, {"image.png": (SYMBOLS / "queries/photo.jpg").read_bytes()})
    expect(page.locator("#verdict")).to_have_text("anchor")
    page.click("nav >> text=Alphabet")
    expect(page.locator("#alphabet-count")).to_contain_text("3 classes, 3 pictures")


def test_a_second_tab_is_told_of_a_change_and_does_not_overwrite_it(page):
    with_font(page, "ab")
    other = page.context.new_page()
    other.goto("/")
    for tab, label in ((other, "theirs"), (page, "mine")):
        tab.click("#classes [title=a]")
        tab.fill("#class-dialog [name=label]", label)
    page.keyboard.press("Enter")
    expect(page.locator("#classes b")).to_have_text(["mine", "b"])
    other.keyboard.press("Enter")
    page.refusals = 1
    expect(other.locator("#class-dialog .refusal")).to_contain_text("another tab")
    expect(other.locator("#class-dialog [name=label]")).to_have_value("theirs")
    expect(other.locator("#classes b")).to_have_text(["mine", "b"])
