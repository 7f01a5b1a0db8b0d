"""The way from checked data to forecasts."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from depthwatch._inputs import Floats, Seed, as_generator
from depthwatch.errors import InputError
from depthwatch.forecast._autoregression import TreeFitter, usable_targets
from depthwatch.forecast._models import Blend, RandomWalk, companions
from depthwatch.forecast._paths import simulate
from depthwatch.forecast._prepare import Prepared, is_intermittent, prepare
from depthwatch.forecast._request import MAX_SIMULATED_STEPS, Request, check_request
from depthwatch.forecast._season import MIN_CYCLES
from depthwatch.forecast.results import Forecast, ModelName, SeriesForecast
from depthwatch.forecast.tree import describe

MIN_POINTS = 8


def art_forecast(
    y: ArrayLike,
    *,
    horizon: int,
    period: int | Sequence[int] | None = None,
    timestamps: ArrayLike | None = None,
    columns: Sequence[str] | None = None,
    method: str = "auto",
    clean: bool | None = None,
    cross_lags: bool = True,
    rng: Seed = None,
) -> Forecast:
    """Forecast one series or several with autoregressive trees (Meek, Chickering and Heckerman, 2002).

    Parameters
    ----------
    y : array_like, shape (n,) or (n, d)
        A series, or one in each column, oldest first. NaN marks a gap.
    horizon : int
        The number of steps to forecast after the last row.
    period : int or sequence of int, optional
        Steps in a season; 1 for none. By default it comes from the timestamps or is detected.
    timestamps : array_like, shape (n,), optional
        Dates or epoch seconds. By default, a pandas object's index of dates.
    columns : sequence of str, optional
        Names for the series.
    method : {"auto", "tree", "classic", "ar"}
        "auto" cleans, transforms, and blends the tree with smoothers unless it is clearly better.
        "tree" is the tree alone, "classic" the published method, and "ar" a tree that never splits.
    clean : bool, optional
        Whether to set outliers and one-off level shifts aside first. By default only "auto" does.
    cross_lags : bool
        Whether each series may use the others' recent values.
    rng : int or numpy.random.Generator, optional
        The seed of the simulated paths. Results repeat without one.

    Returns
    -------
    Forecast
        ``median``, ``interval(level)``, ``tree``, ``timestamps``, and what was done to the data.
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
    grid = request.grid
    series = forecast_table(grid.values, request, as_generator(rng))
    future, past = request.as_given(grid.future(request.horizon)), request.as_given(grid.times)
    return Forecast(series, future, past, grid.rows, grid.warnings, request.is_vector)


def forecast_table(values: Floats, request: Request, rng: np.random.Generator) -> tuple[SeriesForecast, ...]:
    """Forecast each column of `values`, which is the request's grid or its first rows."""
    histories = list(values.T.copy())
    reasons = [_reason_for_no_model(*named) for named in zip(request.names, histories, strict=True)]
    modelled = [index for index, reason in enumerate(reasons) if reason is None]
    _check_steps({request.names[index]: histories[index] for index in modelled}, request.horizon)
    table = {
        index: prepare(
            request.names[index],
            histories[index],
            periods=request.periods,
            suggested=request.grid.periods,
            clean=request.clean,
            may_log=request.method == "auto",
        )
        for index in modelled
    }
    fitter = TreeFitter(table, request.method, request.cross_lags)
    trees = {index: fitter.fit(index) for index in table}
    paths = simulate(table, trees, request.horizon, rng) if table else {}
    results = []
    for index, (history, reason) in enumerate(zip(histories, reasons, strict=True)):
        if reason is None:
            smoothers = companions(table, trees[index]) if request.method == "auto" else ()
            results.append(_modelled(history, Blend(table, trees[index], paths[index], smoothers), request))
        else:
            results.append(_repeated(index, history, reason, request))
    return tuple(results)


def _reason_for_no_model(name: str, history: Floats) -> tuple[ModelName, str] | None:
    observed = ~np.isnan(history)
    known = history[observed]
    if not len(known):
        raise InputError(f"{name!r} has no values", column=name)
    if len(known) < MIN_POINTS:
        width = "" if known.min() < known.max() else ", with no way to estimate an interval"
        return "last value", f"{name!r} has under {MIN_POINTS} values, so its last one is repeated{width}."
    if known.min() == known.max():
        return "constant", f"{name!r} is constant, so its intervals have no width."
    if len(usable_targets(observed)) < MIN_POINTS - 1:
        return "last value", f"{name!r} has too few values in adjacent steps, so its last one is repeated."
    return None


def _check_steps(histories: dict[str, Floats], horizon: int) -> None:
    silences = {name: int(np.isnan(history[::-1]).argmin()) for name, history in histories.items()}
    longest = max(silences.values(), default=0)
    if len(histories) * (longest + horizon) <= MAX_SIMULATED_STEPS:
        return
    limit = f"at most {MAX_SIMULATED_STEPS:,} steps are simulated over all series"
    if len(histories) * horizon > MAX_SIMULATED_STEPS:
        raise InputError(f"a horizon of {horizon:,} is too long for {len(histories)} series: {limit}")
    name = max(silences, key=silences.__getitem__)
    raise InputError(f"{name!r} has no value in its last {longest:,} steps, and {limit}", column=name)


def _repeated(index: int, history: Floats, reason: tuple[ModelName, str], request: Request) -> SeriesForecast:
    model = RandomWalk(history, index, request.horizon)
    nowhere = np.empty(0, dtype=np.int64)
    return SeriesForecast(
        name=request.names[index],
        model=reason[0],
        median=model.quantile(0.5),
        periods=(),
        logged=False,
        history=history,
        used=history,
        cleaned=nowhere,
        filled=nowhere,
        shifts=nowhere,
        warnings=(reason[1],),
        _model=model,
        _describe=None,
    )


def _modelled(history: Floats, model: Blend, request: Request) -> SeriesForecast:
    series = model.table[model.tree.target.series]
    filled = (~series.observed[series.start : series.stop]).nonzero()[0] + series.start
    cleaned = (series.observed & (series.used != history)).nonzero()[0]
    return SeriesForecast(
        name=series.name,
        model="blend" if model.smoothers else "ar" if request.method == "ar" else "tree",
        median=model.quantile(0.5),
        periods=series.transform.season.periods,
        logged=series.transform.logged,
        history=history,
        used=series.used,
        cleaned=cleaned + 1,
        filled=filled + 1,
        shifts=series.shifts + 1,
        warnings=tuple(f"{series.name!r} {warning}." for warning in _warnings(history, series, request)),
        _model=model,
        _describe=partial(describe, model.tree, model.table),
    )


def _warnings(history: Floats, series: Prepared, request: Request) -> list[str]:
    warnings = []
    length = series.stop - series.start
    if gaps := length - np.count_nonzero(series.observed):
        warnings.append(f"has no value at {gaps:,} of {length:,} steps, which were interpolated")
    if series.stop < len(history):
        warnings.append(
            f"has no value after step {series.stop:,} of {len(history):,}; it is forecast from there"
        )
    if series.used[series.stop - 1] != history[series.stop - 1]:
        warnings.append(
            "ends with a jump that was taken for an outlier; if it is a new level, turn cleaning off"
        )
    if is_intermittent(history):
        warnings.append("is often zero, so its intervals are rough")
    if request.horizon > length:
        warnings.append(f"has only {length:,} steps of history for a horizon of {request.horizon:,}")
    for period in request.periods or ():
        if length < MIN_CYCLES * period:
            warnings.append(f"is shorter than two cycles of {period:,} steps, so that period is not used")
    return warnings
