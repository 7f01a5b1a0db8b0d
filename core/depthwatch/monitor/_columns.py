"""What each column of the reference is like, and the robust units that the monitor works in."""

from typing import NamedTuple

import numpy as np

from depthwatch._compile import kernel
from depthwatch._inputs import Bools, Floats
from depthwatch.scatter._depth_weights import MAD_FACTOR

# Scaled values are clipped here, so that their squares and float32 projections stay finite.
FARTHEST = 1e15
# Values this close, relative to their size, differ by rounding alone.
_ROUNDING = 1e-13
# A column that keeps one value but for this share of one-off values is constant, with outliers.
_STRAY_SHARE = 0.1
_LEAST_VALUES = 10
_BEYOND_OUTLIERS = 0.07


class Columns(NamedTuple):
    """One entry per column.

    `quantum` is the gap between the values of a discrete column, in `unit`s, and otherwise 0.
    `constant` includes the `empty` columns, which had too few values to learn from.
    """

    centre: Floats
    unit: Floats
    quantum: Floats
    constant: Bools
    empty: Bools

    def scaled(self, rows: Floats) -> Floats:
        """Return rows as the model sees them: centred, in robust units, constant columns at 0."""
        scaled = np.empty_like(rows)
        _scale(self.centre, self.unit, self.constant, rows, scaled)
        return scaled


@kernel
def in_units(value: float, centre: float, unit: float) -> float:
    """Return a value in a column's robust units; NaN stays NaN."""
    scaled = (value - centre) / unit
    return FARTHEST if scaled > FARTHEST else -FARTHEST if scaled < -FARTHEST else scaled


@kernel
def _scale(centre: Floats, unit: Floats, constant: Bools, rows: Floats, out: Floats) -> None:
    for t in range(len(rows)):
        for j in range(len(centre)):
            out[t, j] = 0.0 if constant[j] else in_units(rows[t, j], centre[j], unit[j])


def describe_columns(reference: Floats) -> Columns:
    """Measure each column from its values that are present."""
    described = [_describe(column[~np.isnan(column)]) for column in reference.T]
    return Columns(*(np.array(field) for field in zip(*described, strict=True)))


def robust_spread(deviations: Floats) -> float:
    """Estimate a standard deviation from deviations about a centre, also where most of them are 0."""
    sizes = np.abs(deviations)
    moved = sizes[sizes > 0]
    if len(moved) == 0:
        return 0.0
    # A MAD collapses as ties near one half. What the values that do move imply takes over before then.
    from_moves = float(np.median(moved) * np.sqrt(len(moved) / len(sizes)))
    return max(MAD_FACTOR * float(np.median(sizes)), from_moves)


def _describe(values: Floats) -> tuple[float, float, float, bool, bool]:
    if len(values) < _LEAST_VALUES:
        return 0.0, 1.0, 0.0, True, True
    # Halving first keeps the sums of huge values finite.
    halves = values / 2
    centre = float(np.median(halves))
    deviations = np.where(np.abs(halves - centre) > _ROUNDING * abs(centre), halves - centre, 0.0)
    levels, counts = np.unique(deviations, return_counts=True)
    repeated = levels[counts > 2]
    if np.mean(deviations != 0) <= _STRAY_SHARE and len(repeated) <= 1:
        return 2 * centre, abs(2 * centre) or 1.0, 0.0, True, False
    is_discrete = len(repeated) > 1 and (
        counts[counts > 2].sum() > 0.9 * len(values) or counts.max() > 0.2 * len(values)
    )
    step = _step(deviations, repeated) if is_discrete else 0.0
    spread = max(robust_spread(deviations), step / 2)
    return 2 * centre, 2 * spread, step / spread, False, False


def _step(values: Floats, levels: Floats) -> float:
    """Return a discrete column's step. Sensors jitter about their levels, so a wide gap in use wins."""
    gaps = np.diff(levels)
    below = np.searchsorted(np.sort(values), levels[:-1] + gaps / 2) / len(values)
    well_used = np.minimum(below, 1 - below) > _BEYOND_OUTLIERS
    return float(max(np.median(gaps) if len(gaps) > 2 else gaps.min(), gaps[well_used].max(initial=0.0)))
