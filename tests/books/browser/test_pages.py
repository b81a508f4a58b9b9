"""Correcting symbols, typing lines and mending a layout in Chromium."""

from pathlib import Path
from zipfile import ZipFile

from playwright.sync_api import expect

from tests.support.browsing import choose, drag, exported, press, with_font, with_page
from tests.support.composing import printed
from tests.support.harness import ROOT, call

CHOSEN_ON_THE_SCAN = """() => {
  const canvas = document.querySelector("#scan canvas");
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const places = [];
  for (let i = 0; i < data.length; i += 4) {
    if (data[i] === 0x1f && data[i + 1] === 0x5f && data[i + 2] === 0xbf) places.push(i / 4);
  }
  const [first, last] = [places[0], places.at(-1)];
  const middle = (of) => (of(first) + of(last)) / 2;
  return first && { x: middle((p) => p % canvas.width), y: middle((p) => p / canvas.width) };
}"""
# The join is answered only after a poll has seen it, and while the page is being read for that.
LATE_ANSWER = """() => {
  const [plain, { promise, resolve }] = [fetch, Promise.withResolvers()];
  window.fetch = async (address, options) => {
    const answer = await plain(address, options);
    if (address.includes("/join")) await promise;
    if (address.endsWith("/pages/1")) await new Promise((go) => (resolve(), setTimeout(go, 300)));
    return answer;
  };
}"""
LINES = ["a boat to bed", "to be a bat", "bad at a date"]


def on_the_scan(page, *points):
    """From pixels of leaf.png, which is shown whole, to the canvas's."""
    width, height = printed("\n".join(LINES), shift=3).size
    view = page.locator("#scan canvas").bounding_box()
    scale = 0.97 * min(view["width"] / width, view["height"] / height)
    middle = view["width"] / 2, view["height"] / 2
    return [
        (middle[0] + (x - width / 2) * scale, middle[1] + (y - height / 2) * scale)
        for x, y in points
    ]


def test_the_example_is_read_in_one_click_and_taken_away(page):
    truth = (ROOT / "examples/pages/page.txt").read_text()
    assert "token" not in page.url
    page.click("#example")
    expect(page.locator("#text > div")).to_have_text(truth.replace(" ", "").split())

    # From the text to the scan, and back, before and after a zoom and a pan.
    scan, symbol = page.locator("#scan canvas"), page.locator("#text span").nth(30)
    symbol.click()
    page.mouse.move(0, 0)
    first = page.wait_for_function(CHOSEN_ON_THE_SCAN).json_value()
    scan.hover(position=first)
    page.mouse.wheel(0, -400)
    scan.drag_to(scan, source_position=first, target_position={"x": 100, "y": 100})
    page.locator("#text span").nth(31).click()
    scan.click(position={"x": 100, "y": 100})
    expect(symbol).to_have_attribute("aria-selected", "true")

    assert exported(page, "text").read_text() == truth
    for kind in ("page", "alto"):
        assert ZipFile(exported(page, kind)).namelist() == ["page.png", f"page.{kind}.xml"]
    asked = exported(page, "alphabet"), ROOT / "examples/pages/page.jpg"
    assert call("transcribe", "--quick", *asked).succeeded().out == truth

    page.set_viewport_size({"width": 360, "height": 640})
    for view in ("alphabet", "draw", "groups", "check", "book", "pages/1/lines", "pages/1/layout"):
        page.goto(f"/#{view}")
        expect(page.locator(f"#{view.split('/')[0]}-view")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, view
        for button in ("#undo", "#export"):
            expect(page.locator(button)).to_be_in_viewport(ratio=1)

    page.click("#delete-page")
    page.click("#question >> text=Delete it")
    expect(page.locator("#delete-page")).to_be_hidden()
    page.click("#export")
    page.click("#erase")
    page.click("text=Erase it")
    expect(page.locator("#undo")).to_be_disabled()
    assert not list(Path("work/scans").iterdir())


def test_a_page_is_corrected_from_the_keyboard(page):
    symbols, chosen = page.locator("#text span"), page.locator("#text [aria-selected]")
    confirmed = page.locator("#text .confirmed")
    with_font(page, "abdeot")
    with_page(page, "a toKe boKed")
    press(page, "n")
    expect(chosen).to_have_class("unknown")
    press(page, "l", *"<b>x")
    page.click("#commands >> text=Confirm")
    expect(page.locator("#text")).to_have_text("ato<b>xebo<b>xed")
    expect(confirmed).to_have_text(["<b>x"])
    symbols.nth(4).click()
    second = page.locator("#candidates bdi").nth(1).inner_text()
    press(page, "2")
    expect(confirmed).to_have_count(2)
    expect(chosen).to_have_text(second)
    press(page, "Control+z")
    expect(confirmed).to_have_count(1)

    press(page, "ArrowRight", "j", "l", "m", "Enter")  # faster than the page is read again
    expect(page.locator("#text")).to_have_text("ato<b>xem<b>xed")
    expect(symbols).to_have_count(9)
    press(page, "Control+z", "s", "ArrowRight", "ArrowLeft", "Enter")
    expect(page.locator("#text")).to_have_text("ato<b>xebo<b>xed")
    expect(chosen).to_have_text("b")
    press(page, "ArrowRight", "Delete")
    expect(symbols).to_have_count(9)
    symbols.nth(5).click()
    press(page, "a", "ArrowRight", "Shift+ArrowRight", "Enter")
    expect(chosen).to_have_text("o")
    press(page, " ")
    expect(page.locator("#text .space")).to_have_text(["t", "b", "o"])
    press(page, "Shift+Enter")
    expect(confirmed).to_have_count(10)

    page.reload()
    expect(confirmed).to_have_count(10)
    press(page, *["Control+z"] * 7)
    expect(page.locator("#text .unknown")).to_have_count(2)
    expect(page.locator("#text .space")).to_have_text(["t", "b"])


def test_a_change_shows_if_a_poll_sees_it_before_its_answer_comes(page):
    with_font(page, "abo")
    with_page(page, "a boa")
    page.evaluate(LATE_ANSWER)
    page.locator("#text span").nth(1).click()
    press(page, "j", "l", "m", "Enter")
    expect(page.locator("#text span")).to_have_text(["a", "m", "a"])


def test_lines_are_typed_one_after_another(page):
    fields = page.locator("#lines input")
    with_font(page, "abdeot")
    with_page(page, "\n".join(LINES))
    page.click("#modes >> text=Lines")
    expect(fields.first).to_be_focused()
    expect(fields.nth(1)).to_have_value(LINES[1])
    page.wait_for_function("document.querySelector('#lines img').naturalWidth > 200")
    press(page, "Enter", "End", *" <i>")
    page.click("#palette [title=ſ]")
    page.fill("#code-point input", "U+A751")
    press(page, "Enter", "Enter", "End", "x")
    expect(page.locator("#lines .typed")).to_have_count(2)
    page.reload()
    expect(fields.nth(2)).to_have_value(LINES[2] + "x")
    press(page, "Escape")
    assert exported(page, "text").read_text().splitlines()[1:] == [LINES[1] + " <i>ſꝑ", LINES[2]]

    page.click("nav >> text=Book")
    expect(page.locator("#book-total")).to_have_text("1 page, 69% checked")  # 10 + 13 of 33
    page.click("#undo")
    expect(page.locator("#messages")).to_contain_text("on leaf.png")
    expect(fields.nth(1)).to_be_focused()
    expect(fields.nth(1)).to_have_value(LINES[1])
    page.select_option("#direction", "rtl")
    expect(fields.first).to_have_attribute("dir", "rtl")
    page.reload()
    expect(page.locator("#direction")).to_have_value("rtl")


def test_a_layout_is_mended(page):
    rows = page.locator("#regions li")
    with_font(page, "abdeot")
    with_page(page, "\n".join(LINES))
    page.click("#modes >> text=Layout")
    rows.nth(2).click()
    page.click("#mending >> text=Earlier")
    expect(rows).to_have_text([LINES[0], LINES[2], LINES[1]])
    press(page, "Control+z")
    expect(rows).to_have_text(LINES)
    drag(page, "#scan canvas", *on_the_scan(page, (150, 125)))
    press(page, "Delete")
    expect(rows).to_have_text([LINES[0], LINES[2]])
    rows.first.click()
    drag(page, "#scan canvas", *on_the_scan(page, (150, 65), (150, 125)))
    expect(rows).to_have_text(LINES[1:])
    page.click("text=Add a line")
    drag(page, "#scan canvas", *on_the_scan(page, (30, 40), (360, 90)))
    expect(rows).to_have_text(LINES)
    page.click("text=Leave out")
    expect(page.locator("#regions .left-out")).to_have_count(1)
    assert exported(page, "text").read_text().strip() == ""
    page.click("text=Take in")
    expect(page.locator("#regions .left-out")).to_have_count(0)
    assert exported(page, "text").read_text().splitlines() == LINES


def test_pages_of_one_name_are_told_apart_and_a_double_click_deletes_one(page):
    options = page.locator("#page option")
    page.click("nav >> text=Pages")
    for count, text in enumerate(LINES, 1):
        printed(text).save("leaf.png")
        choose(page, "#add-pages", "leaf.png")
        expect(options).to_have_count(count)
    assert len({each.split(" · ")[0] for each in options.all_inner_texts()}) == 3
    expect(page.locator("#page")).to_have_value("3")
    page.focus("#page")
    for number in (2, 1):
        press(page, "ArrowUp")
        expect(page.locator("#text span")).to_have_count(len(LINES[number - 1].replace(" ", "")))
    page.dblclick("#delete-page")
    page.dblclick("#question >> text=Delete it")
    expect(options).to_have_count(2)
    expect(page.locator("dialog[open]")).to_have_count(0)
