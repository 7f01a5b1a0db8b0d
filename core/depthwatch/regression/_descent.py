"""The kernels of the search for S and LTS fits: random starts, and steps that lower a robust scale.

One descent serves both. `h` = 0 asks for the S-scale; otherwise the scale is the root mean square of the `h`
smallest residuals.
"""

import numpy as np

from depthwatch._compile import kernel, summing_kernel
from depthwatch._inputs import Floats, Ints
from depthwatch.regression._steps import SCALE_FLOOR, fill_equations, fill_residuals, solve_equations
from depthwatch.scatter._kernels import kth_smallest

S_TUNING = 1.54764  # the bisquare constant that gives 50% breakdown and a scale consistent at the normal

_MODULUS = 2**31 - 1


@kernel
def elemental_fits(rows: Floats, count: int, seed: int) -> Floats:
    """Return `count` planes, each through p random rows. Here `rows` has one observation in each row.

    A subset is built row by row, passing over rows that add no rank, so that dummies never make it singular
    (Koller and Stahel, 2017).
    """
    n, p = len(rows), rows.shape[1] - 1
    fits, basis, order = np.zeros((count, p)), np.empty((p, p)), np.arange(n)
    state = seed % (_MODULUS - 1) + 1
    for fit in fits:
        rank = 0
        for position in range(n):
            state = state * 48271 % _MODULUS
            drawn = position + state % (n - position)
            order[position], order[drawn] = order[drawn], order[position]
            rank += _pass_through(rows[order[position]], basis, rank, fit)
            if rank == p:
                break
    return fits


@kernel
def subset_fits(rows: Floats, subsets: Ints) -> Floats:
    """Return the plane through the rows of each subset."""
    p = rows.shape[1] - 1
    fits, basis = np.zeros((len(subsets), p)), np.empty((p, p))
    for k in range(len(subsets)):
        rank = 0
        for row in subsets[k]:
            rank += _pass_through(rows[row], basis, rank, fits[k])
    return fits


@summing_kernel
def _pass_through(row: Floats, basis: Floats, rank: int, fit: Floats) -> int:
    """Tilt `fit` through `row`, keeping it on the rows in `basis`; return 1, or 0 if that cannot be done."""
    p = len(fit)
    rest = basis[rank]
    length, residual = 0.0, row[p]
    for j in range(p):
        rest[j] = row[j]
        length += row[j] * row[j]
        residual -= row[j] * fit[j]
    for k in range(rank):
        along = 0.0
        for j in range(p):
            along += basis[k, j] * rest[j]
        for j in range(p):
            rest[j] -= along * basis[k, j]
    left = 0.0
    for j in range(p):
        left += rest[j] * rest[j]
    if left <= 1e-18 * length:
        return 0
    reciprocal = 1.0 / np.sqrt(left)
    for j in range(p):
        rest[j] *= reciprocal
        fit[j] += rest[j] * residual * reciprocal
    return 1


@summing_kernel
def s_scale(residuals: Floats, p: int, guess: float, tolerance: float) -> float:
    """Solve sum(rho(r / s)) = (n - p) / 2 by Newton steps on log s, kept inside a bracket."""
    target = (len(residuals) - p) / 2
    off_plane = total = 0.0
    for i in range(len(residuals)):
        off_plane += abs(residuals[i]) > SCALE_FLOOR
        total += abs(residuals[i])
    if off_plane <= target:
        return SCALE_FLOOR
    low, high = SCALE_FLOOR, 3.0 * total / target
    scale = guess if low < guess < high else total / len(residuals)
    for _ in range(200):
        reciprocal = 1.0 / (S_TUNING * scale)
        loss = slope = 0.0
        for i in range(len(residuals)):
            size = residuals[i] * reciprocal
            inside = max(1.0 - size * size, 0.0)
            loss += 1.0 - inside * inside * inside
            slope += (1.0 - inside) * inside * inside
        low, high = (scale, high) if loss > target else (low, scale)
        change = (loss - target) / (6.0 * slope + 1e-300)
        scale *= np.exp(min(max(change, -2.0), 2.0))
        if abs(change) < tolerance or high - low < 1e-14 * high:
            break
        if not low < scale < high:
            scale = np.sqrt(low * high)
    return max(min(scale, high), low)


@summing_kernel
def _weigh(residuals: Floats, p: int, h: int, guess: float, tolerance: float, weights: Floats) -> float:
    """Return the scale of `residuals`, and write the weights with which a refit cannot raise it."""
    n = len(residuals)
    if h == 0:
        scale = s_scale(residuals, p, guess, tolerance)
        reciprocal = 1.0 / (S_TUNING * scale)
        for i in range(n):
            size = residuals[i] * reciprocal
            inside = max(1.0 - size * size, 0.0)
            weights[i] = inside * inside
        return scale
    for i in range(n):
        weights[i] = abs(residuals[i])
    cut = kth_smallest(weights, h - 1)
    total = kept = 0.0
    for i in range(n):
        size = abs(residuals[i])
        weights[i] = size <= cut
        kept += weights[i]
        total += size * size if size <= cut else 0.0
    surplus = kept - h  # rows tied with the h-th
    total -= surplus * cut * cut
    while surplus > 0:
        n -= 1
        if abs(residuals[n]) == cut:
            weights[n] = 0.0
            surplus -= 1
    return max(np.sqrt(max(total, 0.0) / h), SCALE_FLOOR)


@summing_kernel
def descend(data: Floats, fits: Floats, h: int, max_steps: int, bold: bool, tolerance: float) -> Floats:
    """Improve each fit in place until a step moves it by under `tolerance` scales; return the scales.

    A plain step refits with the current weights and never raises the scale, but it covers only a small part
    of the way. A bold one is a Newton step for S and a stretched step for LTS; it is taken back if it fails.
    """
    p, n = fits.shape[1], data.shape[1]
    residuals, weights, pulls, slopes = np.empty(n), np.empty(n), np.empty(n), np.empty(n)
    equations, step, gradient, trial = np.empty((p + 1, p)), np.empty(p), np.empty(p), np.empty(p)
    scales = np.empty(len(fits))
    scale_tolerance = np.sqrt(tolerance)  # Newton's next change would be the square of its last
    for k in range(len(fits)):
        fit = fits[k]
        scale, boldness, settled = np.inf, 0.0, False
        for j in range(p):
            trial[j] = fit[j]
        for taken in range(max_steps + 1):
            fill_residuals(data, trial, residuals)
            reached = _weigh(residuals, p, h, scale, scale_tolerance, weights)
            if boldness > 0.0 and not reached <= scale * (1.0 + 1e-14):
                boldness, settled = -1.0, False
                for j in range(p):
                    trial[j] = fit[j] + (step[j] if h > 0 else 0.0)
                continue
            stalled = boldness == 0.0 and taken > 1 and reached >= scale
            scale = reached
            for j in range(p):
                fit[j] = trial[j]
            if settled or stalled or taken == max_steps:
                break
            ready = bold and taken > 0 and scale > SCALE_FLOOR
            boldness = min(max(2.0 * boldness + 1.0, 0.0), 7.0) if ready else 0.0
            for _ in range(2):
                newton = h == 0 and boldness > 0.0
                for i in range(n):
                    pulls[i] = weights[i] * residuals[i]
                if newton:
                    for i in range(n):
                        slopes[i] = 5.0 * weights[i] - 4.0 * np.sqrt(weights[i])
                fill_equations(data, slopes if newton else weights, pulls, equations)
                for j in range(p):
                    gradient[j] = equations[p, j]
                if solve_equations(equations, step):
                    break
                # Trimming may have emptied a dummy's level: faint weights draw it back to its nearest rows.
                boldness = 0.0
                for i in range(n):
                    size = residuals[i] / scale
                    weights[i] += 1e-6 / (1.0 + size * size)
            moved = 0.0
            for j in range(p):
                trial[j] = fit[j] + step[j] * (1.0 + boldness if h > 0 else 1.0)
                moved += step[j] * gradient[j]
            if moved <= n * (tolerance * scale) ** 2:
                settled, boldness = True, 0.0
        scales[k] = scale
    return scales
