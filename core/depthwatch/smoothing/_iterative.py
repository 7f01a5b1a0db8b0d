"""The bandwidth at which the variance is four times the squared bias (Horová and Zelinka, 2007)."""

import math
from functools import cache

import numpy as np

from depthwatch._compile import kernel
from depthwatch._inputs import Floats

_REACH = 4  # pairs further apart, in bandwidths, add nothing to the bias
_TABLE_STEPS = 4096  # per bandwidth
_MOST_UNMERGED = 1000
_MERGE_WIDTH = 1 / 32  # in bandwidths; merging such neighbours makes the pair sum linear in n
_SEARCH = 2.0 ** np.arange(-12, 6.1, 0.25)  # multiples of the normal rule's bandwidth


def iterative_bandwidth(values: Floats, typical: float, *, for_density: bool) -> float | None:
    """Return the smallest bandwidth at which bias overtakes variance, or None if it never does."""
    from scipy.optimize import brentq

    table = _bias_table(for_density)
    variance = 3 / 5 if for_density else 9 / 35
    merge_width = _MERGE_WIDTH if len(values) > _MOST_UNMERGED else 0.0
    centres, weights = np.empty(len(values)), np.empty(len(values))

    def excess_bias(multiple: float) -> float:
        pairs = _pair_sum(values, multiple * typical, merge_width, table, centres, weights)
        return 4 * pairs / len(values) - variance

    # Ties make the bias look large at tiny bandwidths, so only a crossing from below counts.
    below = None
    for multiple in _SEARCH.tolist():
        if excess_bias(multiple) < 0:
            below = multiple
        elif below is not None:
            return typical * float(brentq(excess_bias, below, multiple, rtol=1e-9))
    return None


@cache
def _bias_table(for_density: bool) -> Floats:
    """Tabulate Λ = K*K*K*K - 2 K*K*K + K*K from 0 to 4, or for a CDF the Ω whose second derivative is -Λ."""
    # A term (knot, order): weight stands for weight · (t - knot)₊^(order - 1) / (order - 1)!.
    # Convolving two terms adds their knots and their orders.
    epanechnikov = {(-1, 2): 1.5, (-1, 3): -1.5, (1, 2): 1.5, (1, 3): 1.5}
    t = -np.arange(_REACH * _TABLE_STEPS + 2) / _TABLE_STEPS  # the left half has fewer terms to cancel
    table = np.zeros(len(t))
    terms = {(0, 0): 1.0} if for_density else {(0, 2): -1.0}
    for factor in (0, 1, -2, 1):
        convolved: dict[tuple[int, int], float] = {}
        for (knot, order), weight in terms.items():
            for (shift, rise), other in epanechnikov.items():
                key = (knot + shift, order + rise)
                convolved[key] = convolved.get(key, 0.0) + weight * other
        terms = convolved
        for (knot, order), weight in terms.items():
            if knot < 0:
                table += factor * weight / math.factorial(order - 1) * np.maximum(t - knot, 0) ** (order - 1)
    return table


@kernel
def _pair_sum(
    values: Floats, bandwidth: float, merge_width: float, table: Floats, centres: Floats, weights: Floats
) -> float:
    """Sum the tabulated function over all ordered pairs of sorted values. The last two arrays are scratch."""
    groups = start = 0
    offsets = 0.0
    for end in range(1, len(values) + 1):
        if end < len(values) and values[end] - values[start] <= merge_width * bandwidth:
            offsets += values[end] - values[start]
            continue
        centres[groups] = values[start] + offsets / (end - start)
        weights[groups] = end - start
        groups += 1
        start, offsets = end, 0.0

    steps_per_unit = _TABLE_STEPS / bandwidth
    total = 0.0
    for i in range(groups):
        later = 0.0
        for j in range(i + 1, groups):
            position = (centres[j] - centres[i]) * steps_per_unit
            if not position < _REACH * _TABLE_STEPS:
                break
            step = int(position)
            later += weights[j] * (table[step] + (position - step) * (table[step + 1] - table[step]))
        total += weights[i] * (weights[i] * table[0] + 2.0 * later)
    return total
