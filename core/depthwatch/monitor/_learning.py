"""From a user's reference to all that a monitor knows and never changes."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from depthwatch._inputs import Floats, as_matrix, column_names
from depthwatch.errors import InputError
from depthwatch.monitor._baseline import Baseline, fit_baseline
from depthwatch.monitor._charts import statistics
from depthwatch.monitor._quality import Rules, fit_rules, lenient_rules
from depthwatch.monitor._season import Season, fit_season, no_season
from depthwatch.monitor._summary import summarise
from depthwatch.monitor.settings import (
    MIN_FALSE_ALARM_EVERY,
    MIN_REFERENCE_ROWS,
    MonitorSettings,
    duration_seconds,
)

MAIN_REGIME, NO_REGIME = "reference", "none"


class Knowledge(NamedTuple):
    """`baselines` has the reference's first, then one for each named regime."""

    settings: dict[str, Any]
    summary: dict[str, Any]
    first_row: int
    season: Season
    rules: Rules
    baselines: tuple[Baseline, ...]


def learn(
    reference: ArrayLike,
    timestamps: ArrayLike | None,
    columns: Sequence[str] | None,
    regimes: Mapping[str, ArrayLike],
    first_row: int,
    settings: MonitorSettings,
    rng: np.random.Generator,
) -> Knowledge:
    """Check the inputs and fit a baseline to the reference and to each regime."""
    rows = _enough(
        as_matrix(reference, name="reference", allow_missing=True, columns=columns), "the reference"
    )
    n, d = rows.shape
    names = column_names(reference, d, columns)
    if len(set(names)) < d:
        raise InputError("two columns have the same name")
    if MAIN_REGIME in regimes or NO_REGIME in regimes:
        raise InputError(f"a regime cannot be named {MAIN_REGIME!r} or {NO_REGIME!r}")
    if regimes and settings.period is not None:
        raise InputError("a period and named regimes cannot be used together: a regime's rows have no phase")
    if not statistics(settings, d, n, 0.0):
        raise InputError("the correlation chart needs two columns; choose another chart as well")
    others = [
        _enough(as_rows(given, names, f"regime {name!r}"), f"regime {name!r}")
        for name, given in regimes.items()
    ]
    times = as_times(timestamps, n)

    every = settings.false_alarm_every
    if isinstance(every, str):
        duration, every = every, round(duration_seconds(every) / _interval(times, "false_alarm_every"))
        if not MIN_FALSE_ALARM_EVERY <= every < 2**53:
            raise InputError(
                f"false_alarm_every of {duration} is {every:,} rows; the least is {MIN_FALSE_ALARM_EVERY}"
            )
    season, adjusted = no_season(d), rows
    if isinstance(settings.period, str):
        season, adjusted = fit_season(
            rows, times, duration_seconds(settings.period), _interval(times, "period"), by_time=True
        )
    elif settings.period is not None:
        season, adjusted = fit_season(rows, times, float(settings.period), 1.0, by_time=False)

    # A switch to another regime must be recognised before it can raise an alarm.
    grace = max(settings.window // 2, 20) if others else 1
    fitted = [fit_baseline(each, settings, every, grace, rng) for each in (adjusted, *others)]
    baselines = tuple(baseline for baseline, _ in fitted)
    rules = lenient_rules([fit_rules(each, every) for each in (rows, *others)])
    labels = (MAIN_REGIME, *map(str, regimes))
    summary = summarise(*fitted[0], adjusted, names, settings, every, labels)
    return Knowledge(asdict(settings), summary.to_dict(), first_row, season, rules, baselines)


def as_rows(rows: Any, names: tuple[str, ...], what: str) -> Floats:
    """Return rows in the monitor's columns; a data frame's are matched by name, in any order."""
    given = tuple(map(str, getattr(rows, "columns", ())))
    if given and given != names and names != column_names(None, len(names)):
        for name in names:
            if name not in given:
                raise InputError(f"{what} has no column {name!r}", column=name)
        for name in given:
            if name not in names:
                raise InputError(f"{what} has the unknown column {name!r}", column=name)
        matrix = as_matrix(rows, name=what, n_columns=len(names), allow_missing=True)
        return np.ascontiguousarray(matrix[:, [given.index(name) for name in names]])
    return as_matrix(rows, name=what, n_columns=len(names), allow_missing=True, columns=names)


def as_times(timestamps: Any, n: int) -> Floats:
    """Return epoch seconds, NaN where there are none, from numbers or dates."""
    if timestamps is None:
        times = np.empty(n)
        times.fill(np.nan)
        return times
    given = np.atleast_1d(np.asarray(timestamps))
    if given.dtype.kind == "M":
        given = (given - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    elif given.dtype.kind == "O":
        given = np.array([time.timestamp() if hasattr(time, "timestamp") else time for time in given])
    times = as_matrix(given, name="timestamps", n_columns=1, allow_missing=True, columns=["time"])[:, 0]
    if len(times) != n:
        raise InputError(f"there are {len(times)} timestamps for {n} rows")
    return times


def _enough(rows: Floats, what: str) -> Floats:
    usable = int(np.sum(~np.isnan(rows).all(axis=1)))
    if usable < MIN_REFERENCE_ROWS:
        raise InputError(f"{what} has {usable} rows with values; at least {MIN_REFERENCE_ROWS} are needed")
    return rows


def _interval(times: Floats, setting: str) -> float:
    """Return the mean time from row to row, unmoved by a few wrong timestamps."""
    known = times[~np.isnan(times)]
    span = float(np.ptp(np.quantile(known, [0.02, 0.98]))) if len(known) > 1 else 0.0
    if span <= 0:
        raise InputError(
            f"{setting} can be a duration only where the reference's rows have timestamps that advance"
        )
    return span / (0.96 * (len(times) - 1))
