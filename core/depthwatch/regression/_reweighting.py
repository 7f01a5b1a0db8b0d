"""M-estimates by iteratively reweighted least squares, and their tuning constants."""

from functools import lru_cache

import numpy as np

from depthwatch._compile import summing_kernel
from depthwatch._inputs import Floats
from depthwatch.regression._steps import SCALE_FLOOR, fill_equations, fill_residuals, solve_equations
from depthwatch.scatter._kernels import kth_smallest

NORMAL_MAD = 0.6745

_TOLERANCE = 1e-10  # of the scale, for the root mean square change of the fitted values
_MAX_STEPS = 2000


def huber_weights(standardised: Floats, tuning: float) -> Floats:
    """Return min(1, c / |u|)."""
    weights: Floats = tuning / np.maximum(np.abs(standardised), tuning)
    return weights


def bisquare_weights(standardised: Floats, tuning: float) -> Floats:
    """Return (1 - (u / c)^2)^2 inside the cut-off, else 0."""
    weights: Floats = (1.0 - np.minimum(np.abs(standardised) / tuning, 1.0) ** 2) ** 2
    return weights


def bisquare_loss(standardised: Floats, tuning: float) -> Floats:
    """Return 1 - (1 - (u / c)^2)^3 inside the cut-off, else 1."""
    weights = bisquare_weights(standardised, tuning)
    loss: Floats = 1.0 - weights * np.sqrt(weights)
    return loss


def psi_and_slope(standardised: Floats, tuning: float, *, bisquare: bool) -> tuple[Floats, Floats]:
    """Return the influence function and its derivative."""
    if not bisquare:
        return np.clip(standardised, -tuning, tuning), (np.abs(standardised) <= tuning).astype(np.float64)
    weights = bisquare_weights(standardised, tuning)
    return standardised * weights, 5.0 * weights - 4.0 * np.sqrt(weights)


@lru_cache(maxsize=64)
def tuning_constant(efficiency: float, *, bisquare: bool) -> float:
    """Return the constant that gives this efficiency under normal errors."""
    if efficiency == 0.95:  # the customary roundings, so that results agree with other software's
        return 4.685061 if bisquare else 1.345
    points = (np.arange(40_000) + 0.5) / 4_000
    density = np.exp(-(points**2) / 2)
    density /= density.sum()
    low, high = 0.01, 30.0
    while high - low > 1e-7:
        tuning = (low + high) / 2
        psi, _ = psi_and_slope(points, tuning, bisquare=bisquare)
        reached = (density @ (points * psi)) ** 2 / (density @ psi**2)
        low, high = (tuning, high) if reached < efficiency else (low, tuning)
    return low


def m_estimate(
    data: Floats,
    start: Floats,
    *,
    tuning: float,
    bisquare: bool = False,
    scale: float = 0.0,
    row_weights: Floats | None = None,
    max_steps: int = _MAX_STEPS,
) -> tuple[Floats, float, bool]:
    """Return the fit, its scale and whether it converged. Without `scale`, each step renews it."""
    coef = start.copy()
    prior = data[0] if row_weights is None else row_weights
    scale, converged = _reweight(data, prior, coef, tuning, bisquare, scale, max_steps)
    return coef, scale, converged


@summing_kernel
def _reweight(
    data: Floats,
    prior: Floats,
    coef: Floats,
    tuning: float,
    bisquare: bool,
    fixed_scale: float,
    max_steps: int,
) -> tuple[float, bool]:
    p, n = len(coef), len(prior)
    residuals, weights, pulls = np.empty(n), np.empty(n), np.empty(n)
    equations, step, gradient = np.empty((p + 1, p)), np.empty(p), np.empty(p)
    scale = fixed_scale
    for _ in range(max_steps):
        fill_residuals(data, coef, residuals)
        if fixed_scale == 0.0:
            for i in range(n):
                pulls[i] = abs(residuals[i])
            upper = kth_smallest(pulls, n // 2)
            lower = upper if n % 2 else 0.0
            for i in range(n // 2):  # the selection left the smaller half in front
                lower = max(lower, pulls[i])
            scale = max((lower + upper) / 2 / NORMAL_MAD, SCALE_FLOOR)
        reciprocal = 1.0 / (tuning * scale)
        for i in range(n):
            size = abs(residuals[i]) * reciprocal
            inside = max(1.0 - size * size, 0.0)
            weights[i] = prior[i] * (inside * inside if bisquare else 1.0 / max(size, 1.0))
            pulls[i] = weights[i] * residuals[i]
        fill_equations(data, weights, pulls, equations)
        total_weight = equations[0, 0]
        for j in range(p):
            gradient[j] = equations[p, j]
        solve_equations(equations, step)
        moved = size = 0.0
        for j in range(p):
            coef[j] += step[j]
            moved += step[j] * gradient[j]
            size += abs(coef[j])
        if moved <= total_weight * (_TOLERANCE * scale + 1e-15 * size) ** 2:
            return scale, True
    return scale, False
