"""Kernel estimates whose leak across a bound is made good by pseudo-points on its far side.

The cubic that places them is from Zhang, Karunamuni and Jones (1999).
"""

import math
import sys
from functools import cached_property

import numpy as np

from depthwatch._inputs import Floats
from depthwatch.smoothing import _kernel_sums as sums
from depthwatch.smoothing._sample import Sample

_SLOPE_REACH = 2.0  # in bandwidths from the bound
_SLOPE_SHRINKAGE = 10  # as if this many more values had shown no slope
_CUBIC_WEIGHT = 0.55  # above 1/3, so the cubic rises whatever the slope
# Among many points, those of one run that lie within this share of a bandwidth need knots only at the ends.
_KNOT_RUNS, _CROWDED = 1024, 1 / 16
_LARGEST = sys.float_info.max


class Reflection:
    """The estimate at one bandwidth. Without `follow_slope` the pseudo-points are mirror images."""

    def __init__(self, sample: Sample, bandwidth: float, *, follow_slope: bool) -> None:
        self.sample = sample
        self.bandwidth = bandwidth
        inner, lower, upper = sample.inner, sample.lower, sample.upper
        # Moving towards zero costs no digits, and leaves some for pseudo-points beside a large bound.
        self._origin = origin = min(max(0.0, lower), upper)
        reach = _SLOPE_REACH * bandwidth
        near_lower = inner[: inner.searchsorted(lower + reach, "right")] - lower
        near_upper = upper - inner[inner.searchsorted(upper - reach) :][::-1]
        below = _pseudo_distances(near_lower, bandwidth, follow_slope)
        above = _pseudo_distances(near_upper, bandwidth, follow_slope)
        moved = inner - origin if origin else inner
        self._parts = (lower - origin - below[::-1], moved, upper - origin + above)

    @cached_property
    def _table(self) -> sums.PowerSums:
        return sums.power_sums(np.concatenate(self._parts), self.bandwidth)

    @cached_property
    def _scaling(self) -> sums.Scaling:
        sample, size = self.sample, len(self._table.points)
        unscaled = sums.Scaling(self._origin, 0.0, float(size), 0, size, size)
        base, top = self._evaluate(unscaled, np.array([sample.lower, sample.upper]))[0].tolist()
        return sums.Scaling(
            self._origin, base, top - base, sample.n_lower, len(sample.inner), len(sample.values)
        )

    def count(self, points: Floats) -> Floats:
        """Return the smoothed number of inner values up to each ascending point."""
        return self.count_and_density(points)[0]

    def density(self, points: Floats) -> Floats:
        """Return the slope of `count` at ascending points of the support."""
        return self.count_and_density(points)[1]

    def count_and_density(self, points: Floats) -> tuple[Floats, Floats]:
        """Return both for the cost of one."""
        return self._evaluate(self._scaling, points.clip(self.sample.lower, self.sample.upper))

    def _evaluate(self, scaling: sums.Scaling, points: Floats) -> tuple[Floats, Floats]:
        counts, slopes = np.empty(len(points)), np.empty(len(points))
        sums.evaluate(self._table, scaling, points, counts, slopes)
        return counts, slopes

    def quantile(self, levels: Floats) -> Floats:
        """Return where the distribution function reaches levels between the bounds' masses."""
        found = np.empty(len(levels))
        sums.invert(self._table, self._scaling, levels, *self.extent(), found)
        return found

    def stray(self, suspect: int | None) -> int | None:
        """Return the place of a value at which smoothing moved the CDF by more than sampling noise would.

        The `suspect` is tried first, which spares a pass over all the values.
        """
        bounds = self.sample.lower - self._origin, self.sample.upper - self._origin
        if suspect is not None and sums.surely_strays(self._parts, self.bandwidth, *bounds, suspect):
            return suspect
        place = sums.find_stray(self._table, self._scaling, self.sample.inner)
        return place if place >= 0 else None

    def extent(self) -> tuple[float, float]:
        """Return the interval outside which `count` is flat."""
        low, high = self._kernel_edges(self._table.points[[0, -1]])[[0, -1]].tolist()
        return low, high

    def knots(self) -> Floats:
        """Return points between which `count` is one cubic, but for a few kernels that have barely begun."""
        points = self._table.points
        if (run := len(points) // _KNOT_RUNS) > 1:
            with np.errstate(over="ignore", invalid="ignore"):
                cells = np.floor(points / (_CROWDED * self.bandwidth))
                kept = np.concatenate([[True], cells[2:] - cells[:-2] != 0, [True]])
            kept[::run] = True
            points = points[kept]
        return self._kernel_edges(points)

    def _kernel_edges(self, centres: Floats) -> Floats:
        # Rounded outwards, or a kernel narrower than the spacing of floats would fall between its edges.
        with np.errstate(over="ignore"):
            starts = np.nextafter(centres - self.bandwidth + self._origin, -math.inf)
            ends = np.nextafter(centres + self.bandwidth + self._origin, math.inf)
        edges: Floats = np.concatenate([starts, ends])
        return edges.clip(max(self.sample.lower, -_LARGEST), min(self.sample.upper, _LARGEST))


def _pseudo_distances(distances: Floats, bandwidth: float, follow_slope: bool) -> Floats:
    """Return how far beyond a bound the pseudo-points lie, for values at ascending distances within it."""
    if len(distances) == 0:
        return distances
    u = distances / bandwidth
    u = u[: u.searchsorted(_SLOPE_REACH)]
    # The relative change of the density over one bandwidth, going inward.
    slope = 3.0 * (float(u.sum()) - len(u)) / (len(u) + _SLOPE_SHRINKAGE) if follow_slope else 0.0
    placed = u * (1.0 + u * (slope + _CUBIC_WEIGHT * slope * slope * u))
    # Those more than a bandwidth out add a constant, which the scaling would take off again.
    return bandwidth * placed[: placed.searchsorted(1.0)]
