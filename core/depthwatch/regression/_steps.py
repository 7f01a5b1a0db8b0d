"""The kernels of one weighted least-squares step.

`data` has a row for each coefficient, ones first, and the response last: every inner loop then runs along
contiguous memory. Blocks of observations stay in the cache while all columns pass over them.
"""

import numpy as np

from depthwatch._compile import kernel, summing_kernel
from depthwatch._inputs import Floats

# A scale below this share of the response's spread is rounding: the fit is exact.
SCALE_FLOOR = 1e-12

_BLOCK = 512
_PIVOT_TOLERANCE = 1e-13


@summing_kernel
def fill_residuals(data: Floats, coef: Floats, residuals: Floats) -> None:
    """Write the response minus the fit into `residuals`."""
    p, n = len(coef), len(residuals)
    for start in range(0, n, _BLOCK):
        block = residuals[start : start + _BLOCK]
        response = data[p, start : start + _BLOCK]
        intercept = coef[0]
        for i in range(len(block)):
            block[i] = response[i] - intercept
        for j in range(1, p):
            column = data[j, start : start + _BLOCK]
            slope = coef[j]
            for i in range(len(block)):
                block[i] -= slope * column[i]


@summing_kernel
def fill_equations(data: Floats, weights: Floats, pulls: Floats, equations: Floats) -> None:
    """Write sum(weight z z') into the lower triangle of `equations`, and sum(pull z) into its last row."""
    p, n = len(data) - 1, len(weights)
    for j in range(p + 1):
        for k in range(p):
            equations[j, k] = 0.0
    for start in range(0, n, _BLOCK):
        weight, pull = weights[start : start + _BLOCK], pulls[start : start + _BLOCK]
        for j in range(p):
            column = data[j, start : start + _BLOCK]
            # Four sums at once share their loads. Past the diagonal the last column is repeated.
            for k in range(0, j + 1, 4):
                k1, k2, k3 = min(k + 1, j), min(k + 2, j), min(k + 3, j)
                a, b = data[k, start : start + _BLOCK], data[k1, start : start + _BLOCK]
                c, d = data[k2, start : start + _BLOCK], data[k3, start : start + _BLOCK]
                with_a = with_b = with_c = with_d = 0.0
                for i in range(len(weight)):
                    weighted = weight[i] * column[i]
                    with_a += weighted * a[i]
                    with_b += weighted * b[i]
                    with_c += weighted * c[i]
                    with_d += weighted * d[i]
                equations[j, k] += with_a
                equations[j, k1] += with_b * (k1 > k)
                equations[j, k2] += with_c * (k2 > k1)
                equations[j, k3] += with_d * (k3 > k2)
            total = 0.0
            for i in range(len(pull)):
                total += pull[i] * column[i]
            equations[p, j] += total


@kernel
def solve_equations(equations: Floats, step: Floats) -> bool:
    """Solve in place by Cholesky and say whether the rank was full. A dependent coefficient gets step 0."""
    p = len(step)
    full_rank = True
    for j in range(p):
        pivot = equations[j, j]
        for k in range(j):
            pivot -= equations[j, k] * equations[j, k]
        usable = pivot > _PIVOT_TOLERANCE * abs(equations[j, j])
        full_rank &= usable
        reciprocal = 1.0 / np.sqrt(pivot) if usable else 0.0
        equations[j, j] = reciprocal
        for i in range(j + 1, p + 1):
            total = equations[i, j]
            for k in range(j):
                total -= equations[i, k] * equations[j, k]
            equations[i, j] = total * reciprocal
    for j in range(p - 1, -1, -1):
        total = equations[p, j]
        for i in range(j + 1, p):
            total -= equations[i, j] * step[i]
        step[j] = total * equations[j, j]
    return full_rank


def residuals_of(data: Floats, coef: Floats) -> Floats:
    """Return the residuals of a fit."""
    residuals = np.empty(data.shape[1])
    fill_residuals(data, coef, residuals)
    return residuals


def cross_products(data: Floats, weights: Floats) -> Floats:
    """Return sum(weight z z') without a weighted copy of the data."""
    p = len(data) - 1
    equations = np.empty((p + 1, p))
    fill_equations(data, weights, weights, equations)
    products: Floats = equations[:p] + equations[:p].T
    products.flat[:: p + 1] /= 2
    return products


def weighted_fit(data: Floats, weights: Floats, start: Floats | None = None, passes: int = 2) -> Floats:
    """Return the weighted least-squares fit; coefficients that the weights leave open stay as in `start`.

    Each pass solves for the correction that the residuals call for, so a second one removes the rounding.
    """
    p = len(data) - 1
    coef = np.zeros(p) if start is None else start.copy()
    equations, step = np.empty((p + 1, p)), np.empty(p)
    for _ in range(passes):
        fill_equations(data, weights, weights * residuals_of(data, coef), equations)
        solve_equations(equations, step)
        coef += step
    return coef
