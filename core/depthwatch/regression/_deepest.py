"""Regression depth and the deepest fit (Rousseeuw and Hubert, 1999).

All functions take standardised data, with a row per variable: ones, the predictors, the response.
"""

import numpy as np

from depthwatch._compile import kernel
from depthwatch._inputs import Floats, Ints
from depthwatch.regression._steps import residuals_of

EXACT_LINE_ROWS = 1000  # the search over all pairs of rows is at worst cubic
_EXACT_PLANE_ROWS = 150
_ON_THE_FIT = 1e-9  # of the response's spread, so that coefficients copied with ten digits keep their depth
_DIRECTIONS = 1000
_CELLS = 5_000_000


@kernel
def _depth_along(positions: Floats, residuals: Floats, tolerance: float) -> int:
    """Return the fewest rows in the way of a tilt about any cut in the sorted `positions`."""
    above = below = 0
    for residual in residuals:
        above += residual >= -tolerance
        below += residual <= tolerance
    one_way, other_way = above, below
    depth = min(above, below)
    for i in range(len(positions) - 1):
        passed = (residuals[i] > tolerance) * 1 - (residuals[i] < -tolerance) * 1
        one_way -= passed
        other_way += passed
        if positions[i] < positions[i + 1]:
            depth = min(depth, one_way, other_way)
    return depth


@kernel
def _depths_about(x: Floats, y: Floats, pivot: int, slopes: Floats, tolerance: float) -> Ints:
    """Return the depth of each line through row `pivot`, or 0 if an earlier row lies on it as well."""
    depths, residuals = np.zeros(len(slopes), np.int64), np.empty(len(x))
    for k in range(len(slopes)):
        seen_before = False
        for i in range(len(x)):
            residuals[i] = y[i] - y[pivot] - slopes[k] * (x[i] - x[pivot])
            seen_before |= i < pivot and abs(residuals[i]) <= tolerance
        if not seen_before:
            depths[k] = _depth_along(x, residuals, tolerance)
    return depths


def depth_of(
    standard: Floats, residuals: Floats, rounding: Floats, rng: np.random.Generator
) -> tuple[int, bool]:
    """Return the depth of the fit with these residuals, and whether it is exact or an upper bound."""
    x = standard[1:-1]
    m, n = x.shape
    signs = np.where(np.abs(residuals) <= _ON_THE_FIT + rounding, 0.0, np.sign(residuals))

    def along(direction: Floats) -> int:
        positions = (direction[:, None] * x).sum(axis=0)  # unlike a matrix product, keeps equal rows tied
        order = np.argsort(positions)
        return _depth_along(positions[order], signs[order], 0.0)

    if m == 1:
        return along(np.ones(1)), True
    if m == 2 and n <= _EXACT_PLANE_ROWS:
        # The order of the rows changes only at directions square to a pair of them.
        first, second = np.triu_indices(n, 1)
        gaps = x[:, first] - x[:, second]
        angles = np.unique(np.arctan2(gaps[0], -gaps[1]) % np.pi)
        widths = np.diff(angles, append=angles[0] + np.pi)
        between = (angles + widths / 2)[widths > 1e-12]
        return min(along(np.array([np.cos(angle), np.sin(angle)])) for angle in between), True

    count = min(_DIRECTIONS, max(_CELLS // n, 10))
    pulled_in = np.clip(x, -5.0, 5.0)
    whitening = np.linalg.pinv(np.linalg.cholesky(np.cov(pulled_in) + 1e-10 * np.eye(m)))
    leaning = whitening @ (pulled_in @ (signs - signs.mean()))
    directions = [*np.eye(m), leaning @ whitening, *(rng.standard_normal((count // 2, m)) @ whitening)]
    depth, best = min(((along(direction), direction) for direction in directions), key=lambda pair: pair[0])
    for nudge in rng.standard_normal((count // 2, m)) @ whitening:
        nearby = best + 0.2 * nudge * np.linalg.norm(best) / np.linalg.norm(nudge)
        if (reached := along(nearby)) <= depth:
            depth, best = reached, nearby / np.linalg.norm(nearby)
    return depth, False


def deepest_line(standard: Floats, start: Floats, rounding: float) -> tuple[Floats, int]:
    """Return the mean of the deepest lines through two rows, and their depth. A deep `start` saves time."""
    order = np.argsort(standard[1], kind="stable")
    x, y = standard[1, order], standard[2, order]
    tolerance = _ON_THE_FIT + rounding
    most = _depth_along(x, residuals_of(standard, start)[order], tolerance)
    lines: list[tuple[float, float]] = []
    for pivot in range(len(x)):
        apart = x != x[pivot]
        slopes = np.sort((y[apart] - y[pivot]) / (x[apart] - x[pivot]))
        # Tilting about the pivot passes the rows with a lesser slope, or those with a greater one.
        needed = min(max(most - (len(x) - len(slopes)), 1), (len(slopes) + 1) // 2)
        slopes = np.unique(slopes[needed - 1 : len(slopes) - needed + 1])
        slopes = slopes[np.append(True, np.diff(slopes) > 1e-12 * (1 + np.abs(slopes[1:])))]
        depths = _depths_about(x, y, pivot, slopes, tolerance)
        if depths.max() > most:
            most, lines = int(depths.max()), []
        lines += [(y[pivot] - slope * x[pivot], slope) for slope in slopes[depths == most]]
    return np.array(np.mean(lines, axis=0)), most


def median_sweep(standard: Floats) -> Floats:
    """Approximate the deepest fit (after Van Aelst, Rousseeuw, Hubert and Struyf, 2002).

    The predictors are swept out of each other, and then out of the response, with medians of ratios in the
    place of least-squares slopes. The result is tilted until it passes through p rows.
    """
    p = len(standard) - 1
    swept, recipe = standard[:-1].copy(), np.eye(p)
    for j in range(1, p):
        for k in range(1, j):
            slope = _median_slope(swept[k], swept[j] - np.median(swept[j]))
            swept[j] -= slope * swept[k]
            recipe[j] -= slope * recipe[k]
        recipe[j, 0] -= (middle := np.median(swept[j]))
        swept[j] -= middle
    residuals, fit = standard[-1].copy(), np.zeros(p)
    for _ in range(100):
        moved = 0.0
        for column, parts in zip(swept, recipe, strict=True):
            slope = _median_slope(column, residuals)
            residuals -= slope * column
            fit += slope * parts
            moved = max(moved, abs(slope))
        # Sampling error is of the order of 1 / sqrt(n) residuals, so finer steps would change nothing.
        if moved <= max(0.01 * float(np.median(np.abs(residuals))) / np.sqrt(len(residuals)), 1e-14):
            break
    return _through_nearest_rows(standard, fit)


def _median_slope(centred: Floats, values: Floats) -> float:
    away = np.abs(centred) > 1e-12
    return float(np.median(values[away] / centred[away], overwrite_input=True)) if away.any() else 0.0


def _through_nearest_rows(standard: Floats, fit: Floats) -> Floats:
    """Tilt the fit until it touches p rows. No residual changes sign, so the depth can only grow."""
    free = np.eye(len(fit))
    while len(free):
        residuals, effects = residuals_of(standard, fit), free[0] @ standard[:-1]
        movable = np.flatnonzero(np.abs(effects) > 1e-9 * min(np.abs(effects).max(), 1e3))
        row = movable[np.argmin(np.abs(residuals[movable] / effects[movable]))]
        fit = fit + free[0] * residuals[row] / effects[row]
        free = np.linalg.svd((free @ standard[:-1, row])[None])[2][1:] @ free
    return fit
