"""Greedy growth of a tree on standardised cases, and the choice of its order."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from depthwatch._inputs import Floats, Ints
from depthwatch.forecast._leaf import Prior
from depthwatch.forecast._splits import MIN_CASES, scan_grid, scan_sorted

_COST_PER_PARAMETER = math.log(10)
_MIDPOINTS_AT_ONCE = 1_000


@dataclass(frozen=True, slots=True)
class Growth:
    """How to grow. The classic way keeps grid thresholds and also charges for the first leaf."""

    prior: Prior
    classic: bool = False
    max_depth: int = 5


@dataclass(frozen=True, slots=True, eq=False)
class Tip:
    """A leaf: the Gram matrix of its cases and their log marginal likelihood."""

    gram: Floats
    score: float


@dataclass(frozen=True, slots=True, eq=False)
class Fork:
    """A split on a column of the cases. `score` sums the leaves below, less the cost of the splits."""

    column: int
    threshold: float
    gain: float
    below: "Tip | Fork"
    above: "Tip | Fork"
    score: float


def count_leaves(node: Tip | Fork) -> int:
    return count_leaves(node.below) + count_leaves(node.above) if isinstance(node, Fork) else 1


def leaf_cost(n_regressors: int) -> float:
    return (n_regressors + 2) * _COST_PER_PARAMETER


def grow(cases: Floats, growth: Growth, n_others: int = 0) -> Tip | Fork:
    """Grow a tree on rows (1, own lags..., other series' lags..., target)."""
    return _grow(cases, growth.prior.ridge(cases.shape[1] - 2 - n_others, n_others), growth, 0)


def score_orders(cases: Floats, growth: Growth) -> Floats:
    """Return the score of the tree on the first p lags, for every p. One scan serves all the roots."""
    ridge = growth.prior.ridge(cases.shape[1] - 2)
    found = _scan(cases, cases.T @ cases, ridge, growth, 0)
    scores: Floats = found[0]
    for p, gain in enumerate((found[1] - scores).tolist() if growth.max_depth else ()):
        if gain > leaf_cost(p):
            scores[p] = grow(cases.take([*range(p + 1), -1], axis=1), growth).score
    return scores - [leaf_cost(p) for p in range(len(scores))] if growth.classic else scores


def _grow(cases: Floats, ridge: Floats, growth: Growth, depth: int) -> Tip | Fork:
    n_regressors = cases.shape[1] - 2
    gram = cases.T @ cases
    may_split = depth < growth.max_depth
    found = _scan(cases if may_split else cases[:0], gram, ridge, growth, n_regressors)
    unsplit, split, column, threshold = found[:, -1].tolist()
    cost = leaf_cost(n_regressors)
    if split - unsplit <= cost:
        return Tip(gram, unsplit)
    values = cases[:, int(column)]
    if not growth.classic:
        threshold, split = _best_midpoint(cases, values, gram, ridge, growth)
    goes_below = values < threshold
    below = _grow(cases.compress(goes_below, axis=0), ridge, growth, depth + 1)
    above = _grow(cases.compress(~goes_below, axis=0), ridge, growth, depth + 1)
    return Fork(
        int(column), threshold, split - unsplit - cost, below, above, below.score + above.score - cost
    )


def _scan(cases: Floats, gram: Floats, ridge: Floats, growth: Growth, lowest: int) -> Floats:
    found = np.zeros((4, len(gram) - 1))
    found[1] = -np.inf
    scan_grid(
        cases, gram.take(_lower_triangle(len(gram))), ridge, growth.prior.dof_per_regressor, lowest, found
    )
    return found


def _best_midpoint(
    cases: Floats, values: Floats, gram: Floats, ridge: Floats, growth: Growth
) -> tuple[float, float]:
    """Return the best threshold between neighbouring values, and its score: coarsely first, if many."""
    order = values.argsort()
    ascending = values[order]
    counts = (ascending[1:] > ascending[:-1]).nonzero()[0] + 1
    counts = counts[(counts >= MIN_CASES) & (counts <= len(cases) - MIN_CASES)]
    total = gram.take(_lower_triangle(len(gram)))
    while True:
        stride = 1 + (len(counts) - 1) // _MIDPOINTS_AT_ONCE
        tried = counts[::stride].copy()
        scores = np.empty(len(tried))
        scan_sorted(cases, order, tried, total, ridge, growth.prior.dof_per_regressor, scores)
        best = int(scores.argmax())
        if stride == 1:
            break
        counts = counts[max(0, best - 2) * stride : (best + 2) * stride]
    lower, upper = ascending[tried[best] - 1 : tried[best] + 1].tolist()
    middle = (lower + upper) / 2
    return middle if middle > lower else upper, float(scores[best])  # adjacent floats have no middle


@cache
def _lower_triangle(size: int) -> Ints:
    return np.flatnonzero(np.tri(size))
