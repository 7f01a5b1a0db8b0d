"""Measure a forecast on the series' own past, beside the naive forecast."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from depthwatch._inputs import Floats, Seed, as_generator
from depthwatch.errors import InputError
from depthwatch.forecast._models import Model, RandomWalk
from depthwatch.forecast._numbers import interpolate, present
from depthwatch.forecast._pipeline import MIN_POINTS, forecast_table
from depthwatch.forecast._request import check_request, whole_number
from depthwatch.forecast.results import Accuracy, Backtest, SeriesBacktest, as_share

MAX_ORIGINS = 1_000


def backtest(
    y: ArrayLike,
    *,
    horizon: int,
    origins: int = 10,
    levels: Sequence[float] = (0.8, 0.95),
    period: int | Sequence[int] | None = None,
    timestamps: ArrayLike | None = None,
    columns: Sequence[str] | None = None,
    method: str = "auto",
    clean: bool | None = None,
    cross_lags: bool = True,
    rng: Seed = None,
) -> Backtest:
    """Forecast from up to `origins` points in the second half of the history, refitting everything at each.

    Origins lie a horizon apart, or closer if they would not fit. `levels` are the intervals whose coverage
    is counted. The other arguments are those of `art_forecast`.
    """
    request = check_request(
        y,
        horizon=horizon,
        period=period,
        timestamps=timestamps,
        columns=columns,
        method=method,
        clean=clean,
        cross_lags=cross_lags,
    )
    values, horizon, generator = request.grid.values, request.horizon, as_generator(rng)
    shares = [as_share(level) for level in levels]
    cuts = _cuts(values, horizon, whole_number(origins, "origins", MAX_ORIGINS))
    tallies = [(_Tally(shares), _Tally(shares)) for _ in request.names]
    seasonal_errors: list[list[Floats]] = [[] for _ in request.names]
    for cut in cuts:
        later = values[cut : cut + horizon]
        for index, result in enumerate(forecast_table(values[:cut], request, generator)):
            repeated = interpolate(result.history)[-result.period :]
            scale = _mean(np.abs(result.history[result.period :] - result.history[: -result.period]))
            tallies[index][0].add(result._model, later, index, scale)
            tallies[index][1].add(RandomWalk(result.history, index, horizon), later, index, scale)
            seasonal_errors[index].append(np.abs(later[:, index] - np.resize(repeated, horizon)))
    series = []
    for name, (ours, naive), errors in zip(request.names, tallies, seasonal_errors, strict=True):
        n_points = len(present(np.array(ours.errors)))
        series.append(SeriesBacktest(name, n_points, ours.accuracy(), naive.accuracy(), _mean(errors)))
    return Backtest(horizon, tuple(cuts), tuple(series))


def _cuts(values: Floats, horizon: int, origins: int) -> list[int]:
    n = len(values)
    latest_start = int(np.isnan(values).argmin(axis=0).max())
    earliest = max(MIN_POINTS, (n + 1) // 2, latest_start + 1)
    if earliest + horizon > n:
        needed = max(MIN_POINTS + horizon, 2 * horizon, latest_start + 1 + horizon)
        raise InputError(f"a backtest of {horizon:,} steps needs {needed:,} steps of history, not {n:,}")
    spacing = min(horizon, max(1, (n - horizon - earliest) // max(origins - 1, 1)))
    return sorted(range(n - horizon, earliest - 1, -spacing)[:origins])


class _Tally:
    """One model's results on one series, a row for each origin and NaN where nothing was observed."""

    def __init__(self, shares: Sequence[float]) -> None:
        self.errors: list[Floats] = []
        self._relative: list[Floats] = []
        self._scaled: list[Floats] = []
        self._scores: list[Floats] = []
        self._covered: dict[float, list[Floats]] = {share: [] for share in shares}

    def add(self, model: Model, later: Floats, index: int, scale: float) -> None:
        actual, median = later[:, index], model.quantile(0.5)
        error = np.abs(actual - median)
        self.errors.append(error)
        self._relative.append(200 * (error / np.where(error > 0, np.abs(actual) + np.abs(median), 1.0)))
        self._scaled.append(error / (scale or math.nan))
        self._scores.append(model.log_densities(later))
        for share, covered in self._covered.items():
            inside = (model.quantile((1 - share) / 2) <= actual) & (actual <= model.quantile((1 + share) / 2))
            covered.append(np.where(np.isnan(actual), np.nan, inside))

    def accuracy(self) -> Accuracy:
        errors = np.array(self.errors)
        return Accuracy(
            mae=_mean(errors),
            rmse=_root_mean_square(errors),
            smape=_mean(self._relative),
            mase=_mean(self._scaled),
            coverage={share: _mean(covered) for share, covered in self._covered.items()},
            log_score=_mean(self._scores),
            rmse_by_step=np.array([_root_mean_square(step) for step in errors.T]),
        )


def _mean(values: ArrayLike) -> float:
    known = present(np.asarray(values))
    return float(known.mean()) if len(known) else math.nan


def _root_mean_square(values: Floats) -> float:
    known = present(values)
    return float(np.hypot.reduce(known)) / math.sqrt(len(known)) if len(known) else math.nan
