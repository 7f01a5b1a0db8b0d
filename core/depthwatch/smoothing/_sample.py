"""A sorted sample on its declared support, and the checks on what callers pass with it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from depthwatch._inputs import Floats
from depthwatch.errors import InputError

_NORMAL_IQR = 1.349


@dataclass(frozen=True, eq=False)
class Sample:
    """Sorted values between `lower` and `upper`, which are infinite where there is no bound."""

    values: Floats
    lower: float
    upper: float

    @cached_property
    def n_lower(self) -> int:
        return int(self.values.searchsorted(self.lower, "right"))

    @cached_property
    def n_upper(self) -> int:
        return len(self.values) - int(self.values.searchsorted(self.upper, "left"))

    @cached_property
    def inner(self) -> Floats:
        """The values that get smoothed: those not on a bound."""
        return self.values[self.n_lower : len(self.values) - self.n_upper]

    @property
    def has_spread(self) -> bool:
        return len(self.inner) > 1 and bool(self.inner[0] < self.inner[-1])

    @cached_property
    def scale(self) -> float:
        """The smaller of the standard deviation and its estimate from the quartiles."""
        inner = self.inner
        # A power of two divides without rounding, and keeps the squares from overflowing.
        unit = math.ldexp(1.0, math.frexp(max(-inner[0], inner[-1]))[1] - 1)
        centred = inner / unit
        centred -= centred.mean()
        deviation = math.sqrt(centred @ centred / (len(inner) - 1)) * unit
        from_quartiles = (_quantile(inner, 0.75) - _quantile(inner, 0.25)) / _NORMAL_IQR
        return min(deviation, from_quartiles) if from_quartiles > 0 else deviation


def _quantile(ordered: Floats, level: float) -> float:
    index, fraction = divmod(level * (len(ordered) - 1), 1)
    left, right = ordered[int(index) : int(index) + 2].tolist()
    return float(left + fraction * (right - left))


def checked_support(
    values: Floats, lower: float | None, upper: float | None, name: str
) -> tuple[float, float]:
    """Return the bounds as floats, refusing the first value that lies outside them."""
    low = -math.inf if lower is None else as_number(lower, "lower")
    high = math.inf if upper is None else as_number(upper, "upper")
    if not low < high:
        raise InputError(f"lower ({low!r}) must be below upper ({high!r})")
    if len(values) == 0:
        raise InputError(f"{name} has no values")
    if (lower is not None and values.min() < low) or (upper is not None and values.max() > high):
        index = int(np.argmax((values < low) | (values > high)))
        value = float(values[index])
        side = f"below the lower bound {low!r}" if value < low else f"above the upper bound {high!r}"
        raise InputError(f"{name}: row {index + 1} is {value!r}, {side}", row=index + 1, column=name)
    return low, high


def as_number(value: object, name: str) -> float:
    """Return an option as a float, refusing text and NaN."""
    if isinstance(value, bool) or not isinstance(value, Real) or math.isnan(value):
        raise InputError(f"{name} must be a number, not {value!r}")
    return float(value)


def as_share(value: object, name: str) -> float:
    """Return an option that must lie strictly between 0 and 1."""
    share = as_number(value, name)
    if not 0 < share < 1:
        raise InputError(f"{name} must be above 0 and below 1, not {share:g}")
    return share


def at_points(function: Callable[[Floats], Floats], points: ArrayLike, name: str = "points") -> Floats:
    """Apply a function of an ascending vector to points of any shape and order; one point gives a scalar."""
    try:
        array = np.array(points, dtype=np.float64, order="C")
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numbers") from None
    if not array.size:
        return array
    flat = array.reshape(-1)
    if np.isnan(flat).any():
        raise InputError(f"{name}: value {np.isnan(flat).argmax() + 1} is missing")
    order = slice(None) if (flat[:-1] <= flat[1:]).all() else flat.argsort()
    flat[order] = function(flat[order])
    return array[()]


def at_shares(function: Callable[[Floats], Floats], shares: ArrayLike, name: str) -> Floats:
    """Like `at_points`, for probabilities and rates."""

    def checked(ascending: Floats) -> Floats:
        outside = ascending[(ascending < 0) | (ascending > 1)]
        if len(outside):
            raise InputError(f"{name} must be between 0 and 1, not {outside[0]:g}")
        return function(ascending)

    return at_points(checked, shares, name)
