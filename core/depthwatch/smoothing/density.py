"""The smoothed density."""

import numpy as np
from numpy.typing import ArrayLike

from depthwatch._inputs import Floats, as_vector, check_choice
from depthwatch.smoothing._fit import DENSITY_METHODS, Bandwidth, Estimate, check_options, fit
from depthwatch.smoothing._sample import Sample, at_points, checked_support


class KernelDensity(Estimate):
    """A density. Call it on points of any shape. Its integral and its `point_masses` add up to 1."""

    def __call__(self, points: ArrayLike) -> Floats:
        return at_points(self._density, points)

    def _density(self, points: Floats) -> Floats:
        density = np.zeros(len(points))
        if self._smoother is not None:
            inside = slice(
                points.searchsorted(self._sample.lower), points.searchsorted(self._sample.upper, "right")
            )
            density[inside] = self._smoother.density(points[inside]) / self.n
        return density


def kernel_density(
    x: ArrayLike,
    *,
    lower: float | None = None,
    upper: float | None = None,
    method: str = "corrected",
    bandwidth: Bandwidth = "auto",
    name: str = "x",
) -> KernelDensity:
    """Estimate a density that neither leaks across the bounds nor sags beside them.

    The options are those of `kernel_cdf`, without the method "empirical". A density needs a wider bandwidth
    than a distribution function, so this is not the derivative of `kernel_cdf`'s result.
    """
    check_choice(method, DENSITY_METHODS, name="method")
    values = as_vector(x, name=name)
    low, high = checked_support(values, lower, upper, name)
    check_options(method, bandwidth, low, high, len(values))
    return KernelDensity(*fit(Sample(np.sort(values), low, high), method, bandwidth, for_density=True))
