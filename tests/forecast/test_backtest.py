import numpy as np
import pytest
from scipy import stats

from depthwatch import InputError, art_forecast
from depthwatch.forecast import backtest
from tests.forecast import series


def test_the_errors_are_those_of_forecasts_that_saw_only_the_past():
    y = 50 + 5 * series.wave(120, 12) + np.random.default_rng(0).normal(size=120)
    y[-4] = np.nan
    tested = backtest(y, horizon=6, origins=3, period=12)
    assert tested.origins == (102, 108, 114)
    actual = np.array([y[cut : cut + 6] for cut in tested.origins])
    medians = np.array([art_forecast(y[:cut], horizon=6, period=12).median for cut in tested.origins])
    scales = np.array([[np.abs(y[12:cut] - y[: cut - 12]).mean()] for cut in tested.origins])
    errors, ours = np.abs(actual - medians), tested["y"].forecast
    assert tested["y"].n_points == 17
    assert ours.mae == pytest.approx(np.nanmean(errors), rel=1e-3)
    assert ours.rmse_by_step == pytest.approx(np.sqrt(np.nanmean(errors**2, axis=0)), rel=1e-2)
    assert ours.mase == pytest.approx(np.nanmean(errors / scales), rel=1e-3)
    assert ours.smape == pytest.approx(np.nanmean(200 * errors / (actual + medians)), rel=1e-3)
    assert tested["y"].naive.mae == pytest.approx(np.nanmean(np.abs(actual - y[[[101], [107], [113]]])))
    assert tested["y"].seasonal_naive_mae == pytest.approx(np.nanmean(np.abs(y[102:] - y[90:108])))


@pytest.mark.parametrize("shape", ["stationary", "walk", "growth"])
def test_the_log_score_is_near_that_of_the_true_law(shape):
    shocks = np.random.default_rng(1).normal(size=1_500)
    true = stats.norm.logpdf(shocks)
    if shape == "growth":
        y = np.exp(0.05 * shocks.cumsum())
        true -= np.log(0.05 * y)
    else:
        y = 300 * (shocks.cumsum() if shape == "walk" else shocks)
        true -= np.log(300)
    tested = backtest(y, horizon=10, origins=30)[0]
    assert tested.forecast.log_score == pytest.approx(true[-300:].mean(), abs=0.04)
    assert tested.forecast.coverage[0.8] == pytest.approx(0.8, abs=0.12)
    if shape == "walk":
        assert tested.naive.log_score == pytest.approx(true[-300:].mean(), abs=0.02)


def test_a_leading_series_raises_the_score():
    x = np.random.default_rng(2).normal(size=(400, 2))
    x[1:, 0] += 5 * x[:-1, 1]
    linked, alone = (backtest(x, horizon=5, cross_lags=flag)[0].forecast for flag in (True, False))
    assert linked.log_score > alone.log_score + 1


def test_a_history_too_short_for_the_horizon_is_refused():
    with pytest.raises(InputError, match="needs 24 steps of history, not 20"):
        backtest(range(20), horizon=12)
