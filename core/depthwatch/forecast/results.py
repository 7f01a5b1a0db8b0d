"""What a forecast and a backtest return."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from depthwatch._inputs import Floats, Ints
from depthwatch.errors import InputError
from depthwatch.forecast._models import Model
from depthwatch.forecast.tree import Tree

ModelName: TypeAlias = Literal["blend", "tree", "ar", "constant", "last value"]


@dataclass(frozen=True, slots=True, eq=False)
class SeriesForecast:
    """The forecast of one series. `cleaned`, `filled` and `shifts` are positions in `history`, from 1."""

    name: str
    model: ModelName
    median: Floats
    periods: tuple[int, ...]
    logged: bool
    history: Floats  # NaN where missing
    used: Floats  # the history with outliers replaced and inner gaps filled
    cleaned: Ints
    filled: Ints
    shifts: Ints  # where the level leapt for good; the model saw the past moved to the new level
    warnings: tuple[str, ...]
    _model: Model = field(repr=False)
    _describe: Callable[[], Tree] | None = field(repr=False)

    @property
    def period(self) -> int:
        """The longest seasonal period in use, or 1."""
        return max(self.periods, default=1)

    @property
    def tree(self) -> Tree | None:
        """The fitted tree; None for a constant or very short series."""
        return self._describe() if self._describe else None

    def quantile(self, share: float) -> Floats:
        """Return the value that each step stays under with probability `share`."""
        if not 0 < share < 1:
            raise InputError(f"share must lie between 0 and 1, not {share!r}")
        return self._model.quantile(share)

    def interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """Return the lower and upper bounds for each step. `level` is like 0.95, or like 95."""
        tail = (1 - as_share(level)) / 2
        return self.quantile(tail), self.quantile(1 - tail)


def as_share(level: float) -> float:
    """Return an interval's level as a share, whether it was given as one or as a percentage."""
    if not (0 < level < 1 or 1 < level < 100):
        raise InputError(f"level must be a share such as 0.95 or a percentage such as 95, not {level!r}")
    return level / 100 if level > 1 else level


@dataclass(frozen=True, slots=True, eq=False)
class Forecast:
    """Forecasts of a vector or of a table's columns.

    For a vector, arrays have shape (horizon,) and the other properties are that series' own. For a table
    they have shape (horizon, columns) and are tuples; `forecast[name]` is one column's forecast.
    """

    series: tuple[SeriesForecast, ...]
    timestamps: NDArray[Any] | None  # of the future steps, of the kind that was given
    history_timestamps: NDArray[Any] | None
    history_rows: Ints  # the input row of each step of the history, from 1; 0 where there was none
    _grid_warnings: tuple[str, ...] = field(repr=False)
    _is_vector: bool = field(repr=False)

    def __getitem__(self, key: str | int) -> SeriesForecast:
        return {one.name: one for one in self.series}[key] if isinstance(key, str) else self.series[key]

    @property
    def median(self) -> Floats:
        return self._stack([one.median for one in self.series])

    def quantile(self, share: float) -> Floats:
        """Return the value that each step stays under with probability `share`."""
        return self._stack([one.quantile(share) for one in self.series])

    def interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """Return the lower and upper bounds for each step. `level` is like 0.95, or like 95."""
        lower, upper = zip(*(one.interval(level) for one in self.series), strict=True)
        return self._stack(list(lower)), self._stack(list(upper))

    @property
    def tree(self) -> Any:
        return self._each("tree")

    @property
    def model(self) -> Any:
        return self._each("model")

    @property
    def period(self) -> Any:
        return self._each("period")

    @property
    def cleaned(self) -> Any:
        return self._each("cleaned")

    @property
    def filled(self) -> Any:
        return self._each("filled")

    @property
    def warnings(self) -> tuple[str, ...]:
        """Everything that a reader of the forecast should know about the data."""
        return (*self._grid_warnings, *(warning for one in self.series for warning in one.warnings))

    def _stack(self, arrays: list[Floats]) -> Floats:
        return arrays[0] if self._is_vector else np.column_stack(arrays)

    def _each(self, name: str) -> Any:
        values = tuple(getattr(one, name) for one in self.series)
        return values[0] if self._is_vector else values


@dataclass(frozen=True, slots=True, eq=False)
class Accuracy:
    """Errors of the median over all origins and steps. NaN where the data leave a measure undefined."""

    mae: float
    rmse: float
    smape: float
    mase: float
    coverage: dict[float, float]  # level, as a share -> share of held-out values inside the interval
    log_score: float  # the mean one-step log density, in the series' units
    rmse_by_step: Floats


@dataclass(frozen=True, slots=True, eq=False)
class SeriesBacktest:
    """One series' accuracy beside that of repeating its last value, or its last cycle."""

    name: str
    n_points: int
    forecast: Accuracy
    naive: Accuracy
    seasonal_naive_mae: float  # equals the naive error where no season was found


@dataclass(frozen=True, slots=True, eq=False)
class Backtest:
    """A rolling backtest. `origins` are the lengths of the histories that were fitted."""

    horizon: int
    origins: tuple[int, ...]
    series: tuple[SeriesBacktest, ...]

    def __getitem__(self, key: str | int) -> SeriesBacktest:
        return {one.name: one for one in self.series}[key] if isinstance(key, str) else self.series[key]
