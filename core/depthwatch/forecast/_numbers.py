"""Small summaries that cost less than numpy's general ones on short series."""

import math

import numpy as np

from depthwatch._inputs import Floats

# Series are scaled to at most 1 or logged, so a spread below this is rounding error.
TINY = 1e-14


def mean_square(values: Floats) -> float:
    return float(values @ values) / len(values)


def spread(values: Floats) -> float:
    """Return the standard deviation (divisor n), but never zero."""
    return max(math.sqrt(mean_square(values - values.sum() / len(values))), TINY)


def quantile(values: Floats, share: float) -> float:
    return float(sorted_quantile(np.sort(values), share))


def sorted_quantile(ascending: Floats, share: float) -> Floats:
    """Interpolate along the last axis."""
    index, weight = divmod(share * (ascending.shape[-1] - 1), 1)
    lower = ascending[..., int(index)]
    return lower + weight * (ascending[..., int(index) + 1] - lower) if weight else lower


def fit_line(times: Floats, values: Floats) -> tuple[float, float]:
    """Return the least-squares intercept and slope."""
    middle = times.sum() / len(times)
    mean = values.sum() / len(values)
    centred = times - middle
    slope = float(centred @ (values - mean) / (centred @ centred))
    return float(mean - slope * middle), slope


def interpolate(values: Floats) -> Floats:
    """Bridge NaNs with straight lines."""
    missing = np.isnan(values)
    if not missing.any():
        return values
    known = (~missing).nonzero()[0]
    return np.where(missing, np.interp(np.arange(len(values)), known, values[known]), values)


def present(values: Floats) -> Floats:
    return values[~np.isnan(values)]
