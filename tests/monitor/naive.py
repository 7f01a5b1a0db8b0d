"""The monitor's kernels as their definitions, in plain numpy."""

from itertools import combinations

import numpy as np
from scipy.stats import chi2, norm


def outlyingness(points, sample):
    """Both are projections, [row][direction]."""
    median = np.median(sample, axis=0)
    mad = np.median(np.abs(sample - median), axis=0)
    distance = np.abs(points - median)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(distance == 0, 0, distance / mad).max(axis=1)


def projection_depth(points, sample):
    return 1 / (1 + outlyingness(points, sample))


def halfspace_count(points, sample):
    below = np.sum(sample[None] <= points[:, None], axis=1)
    above = np.sum(sample[None] >= points[:, None], axis=1)
    return np.minimum(below, above).min(axis=1)


def oja_volume(points, sample):
    corners = sample[np.array(list(combinations(range(len(sample)), sample.shape[1])))]
    return np.array([np.abs(np.linalg.det(corners - point)).sum() for point in points])


def d1_bounds(x, y, threshold, doubt=1e-6):
    """The least and the greatest D1, as points within `doubt` of the threshold count or not."""
    z = np.vstack([x, y])
    gaps = np.abs(projection_depth(z, x) - projection_depth(z, y))
    return np.sum(gaps > threshold + doubt), np.sum(gaps > threshold - doubt)


def d2(depths_of_x, depths_of_y):
    z = np.concatenate([depths_of_x, depths_of_y])
    return np.sum(z[None] <= depths_of_y[:, None])


def weighted_moments(rows, projections):
    """The Stahel-Donoho estimates, before the factor that unbiases the scatter."""
    distances = outlyingness(projections, projections) * norm.ppf(0.75)
    weights = np.minimum(1, chi2.ppf(0.95, rows.shape[1]) / np.maximum(distances, 1e-9) ** 2)
    location = np.average(rows, axis=0, weights=weights)
    return location, np.atleast_2d(np.cov(rows, rowvar=False, aweights=weights, ddof=0))


def cusum(scores, allowance, cap, paces):
    sums, peaks = np.zeros(scores.shape[1]), []
    for score, pace in zip(scores, paces, strict=True):
        sums = np.clip(sums + score - pace * allowance, 0, cap)
        peaks.append(sums.max())
    return np.array(peaks)


def ewma_length(scores, weight, slack, paces):
    average, lengths = np.zeros(scores.shape[1]), []
    for score, pace in zip(scores, paces, strict=True):
        average = (1 - pace * weight) * average + pace * weight * score
        lengths.append(np.sum(np.maximum(np.abs(average) - slack, 0) ** 2))
    return np.array(lengths)


def innovations(rows, coefficients, intercept, sd, lags):
    """`coefficients` are [column][lag][column], from lag 0; the first `lags` rows only serve as the past."""
    n = len(rows)
    fitted = sum(rows[lags - lag : n - lag] @ coefficients[:, lag].T for lag in range(lags + 1))
    return (rows[lags:] - intercept - fitted) / sd


def echo_errors(residuals, lasting, joining):
    lean, errors = 0.0, []
    for residual in residuals:
        errors.append(residual - lean)
        lean = lasting * lean + joining * errors[-1]
    return np.array(errors)


def garch_variances(squares, reaction, memory):
    variances = [1.0]
    for square in squares[:-1]:
        variances.append(
            1 - reaction - memory + reaction * min(square, 12 * variances[-1]) + memory * variances[-1]
        )
    return np.array(variances)
