"""Choose an estimator and its bandwidth, and record every departure from what was asked."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from depthwatch._inputs import Floats, check_choice
from depthwatch.errors import InputError
from depthwatch.smoothing._iterative import iterative_bandwidth
from depthwatch.smoothing._kolacek import MOST_VALUES, Kolacek
from depthwatch.smoothing._reflection import Reflection
from depthwatch.smoothing._sample import Sample, as_number

Bandwidth: TypeAlias = float | Literal["auto", "normal", "iterative"] | None
Smoother: TypeAlias = Reflection | Kolacek

DENSITY_METHODS = ("corrected", "reflection", "plain", "kolacek")
CDF_METHODS = (*DENSITY_METHODS, "empirical")

_RULES = ("auto", "normal", "iterative")
_GRID_STEPS = 100
_SHRINK = 0.8
_MOST_SHRINKS = 60
# Between these, every bandwidth tried and its reciprocal are ordinary floats.
_NARROWEST, _WIDEST = 1e-290, 1e290
_WIDEST_IN_SUPPORTS = 1000  # beyond it, the little mass left between the bounds is lost to rounding
_HEAVY_TIES = 0.1  # the share of one repeated value at which its step is too tall to smooth unremarked


@dataclass(frozen=True, eq=False)
class Estimate:
    """What a distribution function and a density both report.

    `method` is the one used, which is "empirical", with a `bandwidth` of 0, where nothing could be smoothed.
    `bandwidth` is the kernel's half-width. `notes` says in words whatever was done unasked.
    """

    method: str
    bandwidth: float
    notes: tuple[str, ...]
    _sample: Sample
    _smoother: Smoother | None

    def __repr__(self) -> str:
        names = ("n", "method", "bandwidth", "lower", "upper", "notes")
        return f"{type(self).__name__}({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"

    @property
    def n(self) -> int:
        return len(self._sample.values)

    @property
    def values(self) -> Floats:
        """The sample, in ascending order. Read-only."""
        values = self._sample.values.view()
        values.flags.writeable = False
        return values

    @property
    def lower(self) -> float | None:
        return self._sample.lower if math.isfinite(self._sample.lower) else None

    @property
    def upper(self) -> float | None:
        return self._sample.upper if math.isfinite(self._sample.upper) else None

    @property
    def point_masses(self) -> tuple[Floats, Floats]:
        """The values that keep a probability of their own, and those probabilities."""
        sample = self._sample
        if self._smoother is None:
            values, counts = np.unique(sample.values, return_counts=True)
        else:
            values, counts = (
                np.array([sample.lower, sample.upper]),
                np.array([sample.n_lower, sample.n_upper]),
            )
        return values[counts > 0], counts[counts > 0] / self.n

    def grid(self) -> Floats:
        """Return a few hundred ascending points that draw the estimate well, however far the outliers lie."""
        values = self._sample.values
        with np.errstate(over="ignore"):
            gaps = np.diff(values)
            wide = np.flatnonzero(gaps > self.bandwidth)
            wide = wide[gaps[wide].argsort()[-_GRID_STEPS // 2 :]]
            ranks = np.linspace(0, self.n - 1, _GRID_STEPS + 1).astype(np.int64)
            centres = values[np.concatenate([ranks, wide, wide + 1])]
            reach = 1.01 * self.bandwidth  # clear of the kernel's edge, so that a gap is drawn at zero
            edges = np.nextafter(centres - reach, -math.inf), np.nextafter(centres + reach, math.inf)
            points = np.nan_to_num(np.concatenate([centres, *edges]))
        start = points.min() if self.lower is None else self.lower
        end = points.max() if self.upper is None else self.upper
        even = 2 * np.linspace(start / 2, end / 2, 2 * _GRID_STEPS + 1)
        return np.unique(np.concatenate([points, even]).clip(start, end))


def check_options(method: str, bandwidth: Bandwidth, lower: float, upper: float, n: int) -> None:
    """Refuse options that cannot work for n values on this support, before any work is done."""
    check_choice(method, CDF_METHODS, name="method")
    if isinstance(bandwidth, str):
        if bandwidth not in _RULES:
            raise InputError(f"bandwidth must be a number or one of {', '.join(_RULES)}, not {bandwidth!r}")
    elif bandwidth is not None:
        if not _NARROWEST <= as_number(bandwidth, "bandwidth") <= _WIDEST:
            raise InputError(f"bandwidth must be positive, from {_NARROWEST} to {_WIDEST}, not {bandwidth}")
        if bandwidth > _WIDEST_IN_SUPPORTS * (upper - lower):
            raise InputError(f"bandwidth {bandwidth} is over {_WIDEST_IN_SUPPORTS} times upper - lower")
    if method == "kolacek" and (math.isinf(lower) or math.isfinite(upper)):
        raise InputError("method 'kolacek' needs a lower bound and no upper bound")
    if method == "kolacek" and n > MOST_VALUES:
        raise InputError(f"method 'kolacek' takes at most {MOST_VALUES:,} values, not {n:,}")


def fit(
    sample: Sample, method: str, bandwidth: Bandwidth, *, for_density: bool
) -> tuple[str, float, tuple[str, ...], Sample, Smoother | None]:
    """Return the fields of an `Estimate`, for options that `check_options` has passed."""
    notes: list[str] = []
    if method == "plain" and (math.isfinite(sample.lower) or math.isfinite(sample.upper)):
        notes.append("The plain kernel ignores the bounds, so the estimate can reach beyond them.")
        sample = Sample(sample.values, -math.inf, math.inf)
    smoother = None if method == "empirical" else _smoother(sample, method, bandwidth, for_density, notes)
    if smoother is None:
        return "empirical", 0.0, tuple(notes), sample, None
    notes += _notes_on_ties(sample)
    return method, smoother.bandwidth, tuple(notes), sample, smoother


def _smoother(
    sample: Sample, method: str, bandwidth: Bandwidth, for_density: bool, notes: list[str]
) -> Smoother | None:
    unsmoothed = "each value is kept as a point mass" if for_density else "the empirical CDF is used"
    if not sample.has_spread:
        bounds = " off the bounds" if sample.n_lower or sample.n_upper else ""
        notes.append(f"There are fewer than two distinct values{bounds}, so {unsmoothed}.")
        return None
    if bandwidth is not None and not isinstance(bandwidth, str):
        return _build(sample, method, float(bandwidth))
    normal = _normal_bandwidth(sample, for_density)
    if not _NARROWEST <= normal <= _WIDEST:
        notes.append(f"The spread of the values is at the limit of floating point, so {unsmoothed}.")
        return None
    if bandwidth == "normal":
        return _build(sample, method, normal)
    if bandwidth == "iterative" or method == "kolacek":
        root = iterative_bandwidth(sample.inner, normal, for_density=for_density)
        if root is not None:
            return _build(sample, method, min(root, (sample.upper - sample.lower) / 2))
        notes.append(
            "The iterative bandwidth has no solution (few values or many ties), so the guarded one is used."
        )

    guarded, shrinkage = _guard(sample, follow_slope=method != "reflection")
    if guarded is None:
        outcome = "the narrowest was taken and the density is rough" if for_density else unsmoothed
        notes.append(f"No bandwidth kept the estimate close to the data, so {outcome}.")
    if for_density:
        return _build(sample, method, _normal_bandwidth(sample, True, min(1.0, 2 * shrinkage)))
    return Kolacek(sample, guarded.bandwidth) if guarded and method == "kolacek" else guarded


def _build(sample: Sample, method: str, bandwidth: float) -> Smoother:
    if method == "kolacek":
        return Kolacek(sample, bandwidth)
    return Reflection(sample, bandwidth, follow_slope=method == "corrected")


def _normal_bandwidth(sample: Sample, for_density: bool, shrinkage: float = 1.0) -> float:
    """Return the bandwidth that is best for normal data of this scale, at most half the support."""
    n = len(sample.inner)
    per_scale: float = 2.345 * n ** (-1 / 5) if for_density else 3.572 * n ** (-1 / 3)
    return min(per_scale * sample.scale * shrinkage, (sample.upper - sample.lower) / 2)


def _guard(sample: Sample, *, follow_slope: bool) -> tuple[Reflection | None, float]:
    """Narrow the CDF's bandwidth until the estimate stays near the data. Also return by what factor."""
    start, stray = _normal_bandwidth(sample, for_density=False), None
    for step in range(_MOST_SHRINKS + 1):
        candidate = Reflection(sample, start * _SHRINK**step, follow_slope=follow_slope)
        if (stray := candidate.stray(stray)) is None:
            return candidate, _SHRINK**step
    return None, _SHRINK**_MOST_SHRINKS


def _notes_on_ties(sample: Sample) -> list[str]:
    n = len(sample.values)
    notes = [
        f"{count:,} of {n:,} values are on the {side} bound and are kept as a point mass."
        for side, count in (("lower", sample.n_lower), ("upper", sample.n_upper))
        if count
    ]
    inner = sample.inner
    # A tie matters once its step is a good part of the whole, or taller than the sampling noise.
    run = max(2, int(min(_HEAVY_TIES * n, math.sqrt(n))))
    if (inner[run:] == inner[:-run]).any():
        notes.append(
            "Many values are tied, and were smoothed as rounded measurements. "
            "If they are counts or ratings, read the empirical results instead."
        )
    return notes
