"""One browser for these tests, and the session's one server."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser import chromium

expect.set_options(timeout=60_000)
_REFUSAL = re.compile(r"Failed to load resource: .*(?:status of (\d+)|(net::\w+))")


@pytest.fixture(scope="package")
def browser():
    """Not for the session: while Playwright runs, other tests could start no event loop."""
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        yield context.new_page()


@pytest.fixture
def visit(page):
    """Opens a server's console. No error may be logged, and no request may go elsewhere.

    Chromium itself logs each request that fails, so `refused` lists those that a test provokes:
    statuses such as 422, or "net::ERR_FAILED".
    """
    faults, urls, provoked = [], set(), set()

    def log(message):
        refusal = _REFUSAL.match(message.text)
        if message.type == "error" and not (refusal and (refusal[1] or refusal[2]) in provoked):
            faults.append(message.text)

    def go(server, place="", refused=()):
        urls.add(server.url)
        provoked.update(map(str, refused))
        return page.goto(f"{server.url}/#/{place}")

    page.on("console", log)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("request", lambda sent: any(url in sent.url for url in urls) or faults.append(sent.url))
    yield go
    assert faults == []
