"""Tell when a fit owes its low objective to a distant group, and another describes the other rows better."""

from dataclasses import dataclass

import numpy as np

from depthwatch._inputs import Bools, Floats
from depthwatch.regression._steps import SCALE_FLOOR, residuals_of

# Residuals are in median absolute values, of which a normal sigma is 1.5.
_ACCEPTED = 4.0
_REJECTED = 6.0

_CLEARLY_BETTER = 1.5
_BEYOND = 2.5
_LEAST_DISPUTED = 8


@dataclass(frozen=True, slots=True, eq=False)
class Rival:
    """A fit that rejects `share` of the rows although the leader relies on them.

    `has_leverage` says that those rows lie where the two fits differ far more than at the rival's own rows.
    """

    fit: Floats
    share: float
    has_leverage: bool


def accepted_size(residuals: Floats, p: int) -> float:
    """Return the largest residual that is not an outlier's."""
    return _ACCEPTED * float(_typical(np.abs(residuals), p)[0])


def accepted_rows(data: Floats, fit: Floats) -> Bools:
    """Mark the rows whose residuals are not large."""
    residuals = residuals_of(data, fit)
    return np.abs(residuals) <= accepted_size(residuals, len(fit))


def find_rival(data: Floats, leader: Floats, others: Floats) -> Rival | None:
    """Return a fit that rejects a tenth of the rows, all central to `leader`, and fits its own rows better.

    One that rejects leverage points is preferred, and then the first in `others`.
    """
    p, n = len(leader), data.shape[1]
    residuals = data[-1] - np.vstack([leader, others]) @ data[:-1]
    sizes = np.abs(residuals)
    typical = _typical(sizes, p)
    disputed = (sizes[0] <= 2 * typical[0]) & (sizes > _REJECTED * typical)
    rivals = []
    for k in np.flatnonzero(disputed.sum(axis=1) >= max(n / 10, _LEAST_DISPUTED)):
        own = sizes[k] <= _ACCEPTED * typical[k]
        if _typical(sizes[0, own], p) > _CLEARLY_BETTER * _typical(sizes[k, own], p):
            # Against the edge of its own rows, not their middle: the rival may be the captured one.
            gaps = np.abs(residuals[k] - residuals[0])
            has_leverage = np.median(gaps[disputed[k]]) > _BEYOND * np.quantile(gaps[own], 0.9)
            rivals.append(Rival(others[k - 1], float(disputed[k].mean()), bool(has_leverage)))
    return max(rivals, key=lambda rival: rival.has_leverage, default=None)


def _typical(sizes: Floats, p: int) -> Floats:
    """Return the median along the last axis, leaving out the p residuals that a plane can make zero."""
    middle = (sizes.shape[-1] + p - 1) // 2
    return np.maximum(np.partition(sizes, middle, axis=-1)[..., middle, None], SCALE_FLOOR)
