"""The definitions, written slowly and plainly."""

from itertools import combinations

import numpy as np
from scipy.optimize import brentq, linprog


def with_intercept(x):
    return np.column_stack([np.ones(len(x)), x])


def weighted_fit(z, y, weights):
    root = np.sqrt(weights)
    return np.linalg.lstsq(z * root[:, None], y * root, rcond=None)[0]


def bisquare_weights(u, c):
    return np.where(np.abs(u) < c, (1 - (u / c) ** 2) ** 2, 0.0)


def s_scale(residuals, p):
    def excess(scale):
        loss = 1 - (1 - np.minimum((residuals / scale / 1.54764) ** 2, 1)) ** 3
        return loss.sum() - (len(residuals) - p) / 2

    return brentq(excess, 1e-9, 1e15, xtol=1e-15, maxiter=500)


def descent_step(z, y, coef, h):
    """Return the fit after one reweighting (h = 0) or concentration step, and its scale."""
    residuals = y - z @ coef
    if h == 0:
        coef = weighted_fit(z, y, bisquare_weights(residuals / s_scale(residuals, len(coef)), 1.54764))
        return coef, s_scale(y - z @ coef, len(coef))
    nearest = np.argsort(np.abs(residuals), kind="stable")[:h]
    coef = np.linalg.lstsq(z[nearest], y[nearest], rcond=None)[0]
    return coef, np.sqrt(np.sort((y - z @ coef) ** 2)[:h].mean())


def m_estimate(z, y, c, bisquare):
    coef = weighted_fit(z, y, np.ones(len(y)))
    for _ in range(300):
        residuals = y - z @ coef
        u = residuals / (np.median(np.abs(residuals)) / 0.6745)
        coef = weighted_fit(z, y, bisquare_weights(u, c) if bisquare else c / np.maximum(np.abs(u), c))
    return coef


def least_trimmed_squares(z, y, h):
    subsets = map(list, combinations(range(len(y)), h))
    return min(np.linalg.lstsq(z[rows], y[rows], rcond=None)[1][0] for rows in subsets)


def least_largest_residual(z, y):
    ones = np.ones((len(y), 1))
    cost = np.append(np.zeros(z.shape[1]), 1.0)
    return linprog(cost, np.block([[z, -ones], [-z, -ones]]), np.append(y, -y), bounds=(None, None)).fun


def line_depth(x, residuals):
    above, below = residuals >= -1e-9, residuals <= 1e-9
    sides = [x <= cut for cut in x]
    return min(
        min((above & s).sum() + (below & ~s).sum(), (below & s).sum() + (above & ~s).sum()) for s in sides
    )


def deepest_line(x, y):
    lines = {}
    for i, j in combinations(range(len(x)), 2):
        if x[i] != x[j]:
            slope = (y[j] - y[i]) / (x[j] - x[i])
            residuals = y - y[i] - slope * (x - x[i])
            lines[tuple(np.abs(residuals) < 1e-9)] = line_depth(x, residuals), y[i] - slope * x[i], slope
    found = np.array(list(lines.values()))
    return found[:, 0].max(), found[found[:, 0] == found[:, 0].max(), 1:].mean(axis=0)


def plane_depth(x, residuals):
    """Return the fewest rows to remove before a plane in the predictors separates the residuals' signs."""
    signed = with_intercept(x) * np.sign(residuals)[:, None]
    n = len(x)
    for removed in range(n):
        for kept in map(list, combinations(range(n), n - removed)):
            if linprog(
                np.zeros(signed.shape[1]), -signed[kept], -np.ones(len(kept)), bounds=(None, None)
            ).success:
                return removed
    return n
