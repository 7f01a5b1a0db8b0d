"""A stream and its alarms, as an operator sees them."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.dashboard.browsing import (
    PHONE,
    button,
    figure,
    sideways_overflow,
    tile,
    trace,
    traces,
    visible_range,
)
from tests.dashboard.tables import IMAGE, MARKUP
from tests.service.helpers import QUICK, configure, noise, send, watched

COLUMNS = ["flow", IMAGE, MARKUP]
MARCH_FIRST = 1772323200


@pytest.fixture(scope="module")
def alarmed(service):
    """An open alarm in IMAGE, on a stream with a row a second, one of them late, and a wild row 250."""
    name, rows = "dashboard:" + "long" * 25, noise(400, shifted=[(321, 400)])
    rows[249, 0] = 40
    times = MARCH_FIRST + np.arange(400.0)
    times[370] -= 3
    configure(service, name, **QUICK)
    send(service, name, rows, columns=COLUMNS, timestamps=times)
    service.settled(name)
    yield service.items(f"/streams/{name}/alarms", status="open")[0]
    service.http.delete(f"/v1/streams/{name}")


def test_a_stream_learns_alarms_and_takes_a_new_normal_without_a_reload(service, stream_name, visit):
    rows = noise(700, shifted=[(301, 700)])
    configure(service, stream_name, **QUICK)
    send(service, stream_name, rows[:50], columns=COLUMNS)
    page = visit(f"{service.url}/#/streams/{stream_name}")
    page.evaluate("window.neverReloaded = true")
    state, alarm = page.locator("main header .badge"), page.get_by_role("region", name="Open alarm")
    expect(page.get_by_text("50 of 200 rows have arrived.")).to_be_visible()

    send(service, stream_name, rows[50:300], columns=COLUMNS)
    expect(state).to_contain_text("Watching")
    expect(page.get_by_text("at most one expected in 1,000,000 rows")).to_be_visible()

    send(service, stream_name, rows[300:], columns=COLUMNS)
    expect(page.locator("#toasts")).to_contain_text(f"{stream_name}: {IMAGE} rose")
    expect(alarm).to_contain_text(f"{IMAGE} rose from")
    expect(page).to_have_title(re.compile(rf"^\(\d+\+?\) {stream_name}"))

    service.settled(stream_name)
    button(alarm, "Accept as new normal").click()
    button(page.get_by_role("dialog"), "Accept").click()
    expect(alarm).to_be_hidden()
    expect(state).to_contain_text("Watching")
    assert service.settled(stream_name)["baseline"]["centre"][1] == pytest.approx(6, abs=0.5)
    assert page.evaluate("window.neverReloaded")


def test_the_figures_draw_what_the_api_answers(service, alarmed, visit):
    path = f"/streams/{alarmed['stream']}"
    page = visit(f"{service.url}/#{path}")
    windows, baseline = service.items(f"{path}/windows"), service.get(path)["baseline"]

    assert figure(page, "Columns").locator(".annotation-text").all_text_contents() == COLUMNS
    assert page.locator("main img, .chart a[*|href]").count() == 0
    assert trace(page, "Columns", "rows")["y"] == [row["values"][2] for row in service.items(f"{path}/rows")]
    assert trace(page, "Columns", "robust centre")["y"] == [window["location"][2] for window in windows]
    # The browser is in Tokyo, nine hours ahead of the rows' UTC.
    assert "2026-03-01T09:04:09.000" in trace(page, "Columns", "outlier row")["x"]
    pinned = next(one for one in traces(page, "Columns") if one["mode"] == "markers" and not one["name"])
    assert pinned["marker"]["symbol"][pinned["x"].index("2026-03-01T09:04:09.000")] == "triangle-up"
    assert visible_range(page, "Columns") == ["2026-03-01 09:00", "2026-03-01 09:06:39"]
    shaded = figure(page, "Columns").locator(".shapelayer path").first.bounding_box()
    plot = figure(page, "Columns").locator(".nsewdrag").first.bounding_box()
    assert shaded["width"] / plot["width"] == pytest.approx((400 - alarmed["since_row"]) / 399, abs=0.005)

    assert trace(page, "Statistics and their limits", "limit")["y"] == [baseline["d2_limits"][1]] * 2
    assert len(trace(page, "DD-plot", "window")["x"]) == QUICK["window"]
    expect(figure(page, "Correlation then and now")).to_contain_text(f"{baseline['correlation'][0][1]:.2f}")

    page.get_by_label("Column", exact=True).select_option(IMAGE)
    page.get_by_label("Rows ahead").fill("7")
    button(page, "Forecast").click()
    assert trace(page, f"Forecast of {IMAGE}", "median")["x"] == list(range(8))
    expect(figure(page, f"Forecast of {IMAGE}").locator(".ytitle")).to_have_text(IMAGE)


def test_a_zoom_outlasts_new_rows_and_columns_can_be_picked(service, stream_name, visit):
    rows = noise(340, width=8)
    watched(service, stream_name, rows[:300])
    page = visit(f"{service.url}/#/streams/{stream_name}")
    plot = figure(page, "Columns").locator(".nsewdrag").first
    plot.hover(position={"x": 200, "y": 20})
    page.mouse.down()
    page.mouse.move(600, plot.bounding_box()["y"] + 20, steps=3)
    page.mouse.up()
    expect(figure(page, "Columns").locator(".chart")).to_have_js_property("layout.xaxis.autorange", False)
    zoomed = visible_range(page, "Columns")
    assert 1 < zoomed[0] < zoomed[1] < 300

    send(service, stream_name, rows[300:])
    expect(tile(page, "Rows")).to_have_text("340")
    page.get_by_text("Choose among the 8 columns").click()
    page.get_by_role("checkbox", name="x8").check()
    expect(figure(page, "Columns").locator(".annotation-text").last).to_have_text("x8")
    assert visible_range(page, "Columns") == zoomed

    service.http.delete(f"/v1/streams/{stream_name}")
    expect(page.get_by_role("heading", name="Not found")).to_be_visible()


def test_an_alarm_is_read_acknowledged_and_muted_by_keyboard(service, alarmed, visit):
    page = visit(f"{service.url}/#/alarms/{alarmed['id']}")
    expect(page.get_by_role("heading", level=1)).to_have_text(alarmed["summary"])
    name, before, after, _ = page.locator("tbody tr").first.locator("td").all_text_contents()
    leading = alarmed["columns"][0]
    assert name == IMAGE
    assert [float(before), float(after)] == pytest.approx([leading["before"], leading["after"]], abs=0.05)
    expect(figure(page, "The rows around it").locator(".annotation-text").first).to_have_text(IMAGE)

    button(page, "Acknowledge").press("Enter")
    page.keyboard.type(IMAGE)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("dd").get_by_text(IMAGE)).to_be_visible()
    assert service.get(f"/alarms/{alarmed['id']}")["acknowledged"]["note"] == IMAGE

    # The page has been drawn again since, and focus is still where it was.
    expect(button(page, "Edit note")).to_be_focused()
    for key in ("Tab", "Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(button(page, "Unmute")).to_be_focused()
    assert service.get(f"/streams/{alarmed['stream']}")["muted_until"]
    page.keyboard.press("Enter")
    expect(button(page, "Mute")).to_be_visible()


def test_a_learning_stream_that_falls_silent_is_listed_under_alarms(service, stream_name, visit):
    configure(service, stream_name, silence_timeout=1)
    send(service, stream_name, noise(1))
    page = visit(service.url)
    page.get_by_label("Search streams").fill(stream_name)
    page.get_by_role("button", name="▲ Alarm").click()
    expect(page.locator("tbody .badge")).to_contain_text(["Alarm", "Learning"])
    page.get_by_role("link", name="silence").click()
    expect(button(page, "Acknowledge")).to_be_visible()
    expect(button(page, "Accept as new normal")).to_be_hidden()


def test_every_view_fits_a_phone_and_charts_follow_the_theme(service, alarmed, visit):
    page = visit(f"{service.url}/#/alarms", color_scheme="dark", **PHONE)
    page.get_by_role("link", name=alarmed["stream"], exact=True).wait_for()
    assert sideways_overflow(page) == 0
    page.get_by_role("link", name="Streams").click()
    page.get_by_label("Search streams").fill("longlong")
    assert sideways_overflow(page) == 0
    page.get_by_role("link", name=alarmed["stream"], exact=True).click()
    figure(page, "DD-plot")
    assert sideways_overflow(page) == 0
    page.get_by_role("link", name="Details").click()
    paper = figure(page, "The rows around it").locator(".main-svg").first
    assert sideways_overflow(page) == 0

    expect(paper).to_have_css("background-color", "rgb(23, 28, 35)")
    button(page, "Dark mode").click()
    expect(paper).to_have_css("background-color", "rgb(255, 255, 255)")
