"""Projection depths in the two parts of one sample, split again and again. Data are [axis][row]."""

import numpy as np

from depthwatch._compile import kernel
from depthwatch._inputs import Bools, Floats
from depthwatch.depth._sampled import depth_over_blocks

MOST_PROJECTIONS = 4_000_000  # each takes 20 bytes


class SortedProjections:
    """The rows are projected and sorted once; a split then only deals them out, still in order."""

    def __init__(self, rows: Floats, directions: Floats) -> None:
        self._projections = directions.T @ rows
        self._order = self._projections.argsort(axis=1).astype(np.uint32)
        self._ordered = np.take_along_axis(self._projections, self._order, axis=1)

    def depths(self, members: Bools) -> tuple[Floats, Floats]:
        """Return every row's depth among the members, and among the others. Neither part may be empty."""
        summaries = np.empty((2, 2, len(self._ordered)))
        _summarise_parts(self._ordered, self._order, members, summaries)
        inside, outside = (
            depth_over_blocks([(self._projections, *part)], len(members)) for part in summaries
        )
        return inside, outside


@kernel
def _summarise_parts(ordered: Floats, order: np.ndarray, members: Bools, out: Floats) -> None:
    """Write out[members or others][median or MAD][direction]."""
    n = len(members)
    inside, outside = np.empty(n), np.empty(n)
    for k in range(len(ordered)):
        taken = left = np.uint64(0)  # unsigned, which spares the check for a negative index
        for i in range(n):
            inside[taken] = outside[left] = ordered[k, i]
            is_member = np.uint64(members[order[k, i]])
            taken, left = taken + is_member, left + np.uint64(1) - is_member
        out[0, 0, k], out[0, 1, k] = _median_and_mad(inside, int(taken))
        out[1, 0, k], out[1, 1, k] = _median_and_mad(outside, int(left))


@kernel
def _median_and_mad(ordered: Floats, count: int) -> tuple[float, float]:
    """Of the first `count` values. The j smallest deviations belong to j neighbours, found by bisection."""
    n = np.int64(count)
    median, mad = ordered[(n - 1) // 2] / 2 + ordered[n // 2] / 2, 0.0
    for reach in ((n - 1) // 2, n // 2):
        low, high = np.int64(0), n - 1 - reach
        while low < high:
            middle = (low + high) // 2
            further = median - ordered[middle] > ordered[middle + reach + 1] - median
            low, high = (middle + 1, high) if further else (low, middle)
        mad += max(median - ordered[low], ordered[low + reach] - median) / 2
    return median, mad
