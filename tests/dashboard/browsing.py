"""A real browser, and a page that remembers whatever went wrong in it."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

from tests.processes import PATIENCE

PHONE = {"viewport": {"width": 375, "height": 740}, "is_mobile": True, "has_touch": True}
DESKTOP = {"viewport": {"width": 1280, "height": 900}, "timezone_id": "Asia/Tokyo"}
# Chromium logs every refused or failed call, and the dashboard is meant to meet some.
_FAILED_CALLS = ("Failed to load resource", "WebSocket connection to")


@contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert path, "the dashboard's tests need chromium on PATH"
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])
        yield browser
        browser.close()


class Visit:
    """A page with the hosts that it called, and its script errors, policy violations and pop-ups."""

    def __init__(self, context):
        self.page, self.faults, self.hosts = context.new_page(), [], set()
        self.page.set_default_timeout(1000 * PATIENCE)
        self.page.on("pageerror", lambda error: self.faults.append(error.stack or str(error)))
        self.page.on("console", self._on_console)
        self.page.on("dialog", lambda dialog: (self.faults.append(dialog.message), dialog.dismiss()))
        self.page.on("request", self._on_request)
        self.page.on("websocket", self._on_request)

    def _on_console(self, message):
        if message.type == "error" and not message.text.startswith(_FAILED_CALLS):
            self.faults.append(message.text)

    def _on_request(self, request):
        address = urlsplit(request.url)
        if address.scheme not in ("data", "blob", "file"):
            self.hosts.add(address.netloc)


def figure(page, title):
    """Return the figure of that title, once it is drawn."""
    found = page.get_by_role("figure", name=title, exact=True)
    expect(found.locator(".main-svg").first).to_be_visible()
    return found


def traces(page, title):
    """Return the traces that a figure hands to plotly."""
    return figure(page, title).locator(".chart").evaluate("chart => chart.data")


def trace(page, title, name):
    return [one for one in traces(page, title) if one.get("name") == name][-1]


def sideways_overflow(page):
    return page.evaluate("document.documentElement.scrollWidth") - page.viewport_size["width"]


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def tile(page, label):
    return page.locator(".tile").filter(has=page.get_by_text(label, exact=True)).locator(".tile-value")


def visible_range(page, title):
    return figure(page, title).locator(".chart").evaluate("chart => chart.layout.xaxis.range")
