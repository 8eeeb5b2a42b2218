"""Pages opened in headless Chromium, with whatever goes wrong in them written down."""

import shutil
from contextlib import contextmanager

import pytest

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


@contextmanager
def chromium():
    """A browser. The test is skipped where there is none."""
    api = pytest.importorskip("playwright.sync_api", reason="page tests need Playwright")
    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("page tests need Chromium or Chrome on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@contextmanager
def opened(browser, path, **options):
    """The page at `path`, fully drawn. An error in it, or a request to a network, fails."""
    faults = []
    page = browser.new_page(viewport={"width": 1040, "height": 900}, offline=True, **options)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda line: line.type == "error" and faults.append(line.text))
    page.on("request", lambda sent: sent.url.startswith("file:") or faults.append(sent.url))
    page.goto(path.as_uri(), timeout=120_000)
    page.wait_for_selector("body.drawn", timeout=120_000)
    yield page
    page.close()
    assert not faults
