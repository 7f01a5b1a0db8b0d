import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from depthwatch import art_forecast
from tests.forecast import series


def noise(n):
    return np.random.default_rng(0).normal(size=n)


@pytest.mark.parametrize("holes", [[], [5, 17, 18]])
@pytest.mark.parametrize(
    "frequency", ["100ms", "s", "5min", "h", "D", "B", "W", "28D", "30D", "MS", "ME", "QS", "QE", "YS", "YE"]
)
def test_the_calendar_is_continued(frequency, holes):
    dates = pd.date_range("2019-11-28", periods=60, freq=frequency)
    result = art_forecast(pd.Series(noise(46), dates[:46]).drop(dates[holes]), horizon=14)
    assert_array_equal(result.timestamps, dates[46:].to_numpy())
    assert_array_equal(result.history_timestamps, dates[:46].to_numpy())
    assert (result.filled - 1).tolist() == holes
    assert len(result.warnings) == bool(holes)


@pytest.mark.parametrize("day", [1, 15, 28, 30])
@pytest.mark.parametrize("n", [22, 24, 25])
def test_monthly_rows_keep_their_day_of_the_month(day, n):
    dates = [pd.Timestamp(2021, 1, day, 9) + pd.DateOffset(months=k) for k in range(n + 12)]
    result = art_forecast(noise(n), horizon=12, timestamps=dates[:n])
    assert_array_equal(result.timestamps, pd.DatetimeIndex(dates[n:]).to_numpy())


def test_a_change_to_summer_time_leaves_no_gap():
    dates = pd.date_range("2024-03-01", periods=50, freq="D", tz="Europe/Paris")
    result = art_forecast(pd.Series(noise(47), dates[:47]), horizon=3)
    assert_array_equal(result.timestamps, dates[47:].tz_convert(None).to_numpy())
    assert not result.warnings


@pytest.mark.parametrize(("frequency", "period"), [("MS", 12), ("QS", 4), ("D", 7), ("B", 5), ("15min", 96)])
def test_the_frequency_gives_a_period_from_too_few_cycles_to_detect(frequency, period):
    n = 2 * period + 1
    y = 10 * series.wave(n, period) + 0.1 * noise(n)
    dates = pd.date_range("2020-01-01", periods=n, freq=frequency)
    assert art_forecast(y, horizon=1, timestamps=dates).period == period


def test_a_period_that_the_calendar_does_not_suggest_is_still_found():
    y = 5 * series.wave(400, 17) + noise(400)
    assert art_forecast(y, horizon=1, timestamps=3_600.0 * np.arange(400))[0].periods == (17,)


def test_row_order_does_not_matter_and_cleaned_points_lead_back_to_their_rows():
    y, times = noise(60), 60.0 * np.arange(60)
    y[10] = 50
    order = np.random.default_rng(1).permutation(60)
    result = art_forecast(y[order], horizon=3, timestamps=times[order])
    assert_array_equal(result.median, art_forecast(y, horizon=3, timestamps=times).median)
    assert y[order][result.history_rows[result.cleaned - 1] - 1] == [50]
    assert "sorted" in result.warnings[0]


def test_repeated_timestamps_are_averaged():
    result = art_forecast([*range(10), 20], horizon=1, timestamps=[*range(10), 9])
    assert result[0].history[-1] == 14.5
    assert "averaged" in result.warnings[0]


@pytest.mark.parametrize("jitter", [0.5, 10, 20])
def test_jitter_makes_no_gaps(jitter):
    times = 1.7e9 + 60 * np.arange(500) + np.random.default_rng(2).uniform(-jitter, jitter, 500)
    result = art_forecast(noise(500), horizon=3, timestamps=times)
    assert_array_equal(result[0].history, noise(500))
    assert_allclose(np.diff(result.timestamps), 60)


def test_irregular_rows_are_flagged_and_placed_by_time():
    times = np.random.default_rng(3).exponential(10, 400).cumsum()
    result = art_forecast(2 * times, horizon=20, timestamps=times)
    assert "irregular" in result.warnings[0]
    assert_allclose(result.median, 2 * result.timestamps, rtol=0.005)


def test_one_wild_timestamp_does_not_make_a_huge_grid():
    result = art_forecast(noise(50), horizon=1, timestamps=[0, *(1.7e9 + np.arange(49))])
    assert (len(result[0].history), result.timestamps[0]) == (50, 1.7e9 + 49)
    assert "consecutive" in result.warnings[0]


def test_rows_that_all_share_a_time_are_taken_in_order():
    result = art_forecast(range(40), horizon=1, timestamps=[5.0] * 40)
    assert result.timestamps is None
    assert result.median == pytest.approx([40])
    assert "consecutive" in result.warnings[0]
