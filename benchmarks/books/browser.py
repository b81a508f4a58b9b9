"""How quick the local page is, in Chromium, while a real server learns in the background.

python -m benchmarks.books.browser
"""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import Browser, Page, expect, sync_playwright

from benchmarks.measuring import now
from tests.support.composing import printed
from tests.support.serving import opened
from twincaps.images.decoding import encoded

PAGES, FULL_PAGES, KEYS = 300, 9, 30
# From the key to the first frame after the page has changed.
TIMED_KEY = """(key) => new Promise((resolve) => {
  const text = document.querySelector("#text");
  const state = () => `${text.querySelector("[aria-selected]")?.dataset.place} `
    + text.querySelectorAll(".confirmed").length;
  const [before, start] = [state(), performance.now()];
  text.dispatchEvent(new KeyboardEvent("keydown", { key, code: key, bubbles: true }));
  const look = () => state() === before ? requestAnimationFrame(look)
    : resolve(performance.now() - start);
  requestAnimationFrame(look);
})"""
TIMED_SCROLL = """async () => {
  const [list, times] = [document.querySelector("#copies"), []];
  for (let frame = 0; frame < 300; frame++) {
    list.scrollTop += 40;
    times.push(await new Promise(requestAnimationFrame));
  }
  return times;
}"""
ALL_SHOWN = """() => [...document.querySelectorAll("#copies button")]
  .every((cell) => cell.firstChild?.naturalWidth)"""


def filled(folder: Path) -> None:
    """The first pages have 600 copies of o each, among 1,000 symbols."""
    random = np.random.default_rng(0)
    with opened(folder) as tab:
        tab.add_font("abdeot")
        for number in range(PAGES):
            words = random.choice(list("ooooooooabdet"), (25 if number < FULL_PAGES else 2, 8, 5))
            text = "\n".join(" ".join(map("".join, line)) for line in words)
            tab.post("pages", encoded(printed(text, size=32, shift=2)), name=f"{number}.png")
            if number == FULL_PAGES - 1:
                tab.catch_up(20)


@contextmanager
def served(folder: Path, browser: Browser) -> Iterator[Page]:
    command = [sys.executable, "-m", "twincaps", "serve", folder, "--port=0", "--no-browser"]
    start = now()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address, page, started = server.stdout.readline().strip(), browser.new_page(), now()
            page.goto(address)
            page.wait_for_selector("#text span")
            print(
                f"{PAGES} pages: the server starts in {started - start:.1f} s, and the first "
                f"shows {now() - started:.1f} s later"
            )
            yield page
        finally:
            server.terminate()


def summary(milliseconds: list[float]) -> str:
    median, most, slowest = np.quantile(milliseconds, [0.5, 0.95, 1])
    return f"median {median:.0f} ms, 95% within {most:.0f} ms, slowest {slowest:.0f} ms"


def measure(page: Page) -> None:
    expect(page.locator("#learning")).to_have_text("Learning", timeout=300_000)
    waits: dict[str, list[float]] = {"ArrowRight": [], "Enter": []}
    for _ in range(KEYS):
        for key, own in waits.items():
            own.append(page.evaluate(TIMED_KEY, key))
            page.wait_for_timeout(200)
    for key, own in waits.items():
        print(f"{key}, while it learns: {summary(own)}")
    page.evaluate("location.hash = 'check/o'")
    page.wait_for_selector("#copies img")
    frames = np.diff(page.evaluate(TIMED_SCROLL)).tolist()
    stopped = now()
    page.wait_for_function(ALL_SHOWN)
    wait = now() - stopped
    print(f"A frame, scrolling {page.inner_text('#copies-count').split('.')[0]}: {summary(frames)}")
    print(f"Their pictures show {wait:.1f} s after it stops")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        filled(workspace := Path(temporary, "work"))
        with sync_playwright() as playwright:
            chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            with served(workspace, chromium) as tab:
                measure(tab)
