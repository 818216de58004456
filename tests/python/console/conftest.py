"""Real Chromium."""

import pytest
from browsing import PATIENCE_MILLIS, Tab, launch
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=PATIENCE_MILLIS)


# Not for the whole session: Playwright holds the thread's event loop, which other tests need.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def open_tab(browser):
    """`open_tab(testnet, actor, **context_options)` gives a tab in a new profile. Any fault in it fails the test."""
    tabs = []

    def open_tab(testnet, actor=None, **options):
        tabs.append(Tab(browser.new_context(**{"locale": "en-US", **options}), testnet))
        if actor:
            tabs[-1].sign_in(actor)
        return tabs[-1]

    yield open_tab
    for tab in tabs:
        tab.page.context.close()
    assert [fault for tab in tabs for fault in tab.faults] == []
