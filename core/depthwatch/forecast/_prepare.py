"""From a series to what the models see (cleaned, perhaps logged, without its season), and back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from depthwatch._compile import kernel
from depthwatch._inputs import Bools, Floats, Ints
from depthwatch.forecast._cleaning import clean_outliers, level_shifts
from depthwatch.forecast._numbers import interpolate, present, spread
from depthwatch.forecast._period import find_periods
from depthwatch.forecast._season import Season, fit_season

_LOG_EVIDENCE = 2.0
_LARGEST = float(np.finfo(np.float64).max)


@dataclass(frozen=True, slots=True, eq=False)
class Transform:
    """The map between a series and its adjusted values. Times count from the history's first row."""

    unit: float  # a power of two that keeps squares in range
    logged: bool
    season: Season
    origin: int  # the time of the season's phase 0
    non_negative: bool

    def adjust(self, values: Floats, start: int) -> Floats:
        scaled = values / self.unit
        if self.logged:
            scaled = np.log(np.where(scaled > 0, scaled, np.nan))
        return scaled - self._season(start, len(values))

    def restore(self, adjusted: Floats, start: int) -> Floats:
        scaled = adjusted + self._season(start, len(adjusted))
        _into_units(scaled, self.logged, self.unit, 0.0 if self.non_negative else -_LARGEST)
        return scaled

    def _season(self, start: int, length: int) -> Floats:
        return self.season.at(start - self.origin, start - self.origin + length)


@kernel
def _into_units(scaled: Floats, logged: bool, unit: float, floor: float) -> None:
    for t in range(len(scaled)):
        value = (np.exp(scaled[t]) if logged else scaled[t]) * unit
        scaled[t] = floor if value < floor else _LARGEST if value > _LARGEST else value


@dataclass(frozen=True, slots=True, eq=False)
class Prepared:
    """A series ready for modelling. Arrays span the whole history; the series lives in [start, stop)."""

    name: str
    transform: Transform
    used: Floats  # in the series' units, with outliers replaced and inner gaps filled
    adjusted: Floats
    observed: Bools
    shifts: Ints  # where the level leapt; earlier adjusted values are moved to the new level
    start: int
    stop: int


def is_intermittent(values: Floats) -> bool:
    """Say whether the series is zero so often that its other values would all look like outliers."""
    return bool(np.count_nonzero(values == 0) >= 0.4 * np.count_nonzero(values == values))


def prepare(
    name: str,
    history: Floats,
    *,
    periods: Sequence[int] | None,
    suggested: Sequence[int],
    clean: bool,
    may_log: bool,
) -> Prepared:
    """Clean, choose the scale and remove the season. `periods` of None are searched for."""
    observed = ~np.isnan(history)
    known = observed.nonzero()[0]
    start, stop = int(known[0]), int(known[-1]) + 1
    lowest, highest = float(history[known].min()), float(history[known].max())
    unit = math.ldexp(1.0, math.frexp(max(-lowest, highest))[1] - 1)
    values = history[start:stop] / unit
    clean = clean and not is_intermittent(values)
    values, periods = _clean_and_find_periods(values, periods, suggested, clean)
    logged, season, adjusted = _choose_scale(values, periods, may_log and lowest / unit > 0)
    transform = Transform(unit, logged, season, start, non_negative=lowest >= 0)
    used, bridged = np.full((2, len(history)), np.nan)
    used[start:stop] = values * unit
    bridged[start:stop] = interpolate(adjusted)
    if len(known) < stop - start:
        used = np.where(observed, used, transform.restore(bridged, 0))
    shifts = level_shifts(adjusted) if clean else np.zeros(0)
    if shifts.any():
        # Left in, one leap widens every interval and tempts the tree to fence it off with splits.
        bridged[start:stop] += shifts.sum() - shifts.cumsum()
    return Prepared(name, transform, used, bridged, observed, shifts.nonzero()[0] + start, start, stop)


def _clean_and_find_periods(
    values: Floats, given: Sequence[int] | None, suggested: Sequence[int], clean: bool
) -> tuple[Floats, Sequence[int]]:
    """A spiky season looks like outliers, and outliers hide a season: so look, clean, and look again."""

    def cleaned_for(periods: Sequence[int]) -> Floats:
        return clean_outliers(values, max([1, *(q for q in periods if 2 * q <= len(values))]))

    periods = find_periods(values, suggested) if given is None else given
    cleaned = cleaned_for(periods) if clean else values
    if given is None and not np.array_equal(cleaned, values, equal_nan=True):
        second_look = find_periods(cleaned, suggested)
        if second_look and second_look != periods:
            return cleaned_for(second_look), second_look
    return cleaned, periods


def _choose_scale(values: Floats, periods: Sequence[int], may_log: bool) -> tuple[bool, Season, Floats]:
    """Take logs if the changes are clearly likelier on that scale."""
    season = fit_season(values, periods)
    adjusted = values - season.at(0, len(values))
    if may_log:
        logs = np.log(values)
        log_season = fit_season(logs, periods)
        log_adjusted = logs - log_season.at(0, len(values))
        changes = adjusted[1:] - adjusted[:-1]
        known = ~np.isnan(changes)
        ratio = spread(changes[known]) / spread(present(log_adjusted[1:] - log_adjusted[:-1]))
        if np.count_nonzero(known) * math.log(ratio) - logs[1:][known].sum() > _LOG_EVIDENCE:
            return True, log_season, log_adjusted
    return False, season, adjusted
