"""The generalised reflection of Koláček (2008), and its density after Karunamuni and Alberts (2005).

The data are transformed anew for each point of evaluation, so that a point costs O(n).
"""

import math
from functools import cached_property

import numpy as np

from depthwatch._compile import summing_kernel
from depthwatch._inputs import Floats
from depthwatch.smoothing._sample import Sample

MOST_VALUES = 100_000
_GRID_POINTS = 512
_FARTHEST = 1e30  # in bandwidths; keeps the powers of a distance finite


class Kolacek:
    """The estimate for a sample with a lower bound only. Lengths inside are in bandwidths."""

    def __init__(self, sample: Sample, bandwidth: float) -> None:
        self.sample = sample
        self.bandwidth = bandwidth
        self._distances = self._from_bound(sample.inner)
        self.slope, self.curvature = _pilot_derivatives(self._distances, sample.scale, bandwidth)

    def published_count(self, points: Floats) -> Floats:
        """Return n times the formula as published, which can decrease."""
        c = self._from_bound(points)
        inside = np.minimum(c, 1.0)
        ratio = np.where(c < 1, 1 - 20 * inside / (15 + 10 * inside**2 - inside**4), 1 / (1 + 5 * c**2))
        cubic = 3 * self.curvature / (3 + 5 * c**2) - 3 * ratio * (1 - ratio) * self.slope**2
        counts = np.empty(len(c))
        _transformed_sums(self._distances, c, ratio * self.slope / 2, cubic / 6, False, counts)
        return counts

    def count(self, points: Floats) -> Floats:
        """Return the running maximum of the published count."""
        grid, peaks = self._running_maximum
        floor = peaks.take(grid.searchsorted(points, "right") - 1, mode="clip")
        ceiling = peaks.take(grid.searchsorted(points, "left"), mode="clip")
        return self.published_count(points).clip(floor, ceiling)

    def density(self, points: Floats) -> Floats:
        """Return n times the density, which need not integrate to exactly 1."""
        c = self._from_bound(points)
        leak = (1 - np.minimum(c, 1.0)) ** 3 * (3 + c) / 8
        bend = self.slope * leak / (c + leak)
        heights = np.empty(len(c))
        _transformed_sums(self._distances, c, bend / 2, 0.1 * bend**2, True, heights)
        return heights / self.bandwidth

    def quantile(self, levels: Floats) -> Floats:
        """Return where the distribution function first reaches levels above the bound's mass."""
        from scipy.optimize.elementwise import find_root

        def shortfall(points: Floats, level: Floats) -> Floats:
            return (self.sample.n_lower + self.count(points)) / len(self.sample.values) - level

        grid, peaks = self._running_maximum
        cell = ((self.sample.n_lower + peaks) / len(self.sample.values)).searchsorted(levels)
        return np.asarray(find_root(shortfall, (grid[cell - 1], grid[cell]), args=(levels,)).x)

    def extent(self) -> tuple[float, float]:
        """Return the interval outside which `count` is flat."""
        return self.sample.lower, float(self.knots()[-1])

    def knots(self) -> Floats:
        """Return points between which `count` is close to straight."""
        return self._running_maximum[0]

    @cached_property
    def _running_maximum(self) -> tuple[Floats, Floats]:
        """A grid that follows the data out to where the count is complete, and the highest count so far."""
        n = len(self._distances)
        centres = self._distances[np.linspace(0, n - 1, min(n, _GRID_POINTS // 4)).astype(np.int64)]
        end = centres[-1] + 1
        even = np.linspace(0, end, _GRID_POINTS // 2)
        tail = end * np.geomspace(1, 1e6, _GRID_POINTS // 8)
        steps = np.concatenate([even, np.linspace(0, 2, 33), centres - 1, centres, centres + 1, tail])
        with np.errstate(over="ignore"):
            grid = np.unique(np.nan_to_num(self.sample.lower + self.bandwidth * steps[steps >= 0]))
        peaks = np.maximum.accumulate(self.published_count(grid).clip(0, n))
        peaks[0], peaks[-1] = 0, n
        last = int(peaks.searchsorted(n))
        return grid[: last + 1], peaks[: last + 1]

    def _from_bound(self, points: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return ((points - self.sample.lower) / self.bandwidth).clip(0, _FARTHEST)


def _pilot_derivatives(distances: Floats, scale: float, bandwidth: float) -> tuple[float, float]:
    """Estimate f'/f and f''/f at the bound from the log density there and at two steps inward."""
    n = len(distances)
    step = max(scale / bandwidth * n ** (-1 / 6), 1 / _FARTHEST)
    u = distances[distances < 3 * step] / step
    t = u[u < 2] / 2
    floor = bandwidth / (n * n)  # as published: 1/n² per unit of the data, so results depend on that unit
    at_bound = math.log(max(floor, float(np.sum(6 - 18 * t + 12 * t * t)) / (2 * step * n)))
    near, far = (math.log(0.75 * np.maximum(1 - (u - j) ** 2, 0).sum() / (step * n) + floor) for j in (1, 2))
    slope = (near - at_bound) / step
    return slope, slope**2 + (far - 2 * near + at_bound) / step**2


@summing_kernel
def _transformed_sums(
    distances: Floats, points: Floats, quadratic: Floats, cubic: Floats, density: bool, out: Floats
) -> None:
    """Sum the reflected kernel, or its integral, over each point's own cubic transform of the distances."""
    for i in range(len(points)):
        total = 0.0
        for j in range(len(distances)):
            y = distances[j]
            moved = y * (1.0 + y * (quadratic[i] + y * cubic[i]))
            direct = min(max(points[i] - moved, -1.0), 1.0)
            mirrored = min(max(-points[i] - moved, -1.0), 1.0)
            if density:
                total += 0.75 * (2.0 - direct * direct - mirrored * mirrored)
            else:
                total += direct * (0.75 - 0.25 * direct * direct) - mirrored * (
                    0.75 - 0.25 * mirrored * mirrored
                )
        out[i] = total
