"""The overview, signing in and losing the service, on an API of their own with nothing else in it."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from tests.dashboard.browsing import button
from tests.service.helpers import configure

TOKEN = "write/token+?>"


@pytest.fixture
def api(start_service, redis_url):
    return start_service(role="api", redis_url=redis_url, token=TOKEN, read_token="read-token")


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def await_subscription(page, action):
    """Return once a WebSocket that opens after `action` has been let in."""
    subscribed = []
    page.on("websocket", lambda s: s.on("framereceived", lambda m: subscribed.append('"subscribed"' in m)))
    action()
    while not any(subscribed):
        page.wait_for_timeout(50)


def test_from_signing_in_to_a_thousand_streams(api, visit):
    page = visit(api.url)
    sign_in(page, "wrong")
    expect(page.get_by_role("alert")).to_have_text("The service did not accept that token.")
    await_subscription(page, lambda: sign_in(page, TOKEN))
    expect(page.locator("pre").first).to_contain_text(f"curl {api.url}/v1/streams/pump/rows")
    assert TOKEN not in page.content() + page.url + api.log

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda k: configure(api, f"pump-{k}"), range(1, 1002)))
    names = page.locator("tbody .name")
    expect(page.get_by_text("1 to 50 of 1,001 streams")).to_be_visible()
    button(page, "Next").click()
    expect(names.first).to_have_text("pump-51")
    page.get_by_label("Search streams").fill("PUMP-100")
    expect(names).to_have_text(["pump-100", "pump-1000", "pump-1001"])
    page.get_by_role("button", name="Watching").click()
    expect(page.get_by_text("No stream matches.")).to_be_visible()

    button(page, "Sign out").click()
    sign_in(page, "read-token")
    page.get_by_role("button", name="Learning").click()
    names.first.click()
    button(page, "Mute").click()
    button(page.get_by_role("dialog"), "Mute").click()
    expect(page.get_by_role("dialog")).to_contain_text("This token is read-only.")


def test_it_says_when_it_is_stale_and_comes_back_by_itself(api, visit):
    configure(api, "before")
    page = visit(api.url)
    await_subscription(page, lambda: sign_in(page, TOKEN))
    names = page.locator("tbody .name")
    expect(names).to_have_text(["before"])

    api.kill()
    expect(page.get_by_role("alert")).to_have_text(re.compile("Not updated since .* does not answer"))
    expect(page.get_by_role("status")).to_have_text("Stale")
    expect(names).to_have_text(["before"])

    await_subscription(page, api.start)
    configure(api, "later")
    expect(names).to_have_text(["before", "later"])
    expect(page.get_by_role("status")).to_have_text("Live")
    expect(page.get_by_role("alert")).to_be_hidden()
