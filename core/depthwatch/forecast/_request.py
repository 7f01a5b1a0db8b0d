"""Check what callers pass to a forecast or a backtest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from depthwatch._inputs import Floats, as_matrix, as_vector, check_choice, column_names
from depthwatch.errors import InputError
from depthwatch.forecast._calendar import Grid, on_grid

METHODS = ("auto", "tree", "classic", "ar")
MAX_HORIZON = 10_000
MAX_SERIES = 100
MAX_VALUES = 2_000_000
MAX_SIMULATED_STEPS = 30_000  # over all series; each takes 8 kB


@dataclass(frozen=True, slots=True, eq=False)
class Request:
    """Checked data and options. `periods` of None are to be found."""

    grid: Grid
    names: tuple[str, ...]
    horizon: int
    periods: tuple[int, ...] | None
    method: str
    clean: bool
    cross_lags: bool
    is_vector: bool
    has_dates: bool

    def as_given(self, seconds: Floats | None) -> NDArray[Any] | None:
        """Return times as dates if the caller gave dates."""
        if seconds is None or not self.has_dates:
            return seconds
        return np.rint(seconds * 1e6).astype(np.int64).astype("datetime64[us]")


def check_request(
    y: ArrayLike,
    *,
    horizon: int,
    period: int | Sequence[int] | None,
    timestamps: ArrayLike | None,
    columns: Sequence[str] | None,
    method: str,
    clean: bool | None,
    cross_lags: bool,
) -> Request:
    check_choice(method, METHODS, name="method")
    horizon = whole_number(horizon, "horizon", MAX_HORIZON)
    values = as_matrix(y, name="y", allow_missing=True, columns=columns)
    is_vector = np.ndim(y) < 2
    if is_vector and columns is None:
        columns = ["y" if getattr(y, "name", None) is None else str(y.name)]  # type: ignore[union-attr]
    names = column_names(y, values.shape[1], columns)
    if not len(values):
        raise InputError("y has no rows")
    if len(names) > MAX_SERIES or values.size > MAX_VALUES:
        raise InputError(
            f"y has {len(names):,} series of {len(values):,} rows; "
            f"the limits are {MAX_SERIES} series and {MAX_VALUES:,} values"
        )
    times, has_dates = _seconds(_index_times(y) if timestamps is None else timestamps, len(values))
    periods: tuple[int, ...] | None = None if method == "auto" else ()
    if period is not None:
        given: Any = [period] if np.ndim(period) == 0 else period
        periods = tuple(sorted({whole_number(q, "period", MAX_VALUES) for q in given} - {1}))
    clean = method == "auto" if clean is None else clean
    grid = on_grid(values, times)
    return Request(grid, names, horizon, periods, method, clean, cross_lags, is_vector, has_dates)


def whole_number(value: Any, name: str, most: int) -> int:
    is_number = isinstance(value, int | float | np.integer | np.floating) and not isinstance(value, bool)
    if not (is_number and 1 <= value <= most and value % 1 == 0):
        raise InputError(f"{name} must be a whole number from 1 to {most:,}, not {value!r}")
    return int(value)


def _index_times(y: Any) -> Any:
    """Return a pandas object's index if it holds dates."""
    index = getattr(y, "index", None)
    if hasattr(index, "to_timestamp"):
        return y.index.to_timestamp()
    return index if getattr(getattr(index, "dtype", None), "kind", "") == "M" else None


def _seconds(timestamps: Any, n_rows: int) -> tuple[Floats | None, bool]:
    if timestamps is None:
        return None, False
    has_dates = np.asarray(timestamps[:1] if np.ndim(timestamps) else timestamps).dtype.kind in "MUO"
    if has_dates:
        try:
            dates = np.asarray(timestamps, dtype="datetime64[us]")
        except (TypeError, ValueError) as error:
            raise InputError(f"timestamps must be dates or numbers of seconds: {error}") from None
        timestamps = (dates - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    times = as_vector(timestamps, name="timestamps", allow_missing=True)
    if len(times) != n_rows:
        raise InputError(f"there are {len(times):,} timestamps for {n_rows:,} rows")
    if np.isnan(times).all():
        return None, False
    if np.isnan(times).any():
        row = int(np.isnan(times).argmax()) + 1
        raise InputError(f"row {row} has no timestamp, though other rows have one", row=row)
    return times, has_dates
