"""The smoothed distribution function and its quantiles."""

import math

import numpy as np
from numpy.typing import ArrayLike

from depthwatch._inputs import Floats, as_vector
from depthwatch.smoothing._fit import Bandwidth, Estimate, check_options, fit
from depthwatch.smoothing._reflection import Reflection
from depthwatch.smoothing._sample import Sample, at_points, at_shares, checked_support


class KernelCdf(Estimate):
    """A distribution function. Call it on points of any shape for P(X ≤ point)."""

    def __call__(self, points: ArrayLike) -> Floats:
        return at_points(lambda ascending: self._share(ascending, inclusive=True), points)

    def below(self, points: ArrayLike) -> Floats:
        """Return P(X < point), which differs from the call only at a point mass."""
        return at_points(lambda ascending: self._share(ascending, inclusive=False), points)

    def empirical(self, points: ArrayLike) -> Floats:
        """Return the share of the sample at or below each point, unsmoothed."""
        return at_points(
            lambda ascending: self._sample.values.searchsorted(ascending, "right") / self.n, points
        )

    def quantile(self, probabilities: ArrayLike) -> Floats:
        """Return the smallest x with P(X ≤ x) ≥ p; for p = 0, where the support starts."""
        return at_shares(self._quantile, probabilities, "probabilities")

    def knots(self) -> Floats:
        """Return points, in no order, between which the function is a cubic, or very nearly one."""
        masses = self.point_masses[0]
        return masses if self._smoother is None else np.concatenate([self._smoother.knots(), masses])

    def pieces(self, knots: Floats) -> tuple[Floats, Floats, Floats]:
        """Return P(X < knot), P(X ≤ knot) and the slope at ascending knots; NaN for straight pieces."""
        if not isinstance(self._smoother, Reflection):
            return self.below(knots), self(knots), np.full(len(knots), np.nan)
        counts, slopes = self._smoother.count_and_density(knots)
        before = self._with_masses(counts, knots, inclusive=False)
        return before, self._with_masses(counts, knots, inclusive=True), slopes / self.n

    def _share(self, points: Floats, *, inclusive: bool) -> Floats:
        if self._smoother is None:
            return self._sample.values.searchsorted(points, "right" if inclusive else "left") / self.n
        # The running maximum removes dips in the last digit.
        return self._with_masses(
            np.maximum.accumulate(self._smoother.count(points)), points, inclusive=inclusive
        )

    def _with_masses(self, inner_counts: Floats, points: Floats, *, inclusive: bool) -> Floats:
        sample, counts = self._sample, inner_counts.copy()
        for bound, mass in ((sample.lower, sample.n_lower), (sample.upper, sample.n_upper)):
            if mass:
                counts[points.searchsorted(bound, "left" if inclusive else "right") :] += mass
        return counts / self.n

    def _quantile(self, levels: Floats) -> Floats:
        sample, n = self._sample, self.n
        if self._smoother is None:
            ranks = np.ceil(levels * n).astype(np.int64)
            ranks += ranks / n < levels  # levels * n may have rounded either way
            ranks -= (ranks - 1) / n >= levels
            chosen: Floats = sample.values[np.maximum(ranks, 1) - 1]
            return chosen
        start = sample.lower if math.isfinite(sample.lower) else self._smoother.extent()[0]
        first, last = levels.searchsorted([sample.n_lower / n, (n - sample.n_upper) / n], "right")
        found = np.full(len(levels), sample.upper)
        found[:first] = start
        found[first:last] = self._smoother.quantile(levels[first:last])
        return np.maximum.accumulate(found)


def kernel_cdf(
    x: ArrayLike,
    *,
    lower: float | None = None,
    upper: float | None = None,
    method: str = "corrected",
    bandwidth: Bandwidth = "auto",
    name: str = "x",
) -> KernelCdf:
    """Estimate a distribution function that puts no probability outside the bounds.

    Parameters
    ----------
    x : array_like, shape (n,)
        Finite values within the bounds. Those exactly on a bound become a point mass.
    lower, upper : float, optional
        Limits that the quantity cannot pass, such as 0 for a waiting time. Not the sample's extremes.
    method : {"corrected", "reflection", "plain", "kolacek", "empirical"}
        Reflection that follows the density's slope at the bound; mirror reflection; no correction;
        Koláček's (2008) generalised reflection; or no smoothing.
    bandwidth : float or {"auto", "normal", "iterative"}
        The kernel's half-width, or a rule. "auto" narrows the "normal" rule until the estimate stays within
        sampling noise of the data; with "kolacek" it means "iterative" (Horová and Zelinka, 2007).
    name : str
        What error messages call the values.
    """
    values = as_vector(x, name=name)
    low, high = checked_support(values, lower, upper, name)
    check_options(method, bandwidth, low, high, len(values))
    return KernelCdf(*fit(Sample(np.sort(values), low, high), method, bandwidth, for_density=False))
