"""Least median of squares: the narrowest band that holds h rows (Rousseeuw, 1984)."""

from itertools import combinations
from math import comb

import numpy as np

from depthwatch._compile import kernel
from depthwatch._inputs import Floats
from depthwatch.regression._descent import subset_fits
from depthwatch.regression._design import Design
from depthwatch.regression._levels import with_levels_on_their_majority
from depthwatch.regression._search import default_starts, search
from depthwatch.regression._starts import random_fits, screening_groups
from depthwatch.regression._steps import SCALE_FLOOR, fill_residuals, residuals_of

_PLANES_PER_START = 6
_CELLS_AT_ONCE = 2**16
_SMALL_PROBLEM = 300
_ANCHOR = 1e-7


def least_median(design: Design, *, h: int, starts: int, rng: np.random.Generator) -> Floats:
    """Return the fit whose `h`-th smallest absolute residual is the least found."""
    n, p = design.n, design.p
    rows = np.unique(np.concatenate(screening_groups(design, rng)))
    sample = design.data.take(rows, axis=1)
    planes = _PLANES_PER_START * starts
    if len(rows) == n and comb(n, p) <= 4 * planes:
        fits = subset_fits(np.ascontiguousarray(sample.T), np.array(list(combinations(range(n), p))))
    else:
        fits = random_fits(sample, planes, rng)
    # With many rows or predictors no plane through p rows comes near the LTS fit.
    informed = np.empty((0, p))
    if n * p > _SMALL_PROBLEM:
        trimmed = search(design, h=h, starts=min(starts, default_starts(p)) // 5 + 1, rng=rng)
        informed, fits = trimmed.coef[None], np.vstack([trimmed.finalists, fits])
    widths = _centre_bands(sample, fits, max(h * len(rows) // n, p + 1))
    best = fits[np.argsort(widths, kind="stable")[: max(starts // 25, 1) if len(rows) == n else 2]]
    fits = np.vstack([informed, best])
    widths = _centre_bands(design.data, fits, h)
    for _ in range(20):
        refitted = np.array([_minimax_step(design.data, fit, h) for fit in fits])
        reached = _centre_bands(design.data, refitted, h)
        better = reached < widths * (1 - 1e-9)
        fits[better], widths[better] = refitted[better], reached[better]
        better[np.argmin(widths)] = True
        if not (reached[better] == widths[better]).any() or widths.min() <= SCALE_FLOOR:
            break
        fits, widths = fits[better], widths[better]
    best = with_levels_on_their_majority(design, fits[np.argmin(widths)])[None]
    _centre_bands(design.data, best, h)
    return np.array(best[0])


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
    nearest = np.argpartition(np.abs(residuals), h - 1)[:h]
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
