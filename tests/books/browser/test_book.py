"""From no alphabet to a finished book, while the real background learns."""

import re
from zipfile import ZipFile

from playwright.sync_api import expect

from tests.support.browsing import choose, drop, exported, press
from tests.support.composing import printed
from twincaps.images.decoding import encoded

TEXT = "to too tot\nat oat toot"
LEARNT = "It has learnt from all your work"


def test_a_book_is_read_from_nothing_and_its_work_goes_to_another_workspace(visit):
    page = visit("work", "--steps=20", background=True)
    groups, counts = page.locator("#groups form"), page.locator("#groups form span")
    page.click("nav >> text=Groups")
    drop(page, "#groups-view", {"leaf.png": encoded(printed(TEXT, shift=3))})
    expect(counts).to_have_text(["8 copies", "7 copies", "2 copies"])

    for place in (1, 2):
        groups.nth(place).locator("[type=checkbox]").check()
    page.click("#merge-groups")
    expect(counts).to_have_text(["9 copies", "8 copies"])
    for place in (7, 8):
        groups.first.locator(".members button").nth(place).click()
    page.click("text=Take out 2 strays")
    expect(counts).to_have_text(["8 copies", "7 copies", "2 copies"])
    groups.first.locator("[list]").focus()
    press(page, "t", "Enter", "o", "Enter", "a", "Enter")
    expect(page.locator("#groups-count")).to_have_text("Every group has a name.")

    page.click("nav >> text=Pages")
    drop(page, "#pages-view", {"next.png": encoded(printed("otto öt\ntat too", shift=3))})
    expect(page.locator("#page option")).to_have_count(2)
    expect(page.locator("#learning")).to_have_text(LEARNT)
    page.click("#next")
    page.select_option("#checked-class", "o")
    expect(page.locator("#copies-count")).to_contain_text("12 copies")
    page.get_by_label("Copy 1", exact=True).click()
    press(page, "x", "Enter")
    expect(page.locator("#copies-count")).to_contain_text("11 copies")
    page.click("nav >> text=Book")
    expect(page.locator("#book a")).to_have_text([re.compile("100% of 17"), re.compile("8% of 12")])
    text = f"{TEXT}\n\notto xt\ntat too\n"
    assert exported(page, "text").read_text() == text

    page = visit("work")
    expect(page.locator("#learning")).to_have_text(LEARNT)
    reader, alphabet = exported(page, "reader"), exported(page, "alphabet")
    (archive := ZipFile(exported(page, "page"))).extractall()

    page = visit("other")
    choose(page, "#add-exported", alphabet)
    expect(page.locator("#classes b")).to_have_text(["t", "o", "a", "x"])
    page.click("#undo")
    expect(page.locator("#classes b")).to_have_count(0)
    choose(page, "#add-exported", reader)
    expect(page.locator("#classes [title=a]")).to_be_visible()
    page.click("nav >> text=Pages")
    choose(page, "#add-pages", *archive.namelist())
    page.click("text=It is right")
    expect(page.locator("#text .typed")).to_have_text(TEXT.splitlines())
    assert exported(page, "text").read_text() == text
