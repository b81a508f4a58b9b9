import os
import re
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.serving import serving

NAMES = [os.environ.get("TWINCAPS_BROWSER", ""), "chromium", "chromium-browser", "google-chrome"]
CHROMIUM = next(filter(None, map(shutil.which, NAMES)), None)
QUIET = ["--disable-gpu", "--disable-quic", "--disable-sync", "--disable-background-networking"]
REFUSAL = re.compile("Failed to load resource: the server responded with a status of 40[09]")

expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs chromium on PATH, or TWINCAPS_BROWSER")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def visit(browser):
    """It opens a workspace's page, and closes the one before.

    Any error in the console fails the test, but for as many refusals as the test provokes.
    """
    errors, addresses, homes, pages = [], set(), [], []

    def opened(*arguments, **options):
        stack.close()
        server = stack.enter_context(serving(*arguments, **options))
        context = stack.enter_context(browser.new_context(base_url=server.address))
        context.on("console", lambda line: line.type == "error" and errors.append(line.text))
        context.on("weberror", lambda fault: errors.append(str(fault.error)))
        context.on("request", lambda request: addresses.add(request.url.removeprefix("blob:")))
        homes.append(server.address.split("?")[0])
        pages.append(page := context.new_page())
        page.refusals = 0
        page.goto(server.address)
        expect(page.locator("nav [aria-current]")).to_be_visible()
        return page

    with ExitStack() as stack:
        yield opened
    refusals = sum(page.refusals for page in pages)
    assert [bool(REFUSAL.match(each)) for each in errors] == [True] * refusals, errors
    assert all(address.startswith(tuple(homes)) for address in addresses)


@pytest.fixture
def page(visit):
    return visit("work")
