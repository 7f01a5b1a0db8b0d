"""Analysing a file in the page."""

import csv

import pytest
from playwright.sync_api import expect

from tests.dashboard.browsing import button, figure, tile, trace
from tests.dashboard.tables import IMAGE, MARKUP, WILD_ROW, write_table

DROP = """text => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], "dropped.csv"));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def choose(page, analysis, *columns):
    page.locator(f"input[name=analysis][value={analysis}]").check()
    for name in columns:
        page.get_by_role("checkbox", name=name, exact=True).check()


def analyse(page, title):
    button(page, "Analyse").click()
    return figure(page, title)


def test_every_analysis_runs_on_an_upload(service, visit, tmp_path):
    table = write_table(tmp_path / f"{IMAGE}.csv")
    page = visit(f"{service.url}/#/analyse")
    with page.expect_file_chooser() as chooser:
        button(page, "Choose a file").click()
    chooser.value.set_files(table)
    expect(page.get_by_text("400 rows and 6 columns")).to_be_visible()

    choose(page, "scan", MARKUP, "heat")
    analyse(page, "Columns")
    expect(page.get_by_role("figure", name="Alarms")).to_contain_text("heat rose from")
    expect(page.get_by_role("heading", name=f"Change scan: {IMAGE}.csv")).to_be_focused()

    choose(page, "regression", MARKUP)
    page.get_by_label("Response").select_option(IMAGE)
    expect(analyse(page, "Fit").locator(".xtitle")).to_have_text(MARKUP)
    assert f"row {WILD_ROW}" in trace(page, "Outlier map", "vertical outlier")["hovertext"]
    slope = page.locator(".details tr").filter(has_text=MARKUP).locator("td").nth(1).text_content()
    assert float(slope) == pytest.approx(2, abs=0.1)
    with page.expect_download() as download:
        button(page, "Save CSV").click()
    with download.value.path().open() as file:
        assert list(csv.DictReader(file))[WILD_ROW - 1]["kind"] == "vertical"

    choose(page, "scatter", MARKUP, IMAGE)
    analyse(page, "Robust distances")
    assert f"row {WILD_ROW}" in trace(page, "Bagplot", "outlier")["hovertext"]

    choose(page, "projection", MARKUP, IMAGE, "heat")
    expect(analyse(page, "Andrews curves").locator(".js-line")).to_have_count(400)

    choose(page, "forecast", "stock")
    page.get_by_label("Horizon").fill("5")
    analyse(page, "Forecast of stock")
    assert trace(page, "Forecast of stock", "median")["x"][-1] == "2026-03-01T06:44:00.000"
    expect(page.get_by_role("figure", name="Tree for stock")).to_contain_text("if stock[t-1] <")

    choose(page, "roc")
    page.get_by_label("Scores", exact=True).select_option("heat")
    analyse(page, "ROC curve")
    expect(tile(page, "Positives")).to_have_text("100")

    for analysis, title in (("cdf", "Distribution function"), ("density", "Density")):
        choose(page, analysis)
        expect(analyse(page, title).locator(".xtitle")).to_have_text(MARKUP)

    choose(page, "depth", MARKUP, "heat")
    page.get_by_label("Bagplot", exact=True).select_option("yes")
    expect(analyse(page, "Bagplot").locator(".ytitle")).to_have_text("heat")

    choose(page, "compare", "heat")
    page.get_by_label("Reference", exact=True).set_input_files(write_table(tmp_path / "normal.csv", 120))
    analyse(page, "DD-plot")
    assert len(trace(page, "DD-plot", "reference")["x"]) == 120
    assert page.locator("main img").count() == 0


def test_a_dropped_file_can_be_read_again_and_a_refusal_is_shown(service, visit):
    page = visit(f"{service.url}/#/analyse")
    button(page, "Choose a file").wait_for()
    page.evaluate(DROP, "wait\n" + "".join(f"{k}.5\n" for k in range(20)))
    page.get_by_text("20 rows and 1 column").click()
    button(page, "Analyse").click()
    expect(page.get_by_role("alert")).to_contain_text("The table has 20 rows")

    page.get_by_label("Header row").fill("2")
    button(page, "Read again").click()
    expect(page.get_by_text("19 rows and 1 column")).to_be_visible()
    choose(page, "cdf")
    analyse(page, "Distribution function")
    expect(tile(page, "Rows")).to_have_text("19")
