"""Chromium and Firefox, and the page in one of them. WALDO_TEST_SCREENSHOTS names a folder for pictures of it."""

import contextlib
import itertools
import json
import os
import shutil
from pathlib import Path

import websocket
from selenium import webdriver
from selenium.common import ElementNotInteractableException, StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service as ChromiumService
from selenium.webdriver.firefox.service import Service as FirefoxService

from support.harness import CACHE, wait_for

GECKODRIVER = CACHE / "web/gecko/bin/geckodriver"
AXE = CACHE / "web/node_modules/axe-core/axe.min.js"
LAPTOP, PHONE = (1280, 760), (320, 568)
PRECEDING = 2  # in what compareDocumentPosition gives
CHROMIUM_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage"
)

# The page shows whatever a button throws, so a mistake in its script is told from a refusal by its class.
NOTE_FAULTS = """() => {
    const note = (fault) => sessionStorage.setItem("faults", `${sessionStorage.getItem("faults") ?? ""}${fault}\\n`);
    addEventListener("error", ({ message }) => note(message));
    addEventListener("unhandledrejection", ({ reason }) => reason.name === "Error" || note(reason.stack));
    addEventListener("securitypolicyviolation", ({ violatedDirective }) => note(violatedDirective));
}"""

NAME_OF = "(e) => (e.ariaLabel ?? e.labels?.[0]?.innerText ?? e.innerText).trim()"
FIND = f"""const [label, within] = arguments, nameOf = {NAME_OF};
    const all = (document.querySelector("dialog[open]") ?? document.querySelector(within)).querySelectorAll("*");
    return [...all].find((e) => e.matches("button:enabled, summary, input") && e.checkVisibility() &&
        nameOf(e).startsWith(label));"""


def unless_redrawn(action):
    with contextlib.suppress(StaleElementReferenceException, ElementNotInteractableException):
        return action()


class Browser:
    """WebDriver, and its BiDi socket for what that lacks."""

    def __init__(self, name, driver):
        self.name, self.driver = name, driver
        self.socket = websocket.create_connection(driver.capabilities["webSocketUrl"], suppress_origin=True)
        self.numbers = itertools.count(1)
        self.bidi("script.addPreloadScript", functionDeclaration=NOTE_FAULTS)

    def bidi(self, method, **params):
        self.socket.send(json.dumps({"id": next(self.numbers), "method": method, "params": params}))
        reply = json.loads(self.socket.recv())
        assert reply["type"] == "success", reply

    def resize(self, width, height):
        viewport = {"width": width, "height": height}
        self.bidi("browsingContext.setViewport", context=self.driver.current_window_handle, viewport=viewport)

    def prefer(self, scheme):
        if self.name == "chromium":
            features = [{"name": "prefers-color-scheme", "value": scheme}]
            self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
            return
        with self.driver.context("chrome"):
            script = "Services.prefs.setIntPref('layout.css.prefers-color-scheme.content-override', arguments[0])"
            self.driver.execute_script(script, int(scheme == "light"))


def start_chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("webSocketUrl", True)
    for flag in CHROMIUM_FLAGS.split():
        options.add_argument(flag)
    return webdriver.Chrome(service=ChromiumService(shutil.which("chromedriver")), options=options)


def start_firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr")
    options.set_capability("webSocketUrl", True)
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)  # so that it reaches none of its makers' servers
    options.set_preference("ui.primaryPointerCapabilities", 6)  # a mouse
    service = FirefoxService(str(GECKODRIVER), service_args=["--allow-system-access"], log_path=os.devnull)
    return webdriver.Firefox(service=service, options=options)


class Page:
    def __init__(self, browser, server):
        self.browser, self.driver, self.server = browser, browser.driver, server

    def open(self, link):
        self.driver.get(link)
        self.wait("#workspace, #trouble")

    def reload(self):
        self.driver.refresh()
        self.wait("#workspace")

    def js(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def text(self, selector):
        """Of those that are shown. Firefox gives None for a page that is reloading itself."""
        shown = "[...document.querySelectorAll(arguments[0])].filter((e) => e.checkVisibility())"
        return self.js(f"{shown}.map((e) => e.innerText).join('\\n')", selector) or ""

    def wait(self, selector, holds=bool):
        try:
            wait_for(lambda: holds(self.text(selector)))
        except (AssertionError, TimeoutError):
            raise AssertionError(f"{selector} is {self.text(selector)[-2000:]!r}: {self.text('.problem')}") from None

    def expect(self, selector, text):
        self.wait(selector, lambda shown: text in shown)

    def expect_none(self, selector):
        self.wait(selector, lambda shown: not shown)

    @property
    def draft(self):
        return self.js("document.querySelector('#prompt').value")

    @property
    def session(self):
        return wait_for(lambda: self.js("history.state.session"))

    def find(self, label, within="body"):
        """The first control that is shown and whose name starts so. While a dialog is open, one of that."""
        return wait_for(lambda: self.driver.execute_script(FIND, label, within))

    def click(self, label, within="body"):
        wait_for(lambda: unless_redrawn(lambda: not self.find(label, within).click()))

    def type(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def say(self, text):
        """Sends a message, and waits until the server has taken it."""
        self.type(text, Keys.ENTER)
        wait_for(lambda: not self.draft)

    def run(self, text):
        """Sends a message, and waits for the end of its turn."""
        count = "document.querySelectorAll('.closing').length"
        before = self.js(count)
        self.say(text)
        wait_for(lambda: self.js(count) > before)

    def tab_to(self, name):
        """Backwards if it lies before the focus, since Firefox does not wrap around."""

        def step():
            where = self.js("document.activeElement.compareDocumentPosition(arguments[0])", self.find(name))
            if where & PRECEDING:
                ActionChains(self.driver).key_down(Keys.SHIFT).send_keys(Keys.TAB).key_up(Keys.SHIFT).perform()
            elif where:
                self.type(Keys.TAB)
            return not where

        wait_for(lambda: unless_redrawn(step))

    def press(self, name):
        self.tab_to(name)
        self.type(Keys.ENTER)

    def in_view(self, element):
        """Whether all four corners of it can be seen, with no scrolling."""
        corners = """const e = arguments[0], { left, right, top, bottom } = e.getBoundingClientRect();
            return [left + 4, right - 4].every((x) => [top + 4, bottom - 4].every((y) =>
                e.contains(document.elementFromPoint(x, y))));"""
        return self.driver.execute_script(corners, element)

    def first(self, selector):
        return self.js("document.querySelector(arguments[0])", selector)

    def faults(self):
        return self.js("sessionStorage.getItem('faults')")

    def barriers(self):
        """What axe finds, by all its standard rules."""
        if not self.js("!!window.axe"):
            self.driver.execute_script(AXE.read_text())
        found = self.driver.execute_async_script("window.axe.run({resultTypes: ['violations']}).then(arguments[0])")
        return [
            (rule["id"], node["html"], node["failureSummary"]) for rule in found["violations"] for node in rule["nodes"]
        ]

    def picture(self, name):
        if folder := os.environ.get("WALDO_TEST_SCREENSHOTS"):
            self.driver.save_screenshot(str(Path(folder, f"{self.browser.name}-{name}.png")))
