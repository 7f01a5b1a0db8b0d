"""The definitions, written for clarity. Data have one observation per row."""

from itertools import combinations

import numpy as np


def log_determinant(rows):
    return np.linalg.slogdet(np.atleast_2d(np.cov(rows.T)))[1]


def squared_distances(x, mean, covariance):
    return np.array([(row - mean) @ np.linalg.solve(covariance, row - mean) for row in x])


def concentration_step(x, mean, covariance, h):
    nearest = x[np.argsort(squared_distances(x, mean, covariance))[:h]]
    return nearest.mean(axis=0), np.cov(nearest.T)


def least_log_determinant(x, h):
    return min(log_determinant(x[list(rows)]) for rows in combinations(range(len(x)), h))


def best_after_one_swap(x, rows):
    outside = [row for row in range(len(x)) if row not in rows]
    return min(log_determinant(x[[*(set(rows) - {old}), new]]) for old in rows for new in outside)


def qn_gap(values):
    half = len(values) // 2 + 1
    return sorted(abs(a - b) for a, b in combinations(values, 2))[half * (half - 1) // 2 - 1]
