"""Replace additive outliers: points that leap away from their neighbours and come straight back."""

import numpy as np

from depthwatch._compile import kernel
from depthwatch._inputs import Floats
from depthwatch.forecast._numbers import TINY, interpolate, present, quantile
from depthwatch.forecast._season import by_cycle, moving_average

_SIGMAS = 4.0
_UPPER_QUARTILE_OF_ABSOLUTE_NORMAL = 1.1503
_LOG_SIGMAS = 3.0
_SHIFT_SIGMAS = 6.0
_SETTLED = 4  # steps that show the old level; two show the new one


def clean_outliers(values: Floats, period: int) -> Floats:
    """Return a copy with outliers moved to the local median. NaN stays; neither end may be NaN."""
    excess = _excess(values, period)
    if excess.any() and present(values).min() > 0:
        excess[values - excess <= 0] = 0
        # Noise that grows with the level is not an outlier, so the point must stand out in ratio too.
        excess[_excess(np.log(values), period, _LOG_SIGMAS) == 0] = 0
    return values - excess


def level_shifts(values: Floats) -> Floats:
    """Return the size of each rare, lasting leap at the step where it lands, and 0 elsewhere."""
    level, sigma = _without_drift(values)
    leaps, shifts = np.zeros(len(values)), np.zeros(len(values))
    leaps[1:] = level[1:] - level[:-1]
    sudden = (np.abs(leaps) > _SHIFT_SIGMAS * sigma).nonzero()[0]
    if sigma <= TINY or not 0 < len(sudden) <= 2 + len(values) // 200:
        return shifts
    for t in sudden[(sudden >= _SETTLED) & (sudden < len(values) - 1)]:
        before, after = present(level[max(t - 10, 0) : t]), present(level[t : t + 10])
        later = present(level[t + 1 : t + 30])[-3:]
        lasts = (
            len(later) and (later.mean() - before.mean()) / leaps[t] > 0.7
        )  # a shock that fades is not a shift
        if lasts and max(np.ptp(before), np.ptp(after)) < 0.7 * abs(leaps[t]):
            # Noise about a steady level averages out; a wandering level is best joined at the leap itself.
            steady = max(before.std(), after.std()) < sigma
            shifts[t] = after.mean() - before.mean() if steady else leaps[t]
    return shifts


def _excess(values: Floats, period: int, sigmas: float = _SIGMAS) -> Floats:
    """Return how far each outlier lies from where it belongs, and 0 for the other points."""
    level, sigma = _without_drift(values)
    if period > 1 and len(values) >= 3 * period:
        adjusted, adjusted_sigma = _without_drift(values - _median_season(values, period))
        if adjusted_sigma < sigma:
            level, sigma = adjusted, adjusted_sigma
    excess = np.zeros(len(values))
    if sigma <= TINY:
        return excess
    known = ~np.isnan(level)
    excess[known] = _spikes(level[known], sigmas * sigma)
    if period > 1 and len(values) < 3 * period and excess.any():
        # With too few cycles for medians, a spike that comes back a period later is the season.
        recurs = excess[period:] * excess[:-period] > 0
        excess[period:][recurs] = excess[:-period][recurs] = 0
    return excess


def _without_drift(values: Floats) -> tuple[Floats, float]:
    """Return the series less its median slope, and a robust standard deviation of its changes."""
    changes = present(values[1:] - values[:-1])
    drift = quantile(changes, 0.5)
    sigma = quantile(np.abs(changes - drift), 0.75) / _UPPER_QUARTILE_OF_ABSOLUTE_NORMAL
    return values - drift * np.arange(len(values)), sigma


def _median_season(values: Floats, period: int) -> Floats:
    table = np.sort(by_cycle(values - moving_average(interpolate(values), period), period), axis=0)
    counts = np.count_nonzero(table == table, axis=0)
    phases = np.arange(period)
    medians = (table[(counts - 1) // 2, phases] + table[counts // 2, phases]) / 2
    return np.asarray(medians[np.arange(-len(values), 0) % period])


def _spikes(level: Floats, limit: float) -> Floats:
    excess = level - _median_of_five(level)
    excess[np.abs(excess) <= limit] = 0
    if excess[-2] and abs(level[-1] - level[-2]) <= limit:
        excess[-2:] = 0  # the last point confirms a new level
    if excess[-1]:
        # A steep rise also leaves the median behind, so the last point must leave the recent course too.
        earlier, previous = level[-3:-1] - excess[-3:-1]
        low, high = sorted([previous, 3 * previous - 2 * earlier])
        if low - limit <= level[-1] <= high + limit:
            excess[-1] = 0
    return excess


@kernel
def _median_of_five(x: Floats) -> Floats:
    """Return the running median of four or more values, with windows cut short at the ends."""
    n = len(x)
    medians = np.zeros(n)
    for t in range(2, n - 2):
        f, g = _middle_two(x[t - 2], x[t - 1], x[t + 1], x[t + 2])
        medians[t] = _middle(f, g, x[t])
    medians[0], medians[-1] = _middle(x[0], x[1], x[2]), _middle(x[-1], x[-2], x[-3])
    for t, first in ((1, 0), (n - 2, n - 4)):
        f, g = _middle_two(x[first], x[first + 1], x[first + 2], x[first + 3])
        medians[t] = (f + g) / 2
    return medians


@kernel
def _middle(a: float, b: float, c: float) -> float:
    return max(min(a, b), min(max(a, b), c))


@kernel
def _middle_two(a: float, b: float, c: float, d: float) -> tuple[float, float]:
    return max(min(a, b), min(c, d)), min(max(a, b), max(c, d))
