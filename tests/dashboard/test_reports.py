"""`--report`: one page that needs nothing else."""

import json

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from depthwatch_service.analyses import CATALOGUE
from depthwatch_service.cli import main
from depthwatch_service.dashboard.thinning import MOST_ROWS
from tests.dashboard.browsing import figure, tile, trace
from tests.dashboard.tables import IMAGE, MARKUP, WILD_ROW, write_table

PAIR = ["--columns", json.dumps([MARKUP, IMAGE])]
# For each command: its options, and the figures that its report must have.
REPORTS = {
    "scan": (
        ["--columns", json.dumps([IMAGE, "heat"])],
        ["Columns", "Statistics and their limits", "Correlation in the reference"],
    ),
    "regress": (["--y", IMAGE, "--ignore", "fault"], ["Observed against fitted", "Outlier map"]),
    "scatter": (PAIR, ["Robust distances", "Robust against classical distances", "Correlation", "Rows"]),
    "depth": (
        [*PAIR, "--bagplot", "--contours", "0.5", "--curves"],
        ["Bagplot", "Depth contours", "Depth of each row", "Scale curve", "Skewness curve", "Kurtosis curve"],
    ),
    "compare": ([*PAIR, "--permutations", "0", "--reference", "table.csv"], ["DD-plot"]),
    "project": (["--method", "robust_pca", "--ignore", "fault"], ["Projection", "Loadings", "Outlier map"]),
    "cdf": (["--x", IMAGE], ["Distribution function"]),
    "density": (["--x", IMAGE], ["Density"]),
    "roc": (["--scores", "heat", "--compare", IMAGE], ["ROC curve", "Choosing a threshold"]),
    "forecast": (["--y", IMAGE, "--backtest", "0"], [f"Forecast of {IMAGE}"]),
    "columns": ([], []),
}


@pytest.fixture
def report(tmp_path, monkeypatch, visit):
    monkeypatch.chdir(tmp_path)

    def run_and_open(command, *options, rows=400):
        write_table(tmp_path / "table.csv", rows)
        run = CliRunner().invoke(main, [command, "table.csv", *options, "--json", "--report", "out.html"])
        assert run.exit_code == (command == "scan"), run.output
        page = visit((tmp_path / "out.html").as_uri())
        expect(page.locator("main")).not_to_have_attribute("aria-busy", "true")
        return page, json.loads(run.stdout)

    return run_and_open


@pytest.mark.parametrize("command", [entry.command for entry in CATALOGUE.values()])
def test_every_command_writes_its_figures_with_names_as_typed(report, command):
    options, titles = REPORTS[command]
    page, _ = report(command, *options)
    assert page.locator("figure:has(.main-svg) h2").all_text_contents() == titles
    expect(page.get_by_role("heading", level=1)).to_contain_text("table.csv")
    expect(tile(page, "Rows")).to_have_text("400")
    assert command == "compare" or IMAGE in page.locator("main").text_content()
    assert page.locator("img").count() == 0


def test_a_long_table_gives_a_small_report_that_keeps_its_outliers(report, tmp_path):
    rows = 5 * MOST_ROWS
    options = ["--y", IMAGE, "--x", json.dumps([MARKUP]), "--compare", "ls"]
    page, result = report("regress", *options, rows=rows)
    assert (tmp_path / "out.html").stat().st_size < 7e6
    expect(tile(page, "Rows")).to_have_text(f"{rows:,}")
    drawn = trace(page, "Fit", "vertical outlier")
    numbers = [int(text.removeprefix("row ").replace(",", "")) for text in drawn["hovertext"]]
    kinds = result["outlier_map"]["kinds"]
    assert numbers == [row for row, kind in enumerate(kinds, 1) if kind == "vertical"]
    assert WILD_ROW in numbers
    assert drawn["y"] == [result["y"][row - 1] for row in numbers]
    expect(figure(page, "Fit")).to_contain_text("ls fit")


def test_a_report_is_not_written_over_its_table(tmp_path):
    table = write_table(tmp_path / "table.csv")
    content = table.read_bytes()
    run = CliRunner().invoke(main, ["scatter", str(table), "--report", str(table)])
    assert run.exit_code == 2
    assert "is being read" in run.output
    assert table.read_bytes() == content
