"""Every test of the page runs in both browsers."""

import contextlib

import pytest

from support.browser import GECKODRIVER, LAPTOP, Browser, Page, start_chromium, start_firefox
from support.web import serving


@pytest.fixture(scope="session")
def browsers():
    with contextlib.ExitStack() as stack:
        started = {}

        def browser(name):
            if name not in started:
                driver = stack.enter_context(start_chromium() if name == "chromium" else start_firefox())
                started[name] = Browser(name, driver)
            return started[name]

        yield browser


@pytest.fixture(params=["chromium", "firefox"])
def visit(request, browsers, waldo):
    """Serves a script, and opens the page. Fails on an error in its code or a breach of the content security policy."""
    if request.param == "firefox" and not GECKODRIVER.exists():
        pytest.skip("geckodriver is not installed; see tests/setup/web.sh")
    browser = browsers(request.param)

    def leave(page):
        faults = page.faults()
        browser.driver.get("about:blank")
        assert not faults

    with contextlib.ExitStack() as stack:

        def visit(*steps, size=LAPTOP, **options):
            page = Page(browser, stack.enter_context(serving(waldo, *steps, **options)))
            browser.resize(*size)
            browser.prefer("light")
            page.open(page.server.link)
            stack.callback(leave, page)
            return page

        yield visit
