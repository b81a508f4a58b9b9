"""In Chromium, at a person's speed: nothing typed is lost, and the page does what was meant."""

import re
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browsing import choose, drag, drop, exported, press, with_font, with_page
from tests.support.composing import chart, own_crop, printed
from twincaps.images.decoding import encoded

LINES = ["a boat to bed", "to be a bat", "bad at a date"]
KEY = 90  # milliseconds: a quick typist's
SLOW_SECOND_PAGE = """() => {
  const plain = fetch;
  window.fetch = async (address, options) => {
    if (address.endsWith("/pages/2")) await new Promise((go) => setTimeout(go, 1200));
    return plain(address, options);
  };
}"""


def write(page, text):
    page.keyboard.type(text, delay=KEY)


def post(page, path, **body):
    seen = page.request.get("/api/workspace").json()["revision"]
    assert page.request.post(f"/api/{path}?seen={seen}", data=body).ok


def closing_asks(page):
    script = "!dispatchEvent(new Event('beforeunload', { cancelable: true }))"
    return page.evaluate(script)


@pytest.fixture
def leaf(page):
    with_font(page, "abdeot")
    with_page(page, "\n".join(LINES))
    return page


@pytest.fixture
def fields(leaf):
    leaf.click("#modes >> text=Lines")
    expect(leaf.locator("#lines input").first).to_be_focused()
    return leaf.locator("#lines input")


def test_text_is_saved_however_its_line_is_left(leaf, fields):
    for leave in (lambda: press(leaf, "Tab"), lambda: press(leaf, "ArrowDown"), fields.first.click):
        press(leaf, "End")
        write(leaf, " xy")
        assert closing_asks(leaf)
        leave()
    expect(leaf.locator("#lines .typed")).to_have_count(3)
    expect(leaf.locator("#saving")).to_contain_text("Saved")
    assert not closing_asks(leaf)
    press(leaf, "End")
    write(leaf, "z")
    expected = [f"{LINES[0]} xyz", *(f"{line} xy" for line in LINES[1:])]
    assert exported(leaf, "text").read_text().splitlines() == expected


def test_typing_on_after_a_pages_last_line_loses_no_letter(leaf, fields):
    drop(leaf, "#pages-view", {"next.png": encoded(printed("a bat\nto a bed", shift=3))})
    expect(leaf.locator("#page")).to_have_value("2")
    leaf.goto("/#pages/1/lines/3")
    expect(fields.nth(2)).to_be_focused()
    leaf.evaluate(SLOW_SECOND_PAGE)
    press(leaf, "Enter", "Control+a")
    write(leaf, "one\n and two, typed on\n")
    expect(leaf.locator("#lines .typed")).to_have_count(2)
    text = exported(leaf, "text").read_text().splitlines()
    assert text == [*LINES, "", "one", "to a bed and two, typed on"]


def test_lines_start_empty_outlive_a_reload_and_say_when_they_are_left_out(page):
    with_page(page, "\n".join(LINES))
    page.click("#modes >> text=Lines")
    expect(page.locator("#lines input").first).to_have_value("")
    page.click("nav >> text=Alphabet")
    with_font(page, "abdeot")
    page.click("nav >> text=Pages")
    expect(page.locator("#lines input").first).to_have_value(LINES[0])
    page.reload()
    expect(page.locator("#lines input").first).to_be_visible()
    page.click("#modes >> text=Layout")
    page.click("text=Leave out")
    expect(page.locator("#regions .left-out li")).to_have_text(LINES)
    for mode, part in {"Lines": "#lines", "Symbols": "#text"}.items():
        page.click(f"#modes >> text={mode}")
        expect(page.locator(part)).to_contain_text("lines are left out")


def test_the_screen_says_beforehand_what_will_go(leaf, fields):
    press(leaf, "Enter")
    leaf.select_option("#direction", "ttb")
    expect(leaf.locator("#question")).to_contain_text("you lose 1 typed line")
    leaf.click("#question >> text=Cancel")
    expect(leaf.locator("#direction")).to_have_value("ltr")
    expect(leaf.locator("#lines .typed")).to_have_count(1)
    leaf.click("#delete-page")
    expect(leaf.locator("#question")).to_contain_text("stay in the alphabet")
    leaf.click("#question >> text=Cancel")
    leaf.click("nav >> text=Alphabet")
    leaf.click("#classes [title=a]")
    leaf.click("#class-pictures button", force=True)
    expect(leaf.locator("#class-pictures button")).to_be_disabled()
    assert len(leaf.request.get("/api/workspace").json()["classes"]) == 6


def test_later_passes_over_a_region_that_is_left_out(leaf):
    post(leaf, "pages/1/order", order=[(1, 0), (2, 1), (3, 2)])
    post(leaf, "pages/1/regions/1", is_left_out=True)
    leaf.reload()
    leaf.click("#modes >> text=Layout")
    expect(leaf.locator("#regions .left-out")).to_have_count(1)
    leaf.locator("#regions li").first.click()
    leaf.click("#mending >> text=Later")
    expect(leaf.locator("#regions section")).to_have_count(2)
    assert exported(leaf, "text").read_text().splitlines() == [LINES[0], LINES[2]]


def test_a_second_enter_in_groups_confirms_nothing(visit):
    page = visit("work", "--steps=5", background=True)
    with_font(page, "aot")
    with_page(page, "to too tot\nat oat toot")
    page.click("nav >> text=Groups")
    groups = page.locator("#groups form")
    expect(groups).to_have_count(3)
    expect(page.locator("#learning")).to_have_text("It has learnt from all your work")
    groups.first.locator("[list]").focus()
    write(page, "t\n\n")
    expect(groups).to_have_count(2)
    time.sleep(1)
    assert groups.count() == 2
    groups.first.get_by_text("It is o").click()
    expect(groups).to_have_count(1)


def test_check_follows_changes_and_a_selection_can_be_cleared(leaf):
    count, copies = leaf.locator("#copies-count"), leaf.locator("#copies button")
    leaf.goto("/#check/a")
    expect(count).to_contain_text("8 copies")
    leaf.get_by_label("Copy 6", exact=True).click()
    write(leaf, "e\n")
    expect(count).to_contain_text("7 copies")
    leaf.get_by_label("Copy 2", exact=True).click(modifiers=["Shift"])
    expect(count).to_contain_text("1 selected")
    leaf.get_by_label("Copy 4", exact=True).click(modifiers=["Shift"])
    expect(count).to_contain_text("3 selected")
    press(leaf, "Escape")
    expect(count).to_contain_text("Click the wrong ones")
    leaf.request.get("/api/pages/1")  # as the background would
    leaf.click("#undo")
    expect(copies).to_have_count(8)
    post(leaf, "classes/edit", old="a", label="α")
    expect(leaf.locator("#checked-class")).to_have_value("α")
    expect(count).to_contain_text("8 copies")


def test_a_chart_takes_the_labels_that_are_dropped_with_it(page):
    picture = encoded(chart([own_crop(each, size=70) for each in "ABCDE"]))
    drop(page, "#add-chart", {"chart.png": picture, "labels.txt": "þ b c d e".encode("utf-16")})
    page.click("text=Cut the chart")
    expect(page.locator("#classes b")).to_have_text([*"þbcde"])


def test_one_classs_folder_makes_one_class(page):
    Path("fish").mkdir()
    for number, size in ((1, 50), (2, 60)):
        own_crop("f", size=size).save(f"fish/{number}.png")
    choose(page, "#add-folder", "fish")
    page.wait_for_selector("#question[open], #classes b")
    press(page, "Enter")
    expect(page.locator("#classes b")).to_have_text(["fish"])


def test_a_page_may_be_dropped_on_the_welcome_banner(page):
    drop(page, "#welcome", {"leaf.png": encoded(printed(LINES[0]))})
    expect(page.locator("#page option")).to_have_text([re.compile("leaf.png")])


def test_undo_after_a_drop_on_the_pad_takes_back_the_drop(page):
    page.click("text=A drawing")
    drag(page, "#pad", (60, 320), (130, 100), (200, 320))
    page.fill("#keep-drawing input", "peak")
    page.click("#keep-drawing .main")
    expect(page.locator("#verdict")).to_contain_text("Draw a symbol")
    drop(page, "#draw-view", {"k.png": encoded(own_crop("k"))})
    expect(page.locator("#nearest button")).to_have_count(1)
    press(page, "Control+z")
    expect(page.locator("#verdict")).to_contain_text("Draw a symbol")
    assert len(page.request.get("/api/workspace").json()["classes"]) == 1


CUT_OFF = """() => [...document.querySelectorAll("button, a, input, select")].filter((own) => {
  if (!own.checkVisibility() || own.matches("#lines *, #next, #page, .candidate")) return false;
  const style = getComputedStyle(own);
  const pen = Object.assign(new OffscreenCanvas(1, 1).getContext("2d"), { font: style.font });
  const words = own.placeholder || own.selectedOptions?.[0]?.text || "";
  const room = own.clientWidth - parseFloat(style.paddingLeft) - parseFloat(style.paddingRight);
  const arrow = own.matches("select, [list]") ? 18 : 0;
  const isTooLong = words && pen.measureText(words).width + arrow > room;
  return isTooLong || own.scrollWidth > own.clientWidth + 1;
}).map((own) => own.placeholder || own.id || own.textContent)"""


@pytest.mark.parametrize("width", [360, 412])
def test_no_label_is_cut_off_at_a_phones_width(leaf, width):
    leaf.set_viewport_size({"width": width, "height": 640})
    for view, part in {
        "pages/1/symbols": "#text span",
        "pages/1/lines": "#palette button",
        "pages/1/layout": "#regions li",
        "check": "#copies button",
        "draw": "#pad",
        "alphabet": "#classes b",
    }.items():
        leaf.goto(f"/#{view}")
        expect(leaf.locator(part).first).to_be_visible()
        assert leaf.evaluate(CUT_OFF) == [], view
