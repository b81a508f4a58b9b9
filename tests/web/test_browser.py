"""The five jobs, as a person does them, in Chromium."""

import os
import re
import shutil
from pathlib import Path
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.composing import SANS, chart, own_crop, printed
from tests.harness import ROOT, call
from tests.serving import serving

NAMES = [os.environ.get("TWINCAPS_BROWSER", ""), "chromium", "chromium-browser", "google-chrome"]
CHROMIUM = next(filter(None, map(shutil.which, NAMES)), None)
QUIET = ["--disable-gpu", "--disable-quic", "--disable-sync", "--disable-background-networking"]
REFUSAL = re.compile("Failed to load resource: the server responded with a status of 40[09]")
DROP = """([target, files]) => {
  const dataTransfer = new DataTransfer();
  for (const [name, own] of files) dataTransfer.items.add(new File([new Uint8Array(own)], name));
  const event = target
    ? new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true })
    : new ClipboardEvent("paste", { clipboardData: dataTransfer, bubbles: true });
  document.querySelector(target ?? "body").dispatchEvent(event);
}"""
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

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH, or TWINCAPS_BROWSER")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def page(browser):
    """Any error in its console fails the test, but for as many refusals as the test provokes."""
    errors, addresses = [], set()
    with serving("work") as server, browser.new_context(base_url=server.address) as context:
        context.on("console", lambda line: line.type == "error" and errors.append(line.text))
        context.on("weberror", lambda fault: errors.append(str(fault.error)))
        context.on("request", lambda request: addresses.add(request.url.removeprefix("blob:")))
        own = context.new_page()
        own.refusals = 0
        own.goto(server.address)
        expect(own.locator("#welcome")).to_be_visible()
        yield own
    assert [bool(REFUSAL.match(each)) for each in errors] == [True] * own.refusals, errors
    assert all(address.startswith(server.address.split("?")[0]) for address in addresses)


def choose(page, button, *files):
    with page.expect_file_chooser() as chooser:
        page.click(button)
    chooser.value.set_files(files)


def drop(page, target, files):
    """With no target, it pastes. A number stands for a file of so many bytes."""
    contents = [(name, own if isinstance(own, int) else list(own)) for name, own in files.items()]
    page.evaluate(DROP, [target, contents])


def draw(page, *points):
    corner = page.locator("#pad").bounding_box()
    for place, (x, y) in enumerate(points):
        page.mouse.move(corner["x"] + x, corner["y"] + y, steps=3)
        if not place:
            page.mouse.down()
    page.mouse.up()


def exported(page, kind):
    page.click("#export")
    with page.expect_download() as download:
        page.click(f"#export-dialog [value={kind}]")
    download.value.save_as(path := Path(download.value.suggested_filename))
    return path


def with_font(page, characters):
    choose(page, "#add-font", SANS)
    page.fill("[name=characters]", characters)
    page.keyboard.press("Enter")
    expect(page.locator("#classes b").last).to_have_text(characters[-1])


def with_page(page, text):
    printed(text, shift=3).save("leaf.png")
    page.click("nav >> text=Pages")
    choose(page, "#add-pages", "leaf.png")
    expect(page.locator("#text span")).to_have_count(len(text.replace(" ", "")))


def test_an_alphabet_is_built_and_edited_and_a_symbol_is_tried(page):
    labels, symbols = page.locator("#classes b"), ROOT / "examples/symbols"
    for name in ("mine/fish/1.png", "mine/fish/2.png", "mine/.hidden/1.png", "mine/notes.txt"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(symbols / "references/fish.png", name)
    choose(page, "#add-folder", "mine")
    expect(labels).to_have_text(["fish"])
    anchor = (symbols / "references/anchor.png").read_bytes()
    drop(page, "#alphabet-view", {"bad.png": b"no", "huge.png": 200_000_001, "z<b>x.png": anchor})
    page.refusals = 1
    expect(labels).to_have_text(["fish", "z<b>x"])
    expect(page.locator("#messages span")).to_have_text(
        [re.compile("^bad.png: it is not an image"), re.compile("^huge.png: .* 200 MB")]
    )
    page.keyboard.press("Escape")
    chart([own_crop(each, size=70) for each in "ABCDE"]).save("chart.png")
    choose(page, "#add-chart", "chart.png")
    page.fill("[name=labels]", "A B C D E")
    page.click("text=Cut the chart")
    expect(labels).to_have_count(7)
    with_font(page, "k")

    page.click("#classes [title=A]")
    page.fill("#class-dialog [name=label]", "B")
    page.keyboard.press("Enter")
    expect(page.locator("#classes [title=B] img")).to_have_count(2)
    page.click("#classes [title=fish]")
    page.click("#class-pictures button")
    expect(page.locator("#class-pictures button")).to_have_count(1)
    page.click("text=Delete the class")
    expect(labels).to_have_text(["z<b>x", "B", "C", "D", "E", "k"])
    page.click("#undo")
    expect(labels.first).to_have_text("fish")

    page.click("text=A drawing")
    zigzag = [(60, 320), (130, 100), (200, 320), (270, 100), (340, 320), (60, 200)]
    draw(page, *zigzag)
    expect(page.locator("#verdict")).to_have_text("None of these")
    page.fill("#keep-drawing input", "=1+1")
    page.keyboard.press("Enter")
    expect(page.locator("#nearest button")).to_have_count(0)
    draw(page, *[(x + y / 20, 0.9 * y) for x, y in zigzag])
    expect(page.locator("#verdict")).to_have_text("=1+1")
    drop(page, None, {"image.png": (symbols / "queries/photo.jpg").read_bytes()})
    expect(page.locator("#verdict")).to_have_text("z<b>x")


def test_the_example_is_read_in_one_click_and_taken_away(page):
    truth = (ROOT / "examples/pages/page.txt").read_text()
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


def test_a_page_is_corrected_from_the_keyboard(page):
    symbols, chosen = page.locator("#text span"), page.locator("#text [aria-selected]")

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    with_font(page, "abdeot")
    with_page(page, "a toKe boKed")
    press("n")
    expect(symbols.nth(3)).to_have_attribute("aria-selected", "true")
    press("l", *"<b>x", "Enter")
    expect(page.locator("#text")).to_have_text("ato<b>xebo<b>xed")
    expect(page.locator("#text .confirmed")).to_have_count(1)
    press("ArrowRight")
    second = page.locator("#candidates bdi").nth(1).inner_text()
    press("2")
    expect(page.locator("#text .confirmed")).to_have_text(["<b>x", second])
    press("Control+z")
    expect(page.locator("#text .confirmed")).to_have_count(1)

    press("ArrowRight", "j")
    expect(symbols).to_have_count(9)
    press("s", "ArrowRight", "ArrowLeft", "Enter")
    expect(page.locator("#text")).to_have_text("ato<b>xebo<b>xed")
    expect(chosen).to_have_text("b")
    press("ArrowRight", "Delete")
    expect(symbols).to_have_count(9)
    symbols.nth(5).click()
    press("a", "ArrowRight", "Shift+ArrowRight", "Enter")
    expect(chosen).to_have_text("o")
    press(" ")
    expect(page.locator("#text .space")).to_have_text(["t", "b", "o"])
    press("Shift+Enter")
    expect(page.locator("#text .confirmed")).to_have_count(10)

    page.reload()
    expect(page.locator("#text .confirmed")).to_have_count(10)
    press(*["Control+z"] * 7)
    expect(page.locator("#text .unknown")).to_have_count(2)
    expect(page.locator("#text .space")).to_have_text(["t", "b"])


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
    expect(other.locator("#messages")).to_contain_text("another tab")
    expect(other.locator("#classes b")).to_have_text(["mine", "b"])


def test_the_secret_leaves_the_address_bar_and_what_is_deleted_can_be_erased(page):
    assert "token" not in page.url
    page.click("#example")
    expect(page.locator("#text span").first).to_be_visible()
    page.click("#delete-page")
    expect(page.locator("#delete-page")).to_be_hidden()
    page.on("dialog", lambda question: question.accept())
    page.click("#export")
    page.click("#erase")
    expect(page.locator("#undo")).to_be_disabled()
    assert not list(Path("work/scans").iterdir())
