"""Seasonal indices. Series may hold NaN, but not at either end."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from depthwatch._compile import kernel
from depthwatch._inputs import Floats
from depthwatch.forecast._numbers import TINY, interpolate

_LEAST_F = 2.0
_DECAY = 0.8
_LONG_PERIOD = 24
_MANY_CYCLES = 12
MIN_CYCLES = 2.0


@dataclass(frozen=True, slots=True, eq=False)
class Season:
    """Additive indices for each period that was kept; phase 0 is the series' first point."""

    indices: tuple[Floats, ...] = ()
    optimism: float = 1.0  # how much larger errors will be on new points than on those that were fitted

    @property
    def periods(self) -> tuple[int, ...]:
        return tuple(len(cycle) for cycle in self.indices)

    def at(self, start: int, stop: int) -> Floats:
        total = np.zeros(stop - start)
        for cycle in self.indices:
            _add_cycle(cycle, start, total)
        return total


@kernel
def _add_cycle(cycle: Floats, start: int, total: Floats) -> None:
    phase = start % len(cycle)
    for t in range(len(total)):
        total[t] += cycle[phase]
        phase = phase + 1 if phase + 1 < len(cycle) else 0


def fit_season(values: Floats, periods: Sequence[int]) -> Season:
    """Estimate each period in turn from what the shorter ones leave, and keep those that pass an F test."""
    season = Season()
    for period in periods:
        rest = values - season.at(0, len(values))
        fitted = _fit_period(rest, interpolate(rest), period)
        if fitted and np.isnan(rest).any():
            # A straight bridge over a gap bends the trend beside it; a seasonal one does not.
            pattern = fitted.at(0, len(rest))
            fitted = _fit_period(rest, interpolate(rest - pattern) + pattern, period)
        if fitted:
            season = Season(season.indices + fitted.indices, season.optimism * fitted.optimism)
    return season


@kernel
def moving_average(values: Floats, period: int) -> Floats:
    """Return the centred mean over one period, continued to the ends at its average slope."""
    n, half = len(values), period // 2
    sums, means = np.zeros(n + 1), np.zeros(n)
    for t in range(n):
        sums[t + 1] = sums[t] + (values[t] - values[0])
    first, last = half, n - 1 - half
    for t in range(first, last + 1):
        # An even period has two windows about a point; for an odd one they are the same.
        early, late = (
            sums[t - half + period] - sums[t - half],
            sums[t + half + 1] - sums[t + half + 1 - period],
        )
        means[t] = (early + late) / (2 * period) + values[0]
    reach = min(last - first, 2 * period)
    for step in range(1, half + 1):
        means[first - step] = means[first] - (means[first + reach] - means[first]) * (step / reach)
        means[last + step] = means[last] + (means[last] - means[last - reach]) * (step / reach)
    return means


def by_cycle(values: Floats, period: int) -> Floats:
    """Fold into one row for each cycle, the last ending with the series. NaN pads the first."""
    return np.concatenate([np.full(-len(values) % period, np.nan), values]).reshape(-1, period)


@kernel
def phase_f(table: Floats) -> tuple[float, int]:
    """Return the analysis-of-variance F of a folded series by phase, and its error degrees of freedom."""
    cycles, period = table.shape
    counts, sums = np.zeros(period), np.zeros(period)
    for cycle in range(cycles):
        for phase in range(period):
            known = table[cycle, phase] == table[cycle, phase]
            counts[phase] += known
            sums[phase] += table[cycle, phase] if known else 0.0
    n_phases, n_points, total = 0, 0, 0.0
    for phase in range(period):
        n_phases += counts[phase] > 0
        n_points += int(counts[phase])
        total += sums[phase]
    if n_phases < 2 or n_points <= n_phases:
        return 0.0, 1
    means, between, within = sums, 0.0, 0.0
    for phase in range(period):
        means[phase] /= max(counts[phase], 1.0)
        between += counts[phase] * (means[phase] - total / n_points) ** 2
    for cycle in range(cycles):
        for phase in range(period):
            error = table[cycle, phase] - means[phase]
            within += error * error if error == error else 0.0
    dof = n_points - n_phases
    return between / (n_phases - 1) / max(within / dof, (100 * TINY) ** 2), dof


def _fit_period(values: Floats, bridged: Floats, period: int) -> Season | None:
    if len(values) < MIN_CYCLES * period:
        return None
    table = by_cycle(values - moving_average(bridged, period), period)
    f, _ = phase_f(table)
    is_long = period >= _LONG_PERIOD
    if f < (1.0 if is_long else _LEAST_F):
        return None
    known = ~np.isnan(table)
    cells = np.where(known, table, 0.0)
    decay = _DECAY if len(table) < _MANY_CYCLES else _best_decay(cells, known.astype(np.float64))
    weights = np.maximum(decay ** np.arange(len(table) - 1.0, -1, -1), 1e-200)
    totals = weights @ known
    means = weights @ cells / np.where(totals > 0, totals, np.nan)
    means = interpolate(means)
    means = means - means.sum() / period
    shares = weights / weights.sum()
    if is_long:
        indices, kept = _denoise(means, (cells - means) * known, shares)
    else:
        indices, kept = means * (1 - 1 / f), 1 - 1 / f
    if f < _LEAST_F and indices @ indices < 0.25 * (means @ means):
        return None
    on_new_points = 1 + kept * float(shares @ shares)
    optimism = math.sqrt(on_new_points / (on_new_points - 2 * kept * period / len(values)))
    return Season((indices[(np.arange(period) - len(values)) % period],), optimism)


def _best_decay(cells: Floats, known: Floats) -> float:
    """Return the forgetting rate that best predicted each of the last cycles from those before it."""
    decays = np.array([0.5, _DECAY, 0.9, 0.97, 1.0])[:, None]
    sums, totals = np.zeros((2, len(decays), cells.shape[1]))
    errors = np.zeros(len(decays))
    for cycle, seen in zip(cells[-200:], known[-200:], strict=True):
        errors += np.square(cycle - sums / np.maximum(totals, TINY)) @ seen
        sums = decays * sums + cycle
        totals = decays * totals + seen
    return float(decays[errors.argmin(), 0])


def _denoise(means: Floats, residuals: Floats, shares: Floats) -> tuple[Floats, float]:
    """Shrink each harmonic by its own noise, and also return the mean share kept.

    A long period has too many phases to estimate one by one.
    """
    inverse_count = shares @ shares
    between_cycles = shares @ np.abs(np.fft.rfft(residuals, axis=1)[:, 1:]) ** 2
    noise = _local_mean(between_cycles) * inverse_count / (1 - inverse_count)
    spectrum = np.fft.rfft(means)
    power = np.abs(spectrum[1:]) ** 2
    stands_out = power > 8 * noise
    typical = _local_mean(np.minimum(power, 8 * noise))
    signal = np.maximum(np.where(stands_out, power, typical / 1.2), TINY**2)
    kept = np.maximum(1 - noise / signal, 0)
    spectrum[1:] *= kept
    return np.fft.irfft(spectrum, len(means)), float(kept.mean())


def _local_mean(power: Floats) -> Floats:
    """Average over neighbouring harmonics, more widely at high ones, where spectra are flatter."""
    harmonic = np.arange(len(power))
    low = np.maximum(harmonic - 1 - harmonic // 3, 0)
    high = np.minimum(harmonic + 2 + harmonic // 3, len(power))
    from_top = np.append(power[::-1].cumsum()[::-1], 0.0)  # the small terms first, for precision
    return np.asarray((from_top[low] - from_top[high]) / (high - low))
