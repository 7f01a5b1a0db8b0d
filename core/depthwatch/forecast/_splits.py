"""Kernels that find a leaf's best split. Gram matrices are packed lower triangles."""

import math

import numpy as np
from scipy.special import ndtri

from depthwatch._compile import kernel
from depthwatch._inputs import Floats, Ints
from depthwatch.forecast._leaf import add_nested_scores

MIN_CASES = 10
_CUTS = ndtri(np.arange(1, 8) / 8)


@kernel
def _outer_product(cases: Floats, row: int, product: Floats) -> None:
    position = 0
    for i in range(cases.shape[1]):
        for j in range(i + 1):
            product[position] = cases[row, i] * cases[row, j]
            position += 1


@kernel
def _score_sides(
    below: Floats, total: Floats, ridge: Floats, dof: float, lowest: int, work: Floats, scores: Floats
) -> None:
    for p in range(len(scores)):
        scores[p] = 0.0
    for i in range(len(total)):
        work[i] = below[i]
    add_nested_scores(work, ridge, dof, lowest, scores)
    for i in range(len(total)):
        work[i] = total[i] - below[i]
    add_nested_scores(work, ridge, dof, lowest, scores)


@kernel
def scan_grid(cases: Floats, total: Floats, ridge: Floats, dof: float, lowest: int, found: Floats) -> None:
    """Try seven thresholds on each regressor, for every number of regressors from `lowest` up.

    Column p of `found` gets the unsplit score, the best split's score, its column and its threshold.
    """
    n_cases, width = cases.shape
    n_packed = len(total)
    work = total.copy()
    add_nested_scores(work, ridge, dof, lowest, found[0])
    if n_cases < 2 * MIN_CASES:
        return
    thresholds = np.zeros((width - 1, 7))
    for column in range(1, width - 1):
        mean = total[column * (column + 1) // 2] / n_cases
        squares = 0.0
        for row in range(n_cases):
            squares += (cases[row, column] - mean) ** 2
        for cut in range(7):
            thresholds[column, cut] = mean + math.sqrt(squares / n_cases) * _CUTS[cut]
    bins = np.zeros((8 * (width - 1), n_packed))
    for row in range(n_cases):
        _outer_product(cases, row, work)
        for column in range(1, width - 1):
            chosen = 8 * column
            for cut in range(7):
                chosen += cases[row, column] >= thresholds[column, cut]
            for i in range(n_packed):
                bins[chosen, i] += work[i]
    scores = found[0].copy()
    below = total.copy()
    for column in range(1, width - 1):
        first = max(column, lowest)
        for i in range(n_packed):
            below[i] = 0.0
        for cut in range(7):
            for i in range(n_packed):
                below[i] += bins[8 * column + cut, i]
            if bins[8 * column + cut, 0] == 0 or min(below[0], n_cases - below[0]) < MIN_CASES:
                continue
            _score_sides(below, total, ridge, dof, first, work, scores)
            for p in range(first, width - 1):
                if scores[p] > found[1, p]:
                    found[1, p] = scores[p]
                    found[2, p] = column
                    found[3, p] = thresholds[column, cut]


@kernel
def scan_sorted(
    cases: Floats, order: Ints, counts: Ints, total: Floats, ridge: Floats, dof: float, scores: Floats
) -> None:
    """Score the splits that put the first counts[c] cases of `order` below. `counts` ascends."""
    n_regressors = cases.shape[1] - 2
    below = np.zeros(len(total))
    work = total.copy()
    nested = ridge.copy()
    taken = 0
    for c in range(len(counts)):
        while taken < counts[c]:
            _outer_product(cases, order[taken], work)
            for i in range(len(total)):
                below[i] += work[i]
            taken += 1
        _score_sides(below, total, ridge, dof, n_regressors, work, nested)
        scores[c] = nested[n_regressors]
