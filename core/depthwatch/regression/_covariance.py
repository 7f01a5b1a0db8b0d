"""Covariances of the coefficients, in the basis of `design.data`. `u` are residuals over their scale."""

import numpy as np

from depthwatch._inputs import Floats
from depthwatch.regression._descent import S_TUNING
from depthwatch.regression._design import Design
from depthwatch.regression._reweighting import bisquare_loss, bisquare_weights, psi_and_slope
from depthwatch.regression._steps import cross_products

_FEW_ROWS_LEVERAGE = 0.1


def classical(design: Design, scale: float) -> Floats:
    """Return scale^2 (Z'Z)^-1."""
    return scale**2 * _inverse(cross_products(design.data, design.data[0]))


def huber_corrected(design: Design, u: Floats, scale: float, tuning: float, *, bisquare: bool) -> Floats:
    """Return an M-estimate's covariance with Huber's correction for small samples."""
    psi, slope = psi_and_slope(u, tuning, bisquare=bisquare)
    n, p, mean_slope = design.n, design.p, slope.mean()
    correction = 1.0 + p * slope.var(ddof=1) / (n * mean_slope**2)
    return classical(design, scale * np.sqrt(psi @ psi / (n - p)) * correction / mean_slope)


def mallows_sandwich(design: Design, u: Floats, scale: float, tuning: float, row_weights: Floats) -> Floats:
    """Return the sandwich covariance of the Mallows estimate."""
    psi, slope = psi_and_slope(u, tuning, bisquare=False)
    bread = scale * _inverse(cross_products(design.data, row_weights * slope))
    squares = _with_floor_in_small_levels(design, psi**2, row_weights)
    return bread @ cross_products(design.data, row_weights**2 * squares) @ bread


def mm_sandwich(design: Design, u: Floats, s_fit_u: Floats, scale: float, tuning: float) -> Floats:
    """Return the sandwich of Croux, Dhaene and Hoorelbeke (2003), which allows for the estimated scale."""
    z = design.data[:-1]
    psi, slope = psi_and_slope(u, tuning, bisquare=True)
    bread = scale * _inverse(cross_products(design.data, slope))
    loss_slope = 6.0 / S_TUNING**2 * (psi_and_slope(s_fit_u, S_TUNING, bisquare=True)[0] @ s_fit_u)
    through_scale = z @ (slope * u) / loss_slope
    loss = bisquare_loss(s_fit_u, S_TUNING)
    mixed = np.outer(through_scale, z @ (psi * loss))
    of_scale = np.outer(through_scale, through_scale)
    squares = _with_floor_in_small_levels(design, psi**2, bisquare_weights(u, tuning))
    meat = cross_products(design.data, squares) - mixed - mixed.T + (loss @ loss - design.n / 4) * of_scale
    if np.linalg.eigvalsh(meat)[0] < 0:  # possible in tiny samples; this term completes a sum of squares
        meat += design.p / 2 * of_scale
    covariance: Floats = bread @ meat @ bread
    return covariance


def _with_floor_in_small_levels(design: Design, squares: Floats, weights: Floats) -> Floats:
    """Give the rows of a small level at least the usual variance: its coefficient shrinks their residuals."""
    if not design.tied[:-1].any():
        return squares
    values, axes = np.linalg.eigh(cross_products(design.data, weights))
    leverage = np.zeros(design.n)
    for direction in (axes / np.sqrt(np.maximum(values, 1e-300))).T[values > 1e-14 * values[-1]]:
        leverage += (direction @ design.data[:-1]) ** 2
    usual = squares @ weights / weights.sum()
    return np.where(leverage * weights > _FEW_ROWS_LEVERAGE, np.maximum(squares, usual), squares)


def _inverse(matrix: Floats) -> Floats:
    """Return the inverse, or NaN where the rows that carry weight do not determine the fit."""
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return np.full_like(matrix, np.nan)
    return np.linalg.inv(matrix).astype(np.float64, copy=False)
