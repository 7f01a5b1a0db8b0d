"""Put timestamped rows on a regular grid, and continue that grid into the future."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from depthwatch._inputs import Floats, Ints

_HOUR = 3_600.0
_DAY = 24 * _HOUR
_WEEK = 7 * _DAY
_YEAR = 365.2425 * _DAY
_MONTH = _YEAR / 12
_MOST_STEPS_PER_ROW = 2
_FEWEST_TIMES = 8

Clock: TypeAlias = Callable[[Ints], Floats]  # steps after the last row -> epoch seconds


@dataclass(frozen=True, slots=True, eq=False)
class Grid:
    """Rows at equal steps. `rows` gives each step's first input row, from 1, or 0 where it had none."""

    values: Floats
    rows: Ints
    times: Floats | None = None
    clock: Clock | None = None
    periods: tuple[int, ...] = ()  # those that the calendar suggests
    warnings: tuple[str, ...] = ()

    def future(self, horizon: int) -> Floats | None:
        return None if self.clock is None else self.clock(np.arange(1, horizon + 1))


def on_grid(values: Floats, times: Floats | None) -> Grid:
    """Sort rows by time, average those that share a step, and leave NaN at steps without a row."""
    in_order = np.arange(1, len(values) + 1)
    if times is None:
        return Grid(values, in_order)
    warnings = []
    order = times.argsort(kind="stable")
    changes = np.diff(times)
    if (changes < 0).any() and (changes > 0).any():
        warnings.append("The rows were not in time order and were sorted.")
    distinct, which = np.unique(times[order], return_inverse=True)
    if len(distinct) < 2 or len(distinct) < min(_FEWEST_TIMES, len(times) / 4):
        warning = "The timestamps are too few to give a step, so the rows were taken as consecutive."
        return Grid(values, in_order, warnings=(warning,))
    step, positions, is_regular = _steps(distinct)
    clock, periods = _fixed_clock(distinct[-1], step), _periods(step)
    if is_regular and (months := _months_per_step(distinct, step)):
        clock = _month_clock(distinct, months)
    elif is_regular and (workdays := _workdays(distinct, step, positions)):
        positions, clock, periods = workdays
    if not is_regular:
        warnings.append(
            f"The timestamps are irregular; rows were moved to the nearest step of {_span(step)}."
        )
    if positions[-1] >= _MOST_STEPS_PER_ROW * len(distinct):
        warnings.append(
            f"Most steps of {_span(step)} have no row, so the rows were taken as consecutive, "
            "and future timestamps assume no further pause."
        )
        positions, periods = np.arange(len(distinct)), ()
    steps = positions[which]
    n_steps = int(steps[-1]) + 1
    taken, first = np.unique(steps, return_index=True)
    if len(taken) < len(steps):
        warnings.append(
            f"{len(steps) - len(taken)} rows shared a step with another and were averaged with it."
        )
    rows = np.zeros(n_steps, dtype=np.int64)
    rows[taken] = order[first] + 1
    grid_times = clock(np.arange(1 - n_steps, 1))
    grid_times[taken] = times[order[first]]
    return Grid(_average(values[order], steps, n_steps), rows, grid_times, clock, periods, tuple(warnings))


def _average(values: Floats, steps: Ints, n_steps: int) -> Floats:
    means = np.empty((n_steps, values.shape[1]))
    for j, column in enumerate(values.T):
        known = ~np.isnan(column)
        counts = np.bincount(steps[known], minlength=n_steps)
        sums = np.bincount(steps[known], column[known] / counts[steps[known]], n_steps)
        means[:, j] = np.where(counts > 0, sums, np.nan)
    return means


def _steps(times: Floats) -> tuple[float, Ints, bool]:
    """Return the step, each time's position on the grid, and whether the times keep to it."""
    gaps = np.diff(times)
    for share in (0.5, 0.15):  # with many rows absent, the median gap is a multiple of the step
        step = float(np.quantile(gaps, share, method="lower"))
        multiples = np.rint(gaps / step)
        strays = (multiples == 0) | ((np.abs(gaps / step - multiples) > 0.4) & (multiples < 10))
        if strays.mean() <= (0.1 if share == 0.5 else 0.01):
            single = gaps[multiples == 1]
            step = _round_step(float(single.mean()), float(single.std()) / len(single) ** 0.5)
            # Counting gap by gap forgives a drifting clock. The cap keeps a wild timestamp within int64.
            counts = np.minimum(np.rint(gaps / step), 1e9).astype(np.int64)
            counts[_twice_rounded(gaps, counts, step)] = 1
            return step, np.concatenate([[0], counts.cumsum()]), not strays.any()
    step = float(np.minimum(gaps, 10 * np.quantile(gaps, 0.75)).mean())
    step = _round_step(step, step / len(gaps) / 3)
    before_last = np.minimum(np.rint((times[-1] - times) / step), 1e15).astype(np.int64)
    return step, before_last[0] - before_last, False


def _twice_rounded(gaps: Floats, counts: Ints, step: float) -> Ints:
    """Find neighbouring gaps that round to 0 and 2 (one row was late) or 0 and 0 (it split a step)."""
    together = np.rint((gaps[:-1] + gaps[1:]) / step)
    late = np.flatnonzero((counts[:-1] * counts[1:] == 0) & (together == 2))
    split = np.flatnonzero((counts[:-1] + counts[1:] == 0) & (together == 1))
    return np.concatenate([late, late + 1, split])


def _round_step(step: float, error: float) -> float:
    """Return the round duration that a measured step is, within its error."""
    for unit in (_DAY, _HOUR, 60.0, 1.0, 1e-3, 1e-6):
        rounded = round(step / unit) * unit
        if abs(rounded - step) <= min(3 * error + 1e-7, 0.02 * step):
            return rounded
    return step


def _periods(step: float) -> tuple[int, ...]:
    cycles = [60.0, _HOUR, _DAY, _WEEK] if step < _DAY else [_WEEK, _YEAR]
    lengths = [cycle / step for cycle in cycles]
    return tuple(round(q) for q in lengths if q > 1.9 and abs(q - round(q)) < 0.03 * q)


def _span(seconds: float) -> str:
    for name, unit in (("d", _DAY), ("h", _HOUR), ("min", 60.0)):
        if seconds >= unit:
            return f"{seconds / unit:.3g} {name}"
    return f"{seconds:.3g} s"


def _fixed_clock(last: float, step: float) -> Clock:
    return lambda ahead: last + step * ahead


def _months_per_step(times: Floats, step: float) -> int:
    """Return the step in calendar months, or 0 for a fixed length such as four weeks."""
    months = round(step / _MONTH)
    if months < 1 or abs(step - months * _MONTH) > 3.5 * _DAY or np.abs(times).max() > 1e12:
        return 0
    gaps = np.diff(times)
    is_fixed = len(gaps) > 3 and months % 12 and np.ptp(gaps[np.rint(gaps / step) == 1]) < 2 * _HOUR
    return 0 if is_fixed else months


def _month_clock(times: Floats, months: int) -> Clock:
    """Keep the day of the month, or the distance from the month's end if that is what the rows keep."""

    def start_of(month: Ints) -> Floats:
        return month.astype("datetime64[M]").astype("datetime64[s]").astype(np.float64)

    own = np.floor(times).astype(np.int64).astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)
    nearest = own + (times - start_of(own) > _MONTH / 2)
    into_own, from_nearest = times - start_of(own), times - start_of(nearest)
    agreeing = [np.count_nonzero(np.abs(x - x[-1]) < 2 * _HOUR) for x in (into_own, from_nearest)]
    anchor, offset = (own[-1], into_own[-1]) if agreeing[0] > agreeing[1] else (nearest[-1], from_nearest[-1])

    def clock(ahead: Ints) -> Floats:
        month = anchor + months * ahead
        last_day = start_of(month + 1) - _DAY + offset % _DAY
        return np.asarray(np.minimum(start_of(month) + offset, last_day))

    return clock


def _workdays(times: Floats, step: float, positions: Ints) -> tuple[Ints, Clock, tuple[int, ...]] | None:
    """Recognise daily rows that always skip the same days of the week."""
    if abs(step - _DAY) > _HOUR or positions[-1] < 11:
        return None
    week = np.unique(positions % 7)
    expected = len(week) * (positions[-1] + 1) / 7
    if len(week) == 7 or len(times) < 0.75 * expected:
        return None
    counted = positions // 7 * len(week) + np.searchsorted(week, positions % 7)

    def clock(ahead: Ints) -> Floats:
        weeks, day = np.divmod(counted[-1] + ahead, len(week))
        return np.asarray(times[-1] + _DAY * (7 * weeks + week[day] - positions[-1]))

    return counted, clock, (len(week),)
