"""Forecasts of a table's columns, with a backtest beside the naive forecast."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import Field

from depthwatch._inputs import Floats, Ints
from depthwatch.errors import InputError
from depthwatch_service.analyses.base import (
    Analysis,
    AnalysisOptions,
    AnalysisResult,
    ColumnNames,
    CsvColumns,
    Data,
    FloatVector,
    IntVector,
    TextBlocks,
    TextTable,
)
from depthwatch_service.tables import iso_time

if TYPE_CHECKING:
    from depthwatch import forecast as library

_HISTORY_SENT = 2_000
_DEFAULT_ORIGINS = 10
_DEFAULT_BACKTEST_SECONDS = 2.0
_STEPS_SHOWN = 48
_RULES_SHOWN = 12
_LARGEST_COUNTER = 1e7  # smaller times count years or elapsed seconds; they are not dates early in 1970
_LAST_SECOND = 253_402_300_799  # of the year 9999
_MODELS = {
    "blend": "the tree blended with Theta and a damped trend",
    "tree": "the tree alone",
    "ar": "a linear autoregression",
    "constant": "its constant value",
    "last value": "its last value",
}


class Options(AnalysisOptions):
    y: ColumnNames | None = Field(
        None, description="The columns to forecast. By default, all that hold numbers."
    )
    ignore: list[str] = Field([], description="Columns to leave out.")
    horizon: int = Field(12, ge=1, le=10_000, description="The number of steps to forecast.")
    period: Annotated[int, Field(ge=1)] | None = Field(
        None, description="Steps in a season; 1 for none. By default it comes from the times or is detected."
    )
    levels: list[Annotated[float, Field(gt=0, lt=100)]] = Field(
        [0.8, 0.95], max_length=10, description="The intervals to give, like 0.95 or like 95."
    )
    method: Literal["auto", "tree", "classic", "ar"] = Field(
        "auto", description="The whole pipeline, the tree alone, the published method, or a linear model."
    )
    clean: bool | None = Field(
        None, description="Set outliers and one-off level shifts aside first. By default only `auto` does."
    )
    cross_lags: bool = Field(True, description="Let each series use the others' recent values.")
    by_time: bool = Field(True, description="Place rows by their times. If off, each row is the next step.")
    backtest: Annotated[int, Field(ge=0, le=1_000)] | None = Field(
        None,
        description="Origins of the rolling backtest; 0 for none. By default 10, or none on large data.",
    )
    seed: int = Field(0, ge=0, description="The seed of the simulated paths.")


class Interval(AnalysisResult):
    level: float
    lower: FloatVector
    upper: FloatVector


class Points(AnalysisResult):
    """Steps of the history, from 1, with their input rows (0 for none) and the values used for them."""

    steps: IntVector
    rows: IntVector
    observed: FloatVector
    used: FloatVector


class Accuracy(AnalysisResult):
    """Errors of the median. `coverage` follows `levels`; `log_score` is the mean one-step log density."""

    mae: float
    rmse: float
    smape: float
    mase: float
    coverage: list[float]
    log_score: float
    rmse_by_step: FloatVector


class Backtest(AnalysisResult):
    origins: list[int] = Field(description="The lengths of the histories that were fitted.")
    n_points: int
    forecast: Accuracy
    naive: Accuracy
    seasonal_naive_mae: float


class Series(AnalysisResult):
    name: str
    model: str = Field(description=f"Which model answered: {', '.join(_MODELS)}.")
    period: int = Field(description="The longest of `periods`, or 1.")
    periods: list[int]
    logged: bool
    median: FloatVector
    intervals: list[Interval]
    history: FloatVector = Field(description="The latest steps, from `history_start` on.")
    cleaned: Points
    filled: Points
    shifts: Points
    rules: list[str]
    tree: dict[str, Any] | None
    backtest: Backtest | None


class Result(AnalysisResult):
    horizon: int
    method: str
    levels: list[float]
    timestamps: list[str] | None = Field(description="The future steps in ISO 8601, if the data have dates.")
    times: FloatVector | None = Field(
        description="The same in epoch seconds, or the time column's own numbers."
    )
    n_steps: int = Field(description="The length of the history, once on a regular grid.")
    history_start: int
    history_times: FloatVector | None
    series: list[Series]
    warnings: list[str]


def _names(data: Data, options: Options) -> tuple[str, ...]:
    data.table.take_years_as_time()
    time = data.table.time_column
    return data.table.select(options.y, ignore=[*options.ignore, *([time] if time and not options.y else [])])


def _fit_seconds(data: Data, options: Options) -> float:
    d, n = len(_names(data, options)), len(data.table)
    offers = 1 + d / 40 if options.cross_lags else 1
    return d * (offers * (0.005 + 1e-5 * min(n, 10_000)) + 3e-6 * n + 5e-5 * options.horizon)


def _origins(data: Data, options: Options) -> int:
    if options.backtest is not None:
        return options.backtest
    # Each origin is a whole fit, and a few origins say little.
    return _DEFAULT_ORIGINS * (_DEFAULT_ORIGINS * _fit_seconds(data, options) <= _DEFAULT_BACKTEST_SECONDS)


def work(data: Data, options: Options) -> float:
    return _fit_seconds(data, options) * (1 + _origins(data, options))


def run(data: Data, options: Options) -> Result:
    from depthwatch.forecast import art_forecast, as_share, backtest

    table, names = data.table, _names(data, options)
    values = table.matrix(names)
    levels = sorted({as_share(level) for level in options.levels})
    shared: dict[str, Any] = options.model_dump(
        include={"horizon", "period", "method", "clean", "cross_lags"}
    )
    shared |= {
        "columns": names,
        "timestamps": table.times() if options.by_time else None,
        "rng": options.seed,
    }
    found = art_forecast(values, **shared)
    warnings, tested = list(found.warnings), None
    if origins := _origins(data, options):
        try:
            tested = backtest(values, origins=origins, levels=levels, **shared)
        except InputError as error:
            if options.backtest:
                raise
            warnings.append(f"There is no backtest: {error}.")
    elif options.backtest is None:
        warnings.append("Data this large get a backtest only on request.")
    n_steps = len(found.history_rows)
    start = max(n_steps - _HISTORY_SENT, 0)
    return Result(
        horizon=options.horizon,
        method=options.method,
        levels=levels,
        timestamps=_dates(found.timestamps),
        times=found.timestamps,
        n_steps=n_steps,
        history_start=start + 1,
        history_times=None if found.history_timestamps is None else found.history_timestamps[start:],
        series=[_series(one, found.history_rows, start, levels, tested) for one in found.series],
        warnings=warnings,
    )


def _dates(seconds: Floats | None) -> list[str] | None:
    if seconds is None or np.abs(seconds).max() < _LARGEST_COUNTER:
        return None
    if seconds[-1] > _LAST_SECOND:
        raise InputError("the horizon reaches past the year 9999")
    return [iso_time(second) for second in seconds.tolist()]


def _series(
    one: "library.SeriesForecast",
    rows: Ints,
    start: int,
    levels: list[float],
    tested: "library.Backtest | None",
) -> Series:
    def points(steps: Ints) -> Points:
        return Points(
            steps=steps, rows=rows[steps - 1], observed=one.history[steps - 1], used=one.used[steps - 1]
        )

    tree = one.tree
    bounds = {level: one.interval(level) for level in levels}
    return Series(
        name=one.name,
        model=one.model,
        period=one.period,
        periods=list(one.periods),
        logged=one.logged,
        median=one.median,
        intervals=[
            Interval(level=level, lower=lower, upper=upper) for level, (lower, upper) in bounds.items()
        ],
        history=one.history[start:],
        cleaned=points(one.cleaned),
        filled=points(one.filled),
        shifts=points(one.shifts),
        rules=list(tree.rules()) if tree else [],
        tree=tree.to_dict() if tree else None,
        backtest=_backtest(tested[one.name], tested.origins) if tested else None,
    )


def _backtest(tested: "library.SeriesBacktest", origins: tuple[int, ...]) -> Backtest:
    def accuracy(measured: "library.Accuracy") -> Accuracy:
        fields = {name: getattr(measured, name) for name in Accuracy.model_fields}
        return Accuracy(**fields | {"coverage": list(measured.coverage.values())})

    return Backtest(
        origins=list(origins),
        n_points=tested.n_points,
        forecast=accuracy(tested.forecast),
        naive=accuracy(tested.naive),
        seasonal_naive_mae=tested.seasonal_naive_mae,
    )


def _when(result: Result) -> list[tuple[str, Any]]:
    times = result.timestamps or (None if result.times is None else result.times.tolist())
    return [("step", list(range(1, result.horizon + 1))), *([("time", times)] if times else [])]


def _columns(series: Series) -> Iterator[tuple[str, Floats]]:
    yield "median", series.median
    for interval in series.intervals:
        yield f"lower_{100 * interval.level:g}", interval.lower
        yield f"upper_{100 * interval.level:g}", interval.upper


def csv(result: Result) -> CsvColumns:
    yield from _when(result)
    for series in result.series:
        yield from ((f"{series.name}_{heading}", values) for heading, values in _columns(series))


def text(result: Result) -> TextBlocks:
    for series in result.series:
        season = (
            f"season of {' and '.join(map(str, series.periods))} steps" if series.periods else "no season"
        )
        yield f"{series.name}: forecast by {_MODELS[series.model]}; {season}{'; in logs' * series.logged}."
        for what, points in (("Outliers replaced", series.cleaned), ("Level shifts", series.shifts)):
            if len(points.rows):
                more = f" and {len(points.rows) - 10:,} more" if len(points.rows) > 10 else ""
                yield f"{what} at rows: {', '.join(map(str, points.rows[:10]))}{more}."
        header, columns = zip(*_when(result), *_columns(series), strict=True)
        rows = list(zip(*(np.asarray(column)[:_STEPS_SHOWN].tolist() for column in columns), strict=True))
        part = f" (the first {_STEPS_SHOWN} of {result.horizon:,} steps)" * (result.horizon > _STEPS_SHOWN)
        yield TextTable(f"Forecast of {series.name}{part}", header, rows)
        if series.backtest:
            yield _backtest_table(series.backtest, result.levels)
        yield from series.rules[:_RULES_SHOWN]
        if len(series.rules) > _RULES_SHOWN:
            yield f"... and {len(series.rules) - _RULES_SHOWN} more lines of rules, which the JSON holds."
    yield from result.warnings


def _backtest_table(tested: Backtest, levels: list[float]) -> TextTable:
    header = ["", "MAE", "RMSE", "MASE", *(f"inside {100 * level:g}%" for level in levels), "log score"]
    rows = [
        [name, one.mae, one.rmse, one.mase, *(f"{share:.0%}" for share in one.coverage), one.log_score]
        for name, one in (("forecast", tested.forecast), ("naive", tested.naive))
    ]
    return TextTable(f"Backtest from {len(tested.origins)} origins", header, rows)


ANALYSIS = Analysis(
    description=(
        "Forecast columns with autoregressive trees. Gives the median and intervals for each future step, "
        "the tree as rules, what was cleaned or filled, and a backtest beside the naive forecast."
    ),
    options=Options,
    result=Result,
    work=work,
    run=run,
    text=text,
    csv=csv,
    # A stock that is refilled when low: its tree splits.
    example={"data": {"stock": [100 - 27 * day % 71 for day in range(60)]}, "horizon": 4, "period": 1},
    variations=[
        {"data": {"sales": [day + 9 * (day % 7) + day**2 % 5 for day in range(60)]}, "period": None},
        {"data": {"price": [20, 22, 21, 24, 27, 26, 23, 25, 29, 28]}},
    ],
)
