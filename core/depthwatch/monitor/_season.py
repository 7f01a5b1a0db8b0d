"""A cycle of known length, learnt from the reference and taken out of every row."""

from typing import NamedTuple

import numpy as np

from depthwatch._inputs import Floats
from depthwatch.errors import InputError

_FOLDS = 5
_MOST_KNOTS = 512


class Season(NamedTuple):
    """`profile` is [knot][column], joined by straight lines; without knots there is no cycle.

    The phase comes from timestamps if `by_time`, else from the rows since the reference began.
    A row without a timestamp is put `interval` after the one before.
    """

    profile: Floats
    period: float
    by_time: bool
    interval: float
    last_position: float

    def positions(self, times: Floats, last: Floats) -> Floats:
        """Return where rows lie in time. `last` holds the latest known position and the rows since."""
        index = np.arange(len(times))
        known = ~np.isnan(times) & self.by_time
        latest = np.maximum.accumulate(np.where(known, index, -1))
        anchors = np.where(latest < 0, last[0], times[latest])
        since = np.where(latest < 0, last[1] + 1 + index, index - latest)
        last[:] = anchors[-1], since[-1]
        positions: Floats = anchors + since * self.interval
        return positions

    def at(self, positions: Floats) -> Floats:
        """Return the cycle's value in each column at these positions."""
        return _interpolate(self.profile, positions / self.period % 1.0)


def no_season(d: int) -> Season:
    """Return the season of a stream without one."""
    return Season(np.zeros((0, d)), 1.0, False, 1.0, 0.0)


def fit_season(
    reference: Floats, times: Floats, period: float, interval: float, *, by_time: bool
) -> tuple[Season, Floats]:
    """Return the cycle, and the reference without it.

    Each part of the reference loses a cycle fitted to the other parts, so it is as noisy as new rows will be.
    """
    n, d = reference.shape
    season = Season(np.zeros((0, d)), period, by_time, interval, 0.0)
    first = int(np.argmax(~np.isnan(times)))
    positions = season.positions(times, np.array([times[first] if by_time else 0.0, -first - 1.0]))
    cycles = (positions - positions.min()) // period
    if np.ptp(positions) + interval < 2 * period * (1 - 1e-9):
        needed = int(np.ceil(2 * period / interval))
        raise InputError(
            f"with this period the reference needs two whole cycles, about {needed:,} rows; it has {n:,}"
        )
    phases, folds = positions / period % 1.0, cycles % _FOLDS

    # Each column gets the number of knots that predicts best; at the finest there is one per row of a cycle.
    gaps = np.diff(np.unique(positions))
    finest = int(np.clip(round(period / np.quantile(gaps, 0.25)), 2, _MOST_KNOTS))
    counts = sorted({finest, *(count for count in (4, 8, 16, 32, 64, 128, 256) if count < finest)})
    points = finest * -(-128 // finest)
    grid = np.arange(points) / points
    profile, adjusted = np.zeros((len(grid), d)), reference.copy()
    for j, column in enumerate(reference.T):
        known = ~np.isnan(column)
        if len(np.unique(folds[known])) < 2:
            continue
        phase, fold = phases[known], folds[known]
        swing = _about_trend(column[known], positions[known], cycles[known])
        best = _roughness(swing)
        for count in counts:
            held_out = np.empty(len(swing))
            for part in np.unique(fold):
                knots = _fit_knots(swing[fold != part], phase[fold != part], count)
                held_out[fold == part] = _interpolate(knots, phase[fold == part])[:, 0]
            if (error := _roughness(swing - held_out)) < 0.995 * best:
                best, adjusted[known, j] = error, column[known] - held_out
                profile[:, j] = _interpolate(_fit_knots(swing, phase, count), grid)[:, 0]
    return season._replace(profile=profile, last_position=float(positions[-1])), adjusted


def _about_trend(values: Floats, positions: Floats, cycles: Floats) -> Floats:
    """Take out the line through whole cycles' medians, so that a slow drift does not pass for a cycle."""
    labels, sizes = np.unique(cycles, return_counts=True)
    whole = labels[sizes >= 0.9 * np.median(sizes)]
    order = np.argsort(cycles, kind="stable")
    bounds = np.searchsorted(cycles[order], [whole, whole + 1]).T
    # Medians of a few rows each are mostly noise, so neighbouring cycles are pooled.
    pooled = np.array_split(bounds, int(np.clip(len(values) // 100, 1, len(bounds))))
    parts = [order[group[0, 0] : group[-1, 1]] for group in pooled]
    middles, levels = (
        [positions[part].mean() for part in parts],
        [_middle_mean(values[part]) for part in parts],
    )
    swing: Floats = values - np.interp(positions, middles, levels)
    return swing


def _middle_mean(values: Floats) -> float:
    return float(np.clip(values, *np.quantile(values, [0.1, 0.9])).mean())


def _roughness(residuals: Floats) -> float:
    sizes = np.abs(residuals - np.median(residuals))
    return float(np.minimum(sizes, np.quantile(sizes, 0.9)).mean())


def _fit_knots(values: Floats, phases: Floats, count: int) -> Floats:
    """Return a profile of mean 0, by repeatedly adding to each knot the median residual near it."""
    nearest = np.rint(phases * count).astype(np.int64) % count
    filled, sizes = np.unique(nearest, return_counts=True)
    starts = np.cumsum(sizes) - sizes
    knots = np.zeros((count, 1))
    for _ in range(3):
        residuals = values - _interpolate(knots, phases)[:, 0]
        ordered = residuals[np.lexsort((residuals, nearest))]
        medians = (ordered[starts + (sizes - 1) // 2] + ordered[starts + sizes // 2]) / 2
        knots[:, 0] += np.interp(np.arange(count), filled, medians, period=count)
    knots -= knots.mean()
    return knots


def _interpolate(knots: Floats, phases: Floats) -> Floats:
    place = phases * len(knots)
    left = place.astype(np.int64)
    part = (place - left)[:, None]
    values: Floats = (1 - part) * knots[left % len(knots)] + part * knots[(left + 1) % len(knots)]
    return values
