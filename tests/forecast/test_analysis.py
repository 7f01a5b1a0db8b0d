import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

from depthwatch import InputError, art_forecast
from depthwatch_service.analyses.forecast import ANALYSIS
from depthwatch_service.analyses.running import answer
from depthwatch_service.cli import main
from tests.forecast import series


@pytest.fixture
def sales():
    y = 100 + np.arange(72) + 10 * series.wave(72, 12) + np.random.default_rng(0).normal(size=72)
    y[30] = 900
    frame = pd.DataFrame({"month": pd.date_range("2019-01-01", periods=72, freq="MS"), "sales": y})
    return frame.drop(index=10)


def command(tmp_path, frame, *flags):
    frame.to_csv(tmp_path / "table.csv", index=False)
    result = CliRunner().invoke(main, ["forecast", str(tmp_path / "table.csv"), *flags])
    assert result.exit_code == 0, result.output
    return result.stdout


def test_inline_values_get_the_librarys_forecast_beside_the_naive_error():
    y = np.arange(200) + np.random.default_rng(1).normal(size=200)
    (found,) = answer("forecast", {"y": y.tolist(), "horizon": 5, "levels": [90]})["series"]
    expected = art_forecast(y, horizon=5)
    assert_allclose(found["median"], expected.median)
    assert_allclose([found["intervals"][0]["lower"], found["intervals"][0]["upper"]], expected.interval(0.9))
    assert found["rules"] == list(expected.tree.rules())
    assert found["backtest"]["forecast"]["mae"] < found["backtest"]["naive"]["mae"] / 2


def test_a_dated_file_gets_dates_a_period_and_the_points_that_were_changed(tmp_path, sales):
    result = json.loads(command(tmp_path, sales, "--horizon", "2", "--json"))
    (found,) = result["series"]
    assert result["timestamps"] == ["2025-01-01T00:00:00Z", "2025-02-01T00:00:00Z"]
    assert found["period"] == 12
    assert [found["cleaned"][key] for key in ("steps", "rows", "observed")] == [[31], [30], [900]]
    assert [found["filled"][key] for key in ("steps", "rows", "observed")] == [[11], [0], [None]]
    assert len(found["history"]) == len(result["history_times"]) == 72


def test_the_text_says_what_answered_and_how_well(tmp_path, sales):
    printed = command(tmp_path, sales)
    for phrase in ("season of 12 steps", "Outliers replaced at rows: 30", "2025-12-01", "naive", "noise sd"):
        assert phrase in printed


def test_the_csv_has_a_row_for_each_step_and_columns_for_each_series(tmp_path, sales):
    rows = list(csv.DictReader(io.StringIO(command(tmp_path, sales.assign(stock=3), "--csv", "-"))))
    assert len(rows) == 12
    assert float(rows[0]["sales_lower_95"]) < 172 < float(rows[0]["sales_upper_95"])
    assert float(rows[0]["stock_median"]) == 3


@pytest.mark.parametrize("stamped", [True, False])
def test_a_stored_streams_columns_are_forecast(service, stream_name, stamped):
    batch = {"rows": [{"flow": 2 * t, "heat": t % 4} for t in range(60)]}
    if stamped:
        batch["timestamps"] = [1_800_000_000 + 60 * t for t in range(60)]
    service.http.post(f"/v1/streams/{stream_name}/rows", json=batch).raise_for_status()
    request = {"data": {"stream": stream_name, "last": 40}, "horizon": 3}
    result = service.http.post("/v1/forecast", json=request).json()
    assert_allclose([one["median"] for one in result["series"]], [[120, 122, 124], [0, 1, 2]], atol=1e-6)
    assert result["times"] == ([1_800_003_600, 1_800_003_660, 1_800_003_720] if stamped else None)
    assert service.http.post("/v1/forecast", json=request | {"horizon": 10**9}).status_code == 422


def test_an_upload_gets_the_commands_answer(service, tmp_path, sales):
    files = {"file": ("sales.csv", sales.to_csv(index=False))}
    uploaded = service.http.post("/v1/forecast", files=files, data={"horizon": "3"}).json()
    assert uploaded == json.loads(command(tmp_path, sales, "--horizon", "3", "--json"))


def test_a_year_column_is_the_time_and_not_a_series():
    result = answer("forecast", {"data": {"Year": list(range(1900, 1920)), "v": [1, 3] * 10}, "horizon": 1})
    assert result["timestamps"] == ["1920-01-01T00:00:00Z"]
    assert [one["name"] for one in result["series"]] == ["v"]


def test_times_that_only_count_are_continued_as_numbers():
    data = {"elapsed": list(range(0, 200, 5)), "v": list(range(40))}
    result = answer("forecast", {"data": data, "time": "elapsed", "horizon": 2})
    assert (result["timestamps"], result["times"]) == (None, [200, 205])
    assert [one["name"] for one in result["series"]] == ["v"]


def test_a_backtest_that_does_not_fit_is_an_error_only_if_asked_for():
    request = {"y": [3, 1, 4, 1, 5, 9, 2, 6, 5, 3]}
    assert "no backtest" in answer("forecast", request)["warnings"][-1]
    with pytest.raises(InputError, match="needs 24 steps"):
        answer("forecast", request | {"backtest": 3})


def test_dates_past_the_calendar_are_refused():
    data = {"day": [f"{year}-01-01" for year in range(2000, 2020)], "v": list(range(20))}
    with pytest.raises(InputError, match="past the year 9999"):
        answer("forecast", {"data": data, "horizon": 9_000})


def test_the_example_splits_and_continues_its_pattern():
    (found,) = answer("forecast", ANALYSIS.example)["series"]
    assert "threshold" in found["tree"]["root"]
    assert found["median"][0] == pytest.approx(100 - 27 * 60 % 71, abs=1)
