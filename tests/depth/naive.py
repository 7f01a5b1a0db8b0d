"""The definitions, written for clarity. `x` has one observation per row, and `point` is one row."""

from itertools import combinations
from math import factorial

import numpy as np
from scipy.optimize import linprog


def projection(point, x, directions):
    scores = x @ directions.T
    medians = np.median(scores, axis=0)
    mads = np.median(np.abs(scores - medians), axis=0)
    return 1 / (1 + np.max(np.abs(directions @ point - medians) / mads))


def halfspace_over(point, x, directions):
    scores = (x - point) @ directions.T
    return min((scores >= 0).sum(axis=0).min(), (scores <= 0).sum(axis=0).min()) / len(x)


def halfspace(point, x):
    """For small whole numbers in two or three columns: try a direction in every cell of the arrangement."""
    offsets = np.array(x - point, dtype=np.int64)
    if x.shape[1] == 2:
        offsets = np.column_stack([offsets, np.zeros(len(x), dtype=np.int64)])
    lines = np.unique(np.vstack([offsets, np.eye(3, dtype=np.int64)]), axis=0)
    directions = []
    for a in lines:
        corners = np.cross(a, lines)
        directions += [
            10**9 * corners + s * 10**4 * np.cross(corners, a) + t * a for s in (1, -1) for t in (1, -1)
        ]
    return halfspace_over(0, offsets, np.vstack([d[d.any(axis=1)] for d in directions]))


def simplicial(point, x):
    from scipy.optimize import nnls

    simplices = list(combinations(np.column_stack([x, np.ones(len(x))]), x.shape[1] + 1))
    return np.mean([nnls(np.transpose(corners), np.append(point, 1.0))[1] < 1e-9 for corners in simplices])


def mean_volume(point, x):
    p = x.shape[1]
    return np.abs(np.linalg.det(list(combinations(x - point, p)))).mean() / factorial(p)


def oja(point, x):
    return 1 / (1 + mean_volume(point, x) / np.sqrt(np.linalg.det(np.atleast_2d(np.cov(x.T)))))


def spatial(point, x):
    units = [(row - point) / np.linalg.norm(row - point) for row in x if (row != point).any()]
    return 1 - np.linalg.norm(np.sum(units, axis=0)) / len(x)


def zonoid(point, x):
    return -linprog(-np.ones(len(x)), A_eq=(x - point).T, b_eq=np.zeros(x.shape[1]), bounds=(0, 1)).fun / len(
        x
    )


def zonoid_over(point, x, directions):
    return min(zonoid(np.array([point @ direction]), x @ direction[:, None]) for direction in directions)


def d2(depth_in_reference, from_sample):
    return sum((depth_in_reference <= own + 1e-12).sum() for own in depth_in_reference[~from_sample])
