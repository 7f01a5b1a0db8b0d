import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from depthwatch import art_forecast
from tests.forecast import series

STEPS = np.arange(2_000)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(("n", "noise", "slope"), [(30, 1, 1), (60, 2, -1), (200, 0.1, 1), (200, 5, 1)])
def test_a_noisy_line_keeps_its_slope(rng, n, noise, slope):
    lines = [100 + slope * STEPS[:n] + noise * rng.normal(size=n) for _ in range(40)]
    medians = np.array([art_forecast(y, horizon=12).median for y in lines])
    assert 0.9 <= np.mean(medians[:, -1] - medians[:, 0]) / (11 * slope) <= 1.1


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: series.linear(212, rng),
        lambda rng: rng.normal(size=112).cumsum(),
        lambda rng: STEPS[:52] + rng.normal(size=52),
        lambda rng: series.three_regimes(312, rng),
        lambda rng: 5 * series.wave(264, 24) + series.linear(264, rng),
        lambda rng: STEPS[:60] + 5 * series.wave(60, 12) + rng.normal(size=60),
    ],
    ids=["linear", "random walk", "line", "regimes", "season", "few cycles"],
)
def test_intervals_cover_about_what_they_say(rng, draw):
    inside = []
    for _ in range(150):
        y = draw(rng)
        result = art_forecast(y[:-12], horizon=12)
        inside.append([(low <= y[-12:]) & (y[-12:] <= high) for low, high in map(result.interval, (80, 95))])
    at_80, at_95 = np.mean(inside, axis=(0, 2))
    assert 0.74 <= at_80 <= 0.88
    assert 0.91 <= at_95 <= 0.99


@pytest.mark.parametrize("period", [4, 7, 12, 24, 52, 168])
def test_a_period_is_detected_and_continued(rng, period):
    truth = 10 * series.wave(9 * period, period) + 5 * (STEPS[: 9 * period] % period == 1)
    result = art_forecast(truth[:-period] + 0.2 * rng.normal(size=8 * period), horizon=period)
    assert result.period == period
    assert_allclose(result.median, truth[-period:], atol=0.7)


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.standard_t(2, size=300),
        lambda rng: rng.normal(size=100).cumsum(),
        lambda rng: series.linear(300, rng, 1.4, -0.8),
        lambda rng: 0.3 * rng.normal(size=1_000).cumsum() + rng.normal(size=1_000),
        lambda rng: rng.normal(size=1_000).cumsum().cumsum(),
    ],
    ids=["heavy tails", "random walk", "drifting cycle", "noisy walk", "smooth walk"],
)
def test_no_period_is_invented(rng, draw):
    assert np.mean([art_forecast(draw(rng), horizon=1).period > 1 for _ in range(100)]) <= 0.04


def test_a_daily_and_a_weekly_season_are_both_found(rng):
    truth = 20 + 3 * series.wave(1_176, 24) + 4 * (STEPS[:1_176] // 24 % 7 > 4)
    result = art_forecast(truth[:-168] + 0.5 * rng.normal(size=1_008), horizon=168)
    assert result[0].periods == (24, 168)
    assert np.abs(result.median - truth[-168:]).mean() < 0.25


def test_a_nightly_spike_is_a_season_and_not_an_outlier(rng):
    truth = 10 + 15 * (STEPS[:1_000] % 100 == 3)
    result = art_forecast(truth[:-100] + rng.normal(size=900), horizon=100)
    assert not len(result.cleaned)
    assert_allclose(result.median, truth[-100:], atol=2)


def test_a_season_that_grows_with_the_level_is_modelled_in_logs(rng):
    truth = np.exp(0.02 * STEPS[:132] + 0.3 * series.wave(132, 12))
    result = art_forecast(truth[:-12] * np.exp(0.02 * rng.normal(size=120)), horizon=12, period=12)
    assert result[0].logged
    assert not len(result.cleaned)
    assert_allclose(result.median, truth[-12:], rtol=0.05)


def test_outliers_are_reported_and_change_little(rng):
    y = 50 + 5 * series.wave(120, 12) + rng.normal(size=120)
    spoilt = y.copy()
    spoilt[[20, 77, 119]] += [30, -25, 40]
    result = art_forecast(spoilt, horizon=12)
    assert result.cleaned.tolist() == [21, 78, 120]
    assert "ends with a jump" in result.warnings[0]
    assert_allclose(result.median, art_forecast(y, horizon=12).median, atol=1)
    assert not len(art_forecast(spoilt, horizon=12, clean=False).cleaned)


@pytest.mark.parametrize("since", [2, 3, 5, 20])
def test_a_new_level_is_followed(rng, since):
    y = rng.normal(size=200) + 20 * (STEPS[:200] >= 200 - since)
    assert_allclose(art_forecast(y, horizon=12).median, 20, atol=3)


def test_a_past_level_shift_is_reported_and_does_not_widen_the_intervals(rng):
    result = art_forecast(rng.normal(size=200) + 20 * (STEPS[:200] >= 150), horizon=3)
    lower, upper = result.interval(0.95)
    assert result[0].shifts.tolist() == [151]
    assert (upper - lower).max() < 5.5


def test_gaps_are_filled_along_the_season(rng):
    truth = 10 * series.wave(264, 24)
    y = truth[:-24] + 0.2 * rng.normal(size=240)
    y[100:130] = y[:3] = y[-2:] = np.nan
    result = art_forecast(y, horizon=24, period=24)
    assert result.filled.tolist() == list(range(101, 131))
    assert_allclose(result[0].used[100:130], truth[100:130], atol=0.7)
    assert_allclose(result.median, truth[-24:], atol=0.7)
    assert len(result.warnings) == 2


def test_filled_values_do_not_narrow_the_intervals(rng):
    y = rng.normal(size=2_000)
    y[:-1][rng.random(1_999) < 0.4] = np.nan
    lower, upper = art_forecast(y, horizon=1).interval(0.95)
    assert upper - lower > 3.6


@pytest.mark.parametrize("truth", [2.0 * STEPS[:55], 1.5 ** STEPS[:35], series.wave(245, 24), STEPS[:45] % 2])
def test_a_series_without_noise_is_continued_exactly(truth):
    assert_allclose(art_forecast(truth[:-5], horizon=5).median, truth[-5:], rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (1e-3, -1e6), (3, 0)])
def test_units_do_not_matter(rng, scale, offset):
    y = series.linear(150, rng) + 3 * series.wave(150, 12)
    moved = art_forecast(scale * y + offset, horizon=6).median
    assert_allclose((moved - offset) / scale, art_forecast(y, horizon=6).median, atol=1e-5)


def test_results_repeat_and_the_input_is_untouched(rng):
    y = series.three_regimes(300, rng)
    y[50] = 40
    kept = y.copy()
    first, again, reseeded = (art_forecast(y, horizon=5, rng=seed).interval() for seed in (None, None, 1))
    assert_array_equal(first, again)
    assert not np.array_equal(first, reseeded)
    assert_array_equal(y, kept)
