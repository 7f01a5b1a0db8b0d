"""Where the search for a high-breakdown fit looks first: samples of rows, and starts that need no luck."""

import numpy as np

from depthwatch._inputs import Bools, Floats, Ints
from depthwatch.regression._descent import elemental_fits
from depthwatch.regression._design import Design, bounded_weights
from depthwatch.regression._reweighting import m_estimate
from depthwatch.regression._steps import cross_products, weighted_fit
from depthwatch.scatter._starts import informed_subsets, tightest_run

_GROUPS = 5
_ROWS_PER_RARE_LEVEL = 8


def screening_groups(design: Design, rng: np.random.Generator) -> list[Ints]:
    """Return the sets of rows on which starts are screened: all rows, or five small samples of them."""
    size = max(300, 15 * design.p)
    if design.n <= 2 * size:
        return [np.arange(design.n)]
    drawn = rng.choice(design.n, min(design.n, _GROUPS * size), replace=False)
    groups = np.array_split(drawn, len(drawn) // size)
    if not design.tied[:-1].any():
        return groups
    # A plain sample would miss rare levels, whose rows have a leverage of one over their count.
    chance = _ROWS_PER_RARE_LEVEL * _bounded_leverage(design)
    chance[chance < size / design.n] = 0.0
    return [np.union1d(group, np.flatnonzero(rng.random(design.n) < chance)) for group in groups]


def random_fits(data: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Return planes through random subsets of the observations in `data`."""
    return elemental_fits(np.ascontiguousarray(data.T), count, int(rng.integers(2**62)))


def smooth_fits(data: Floats) -> Floats:
    """Return least squares and a rough median regression, which gets every level of a dummy right at once."""
    least_squares = weighted_fit(data, data[0], passes=1)
    return np.array([least_squares, m_estimate(data, least_squares, tuning=0.3, max_steps=15)[0]])


def half_sample_fits(standard: Floats, data: Floats, tied: Bools, fallback: Floats) -> Floats:
    """Return least-squares fits to compact halves of the rows, one of which should avoid distant outliers.

    A level that a half misses keeps its coefficient from `fallback`.
    """
    continuous = standard[1:-1][~tied[1:-1]]
    halves = [tightest_run(standard[-1], (standard.shape[1] + len(data)) // 2)]
    if len(continuous):
        halves += informed_subsets(np.vstack([continuous, standard[-1]])) + informed_subsets(continuous)
    parts = (data.take(rows, axis=1) for rows in halves)
    return np.array([weighted_fit(part, part[0], fallback, passes=1) for part in parts])


def _bounded_leverage(design: Design) -> Floats:
    weights = bounded_weights(np.einsum("ji,ji->i", design.standard[:-1], design.standard[:-1]), design.p)
    whitening = np.linalg.inv(np.linalg.cholesky(cross_products(design.data, weights)))
    leverage = np.zeros(design.n)
    for direction in whitening:
        leverage += (direction @ design.data[:-1]) ** 2
    return leverage * weights
