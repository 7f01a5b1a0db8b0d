"""The levels that dummy columns stand for, whether they came from text or from the caller."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from depthwatch._inputs import Floats, Ints
from depthwatch.regression._design import Design
from depthwatch.regression._rivals import accepted_size
from depthwatch.regression._steps import residuals_of
from depthwatch.scatter._starts import tightest_run


@dataclass(frozen=True, slots=True, eq=False)
class Level:
    """A level's rows, and the change of standardised coefficients that raises the fit by 1 on them alone.

    `term` is its dummy, or for a baseline the first dummy of its factor.
    """

    term: str
    is_baseline: bool
    rows: Ints
    direction: Floats


def levels_of(design: Design) -> Iterator[Level]:
    """Yield every level. Neighbouring dummies that share no row count as one factor, which has a baseline."""
    factor: list[Level] = []
    taken = np.zeros(design.n, dtype=np.bool_)

    def baseline() -> Level:
        direction = np.eye(design.p)[0] - sum(level.direction for level in factor)
        return Level(factor[0].term, True, np.flatnonzero(~taken), direction)

    for j in np.flatnonzero(design.tied[:-1]):
        column = design.standard[j]
        low, high = column.min(), column.max()
        rows = np.flatnonzero(column > low)
        if column[rows].min() < high:
            continue
        if taken[rows].any():
            yield baseline()
            factor, taken[:] = [], False
        direction = np.zeros(design.p)
        direction[0], direction[j] = -low / (high - low), 1 / (high - low)
        factor.append(Level(design.terms[j - 1], False, rows, direction))
        taken[rows] = True
        yield factor[-1]
    if factor:
        yield baseline()


def with_levels_on_their_majority(design: Design, fit: Floats) -> Floats:
    """Move each level that the fit mostly rejects to its tightest half, if more of its rows then agree.

    A small level changes the objective so little that a search may leave it on one of its outliers.
    """
    if not design.tied[:-1].any():
        return fit
    residuals = residuals_of(design.data, fit)
    limit = accepted_size(residuals, design.p)
    for level in levels_of(design):
        own = residuals[level.rows]
        agreeing = np.count_nonzero(np.abs(own) <= limit)
        if 2 * agreeing < len(own):
            shift = np.median(own[tightest_run(own, len(own) // 2 + 1)])
            if np.count_nonzero(np.abs(own - shift) <= limit) > agreeing:
                fit = fit + shift * np.linalg.solve(design.basis, level.direction)
                residuals[level.rows] -= shift
    return fit
