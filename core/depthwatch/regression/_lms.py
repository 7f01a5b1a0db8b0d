"""Least median of squares: the narrowest band that holds h rows (Rousseeuw, 1984)."""

from itertools import combinations
from math import comb

import numpy as np

from depthwatch._compile import kernel
from depthwatch._inputs import Floats, Ints
from depthwatch.regression._descent import subset_fits
from depthwatch.regression._design import Design
from depthwatch.regression._levels import with_levels_on_their_majority
from depthwatch.regression._search import default_starts, search
from depthwatch.regression._starts import random_fits, screening_groups
from depthwatch.regression._steps import SCALE_FLOOR, fill_residuals, residuals_of

_PLANES_PER_START = 4
_CELLS_AT_ONCE = 2**16
_SMALL_PROBLEM = 300
_ANCHOR = 1e-4
_TIED = 1e-7


def least_median(design: Design, *, h: int, starts: int, rng: np.random.Generator) -> Floats:
    """Return the fit whose `h`-th smallest absolute residual is the least found."""
    n, p = design.n, design.p
    rows = np.unique(np.concatenate(screening_groups(design, rng)))
    sample = design.data.take(rows, axis=1)
    planes, keep = _PLANES_PER_START * starts, max(starts // 40, 1) if len(rows) == n else 2

    def narrowest(fits: Floats) -> Floats:
        widths = _centre_bands(sample, fits, max(h * len(rows) // n, p + 1))
        return fits[np.argsort(widths, kind="stable")[:keep]]

    is_complete = len(rows) == n and comb(n, p) <= 6 * planes
    if is_complete:
        fits = narrowest(
            subset_fits(np.ascontiguousarray(sample.T), np.array(list(combinations(range(n), p))))
        )
    else:
        fits = narrowest(random_fits(sample, planes, rng))
    if n * p > _SMALL_PROBLEM:  # no plane through p rows then comes near the LTS fit
        fits = np.vstack([search(design, h=h, starts=min(starts, default_starts(p)), rng=rng).coef, fits])
    best = _refined(design.data, fits, h)
    if len(rows) == n and not is_complete:
        # Narrower bands mostly share their rows with this one.
        band = design.data[:, _nearest_rows(residuals_of(design.data, best), h)]
        best = _refined(design.data, np.vstack([best, narrowest(random_fits(band, planes // 2, rng))]), h)
    fits = with_levels_on_their_majority(design, best)[None]
    _centre_bands(design.data, fits, h)
    return np.array(fits[0])


def _refined(data: Floats, fits: Floats, h: int) -> Floats:
    """Take minimax steps from each fit while they narrow its band, and return the best."""
    widths = _centre_bands(data, fits, h)
    moving = np.arange(len(fits))
    for _ in range(20):
        refitted = np.array([_minimax_step(data, fit, h) for fit in fits[moving]])
        reached = _centre_bands(data, refitted, h)
        better = reached < widths[moving] * (1 - _TIED)
        moving = moving[better]
        fits[moving], widths[moving] = refitted[better], reached[better]
        if not len(moving) or widths.min() <= SCALE_FLOOR:
            break
    return np.array(fits[np.argmin(widths)])


def _nearest_rows(residuals: Floats, h: int) -> Ints:
    """Return `h` rows. A minimax fit leaves p + 1 on the edge: their order, not rounding, says which stay."""
    sizes = np.abs(residuals)
    edge = np.partition(sizes, h - 1)[h - 1]
    inside = sizes < edge * (1 - _TIED)
    return np.append(np.flatnonzero(inside), np.flatnonzero(~inside & (sizes <= edge * (1 + _TIED))))[:h]


def _centre_bands(data: Floats, fits: Floats, h: int) -> Floats:
    """Centre each intercept in the shortest interval that holds `h` residuals; return half its width."""
    n = data.shape[1]
    widths = np.empty(len(fits))
    at_once = max(_CELLS_AT_ONCE // n, 1)
    for start in range(0, len(fits), at_once):
        batch = slice(start, start + at_once)
        ordered = data[-1] - fits[batch] @ data[:-1]
        ordered.sort(axis=1)
        spans = ordered[:, h - 1 :] - ordered[:, : n - h + 1]
        shortest = np.arange(len(spans)), np.argmin(spans, axis=1)
        widths[batch] = spans[shortest] / 2
        fits[batch, 0] += ordered[shortest] + widths[batch]
    return widths


def _minimax_step(data: Floats, fit: Floats, h: int) -> Floats:
    """Return the minimax fit to the `h` rows nearest `fit`, which cannot widen the band (Stromberg, 1993)."""
    residuals = residuals_of(data, fit)
    nearest = _nearest_rows(residuals, h)
    band = data.take(nearest, axis=1)
    band[-1] = residuals[nearest]
    return fit + minimax_fit(band)


@kernel
def minimax_fit(data: Floats) -> Floats:
    """Return the fit with the least largest residual, by the simplex method on the dual problem.

    The basis holds p + 1 signed rows. It starts as faint rows that tie each coefficient to zero, so that no
    independent real rows need be found first; they leave as the worst-fitted real rows come in.
    """
    p, n = len(data) - 1, data.shape[1]
    inverse, targets = np.zeros((p + 1, p + 1)), np.zeros(p + 1)
    for j in range(1, p):
        inverse[j, j] = 1.0 / _ANCHOR
        inverse[0, j] = inverse[p, j] = -0.5 / _ANCHOR
    inverse[0, 0], inverse[p, 0] = 0.5 / _ANCHOR, -0.5 / _ANCHOR
    inverse[0, p] = inverse[p, p] = 0.5
    solution, entering, residuals = np.zeros(p + 1), np.empty(p + 1), np.empty(n)
    fit = solution[:p]
    for _ in range(50 * p):
        fill_residuals(data, fit, residuals)
        worst = 0
        for i in range(n):
            if abs(residuals[i]) > abs(residuals[worst]):
                worst = i
        if abs(residuals[worst]) <= solution[p] * (1.0 + 1e-9):
            break
        sign = 1.0 if residuals[worst] > 0 else -1.0
        leaving, least = -1, np.inf
        for k in range(p + 1):
            entering[k] = inverse[k, p]
            for j in range(p):
                entering[k] += inverse[k, j] * sign * data[j, worst]
            if entering[k] > 1e-7:
                ratio = (inverse[k, p] + 1e-13) / entering[k]  # among ties, the largest pivot
                if ratio < least:
                    leaving, least = k, ratio
        if leaving < 0:
            break
        targets[leaving] = sign * data[p, worst]
        for j in range(p + 1):
            pivot_row = inverse[leaving, j] / entering[leaving]
            solution[j] = 0.0
            for k in range(p + 1):
                inverse[k, j] = pivot_row if k == leaving else inverse[k, j] - entering[k] * pivot_row
                solution[j] += targets[k] * inverse[k, j]
    return fit
