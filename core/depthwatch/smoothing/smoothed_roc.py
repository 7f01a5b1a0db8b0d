"""The ROC curve of two smoothed distribution functions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from depthwatch._compile import kernel
from depthwatch._inputs import Floats
from depthwatch.smoothing._sample import at_shares
from depthwatch.smoothing.cdf import KernelCdf

_Pieces = tuple[Floats, Floats, Floats]

_CURVE_STEPS = 128
_PIECES_AT_ONCE = 8192  # keeps the working arrays in the processor's cache
_ROUNDING = 1e-15


@dataclass(frozen=True, eq=False)
class SmoothedRoc:
    """The curve that the two classes' fitted distributions trace, straight across point masses."""

    negatives: KernelCdf
    positives: KernelCdf
    direction: str

    @property
    def fpr(self) -> Floats:
        return self._polyline[0]

    @property
    def tpr(self) -> Floats:
        return self._polyline[1]

    @property
    def notes(self) -> tuple[str, ...]:
        fits = (("negatives", self.negatives), ("positives", self.positives))
        return tuple(f"Smoothing the {name}: {note}" for name, cdf in fits for note in cdf.notes)

    @cached_property
    def auc(self) -> float:
        """The area under this curve. DeLong's interval belongs to the empirical area, not to this one."""
        knots = np.unique(np.concatenate([self.negatives.knots(), self.positives.knots()]))
        area = float(self.negatives(knots[0]) * self.positives(knots[0])) / 2
        for start in range(0, len(knots) - 1, _PIECES_AT_ONCE):
            part = knots[start : start + _PIECES_AT_ONCE + 1]
            area += _area(part, self.negatives.pieces(part), self.positives.pieces(part))
        return min(max(area if self.direction == "higher" else 1 - area, 0.0), 1.0)

    def __call__(self, fpr: ArrayLike) -> Floats:
        """Return the true-positive rate at each false-positive rate, taking the top of a vertical piece."""
        return at_shares(self._tpr, fpr, "fpr")

    def sensitivity_at(self, specificity: ArrayLike) -> Floats:
        """Return the true-positive rate at each specificity."""
        return at_shares(lambda rates: self._tpr(1 - rates), specificity, "specificity")

    def _tpr(self, fpr: Floats) -> Floats:
        higher = self.direction == "higher"
        level = 1 - fpr if higher else fpr
        threshold = self.negatives.quantile((level + (-_ROUNDING if higher else _ROUNDING)).clip(0, 1))
        before = self.negatives.below(threshold)
        jump = self.negatives(threshold) - before
        crossed = np.divide(level - before, jump, out=np.full(len(fpr), float(not higher)), where=jump > 0)
        share = self.positives.below(threshold)
        share += crossed.clip(0, 1) * (self.positives(threshold) - share)
        return np.where(fpr == 1, 1.0, 1 - share if higher else share)

    @cached_property
    def _polyline(self) -> tuple[Floats, Floats]:
        """Points at most 1/128 apart in each rate, except across a point mass."""
        fits = (self.negatives, self.positives)
        levels = np.linspace(0, 1, _CURVE_STEPS + 1)
        thresholds = np.unique([cdf.quantile(levels) for cdf in fits])
        sides = [np.column_stack([cdf.below(thresholds), cdf(thresholds)]).ravel() for cdf in fits]
        shares = np.column_stack([[0, 0], np.array(sides), [1, 1]])
        shares = shares[:, np.append(True, np.diff(shares).any(axis=0))]
        fpr, tpr = 1 - shares[:, ::-1] if self.direction == "higher" else shares
        return fpr, tpr


@kernel
def _area(knots: Floats, across: _Pieces, up: _Pieces) -> float:
    """Integrate F₀ dF₁ from just after the first knot through the last, exactly where both are cubics."""
    (x_before, x, x_slope), (y_before, y, y_slope) = across, up
    area = 0.0
    for i in range(1, len(knots)):
        half_width = knots[i] / 2 - knots[i - 1] / 2
        dx, dy = x_before[i] - x[i - 1], y_before[i] - y[i - 1]
        x0, x1 = _bend(x_slope[i - 1], half_width, dx), _bend(x_slope[i], half_width, dx)
        y0, y1 = _bend(y_slope[i - 1], half_width, dy), _bend(y_slope[i], half_width, dy)
        chord = (x[i - 1] + dx / 2) * dy
        bulge = (dy * (x0 - x1) - dx * (y0 - y1)) / 12 - (x0 * y1 - x1 * y0) / 60
        jump = (x_before[i] + x[i]) / 2 * (y[i] - y_before[i])
        area += chord + bulge + jump
    return area


@kernel
def _bend(slope: float, half_width: float, rise: float) -> float:
    """Return how much more a piece would rise along the tangent at one end than it does."""
    # No rising cubic exceeds four times its chord's slope; rounding can, across a vast gap.
    return 0.0 if np.isnan(slope) else min(slope * half_width * 2, 4 * rise) - rise
