"""Real Chromium on the real server."""

import shutil

import httpx2
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import Bank, missing

TIMEOUT = 60_000  # Milliseconds: the first question to a model loads it.
HOME = "/banks/home"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


@pytest.fixture(scope="module")
def browser():
    """Not for the session: while Playwright runs, no other test in this process could start an event loop."""
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        missing("Chromium is not on PATH")
    expect.set_options(timeout=TIMEOUT)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def complaints():
    """The browser's errors and warnings, breaches of the content security policy among them, and any dialog."""
    heard = []
    yield heard
    assert heard == []


@pytest.fixture
def page(browser, url, complaints):
    with browser.new_context(base_url=url, locale="en-GB") as context:
        context.set_default_timeout(TIMEOUT)
        page = context.new_page()
        page.on("console", lambda message: message.type in ("error", "warning") and complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
        yield page


@pytest.fixture
def served(url, clock):
    """The bank that the browser looks at."""
    with httpx2.Client(base_url=url, trust_env=False, timeout=None) as http:
        yield Bank(http, clock).create()
