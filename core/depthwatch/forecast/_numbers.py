"""Small summaries that cost less than numpy's general ones on short series."""

import math

import numpy as np

from depthwatch._compile import kernel
from depthwatch._inputs import Floats

# Series are scaled to at most 1 or logged, so a spread below this is rounding error.
TINY = 1e-14


def mean_square(values: Floats) -> float:
    return float(values @ values) / len(values)


@kernel
def _mean(values: Floats) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i] - values[0]  # about one of them, so that a high level costs no digits
    return float(values[0] + total / len(values))


@kernel
def spread(values: Floats) -> float:
    """Return the standard deviation (divisor n), but never zero."""
    mean, squares = _mean(values), 0.0
    for i in range(len(values)):
        squares += (values[i] - mean) ** 2
    return max(math.sqrt(squares / len(values)), TINY)


def quantile(values: Floats, share: float) -> float:
    return float(sorted_quantile(np.sort(values), share))


def sorted_quantile(ascending: Floats, share: float) -> Floats:
    """Interpolate in a vector, or in each row of a matrix."""
    index, weight = divmod(share * (ascending.shape[-1] - 1), 1)
    by_rank = ascending.T
    lower: Floats = by_rank[int(index)]
    return lower + weight * (by_rank[int(index) + 1] - lower) if weight else lower


@kernel
def fit_line(times: Floats, values: Floats) -> tuple[float, float]:
    """Return the least-squares intercept and slope."""
    middle, mean = _mean(times), _mean(values)
    products = squares = 0.0
    for i in range(len(times)):
        products += (times[i] - middle) * (values[i] - mean)
        squares += (times[i] - middle) ** 2
    slope = products / squares
    return mean - slope * middle, slope


def interpolate(values: Floats) -> Floats:
    """Bridge NaNs with straight lines."""
    missing = np.isnan(values)
    if not missing.any():
        return values
    known = (~missing).nonzero()[0]
    return np.where(missing, np.interp(np.arange(len(values)), known, values[known]), values)


def present(values: Floats) -> Floats:
    return values[~np.isnan(values)]
