"""The ROC curve of two smoothed distribution functions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from depthwatch._inputs import Floats
from depthwatch.smoothing._sample import at_shares
from depthwatch.smoothing.cdf import KernelCdf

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
            area += _area(self.negatives, self.positives, knots[start : start + _PIECES_AT_ONCE + 1])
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


def _area(negatives: KernelCdf, positives: KernelCdf, knots: Floats) -> float:
    """Integrate F₀ dF₁ from just after the first knot through the last, exactly where both are cubics."""
    (a0, b0, c0, d0, end0), (a1, b1, c1, d1, end1) = (
        _on_thirds(cdf, knots) for cdf in (negatives, positives)
    )
    chords = (a0 + d0) @ (d1 - a1) + (d0 + end0) @ (end1 - d1)
    # The area between a cubic arc and its chord, from the two inner points' offsets from the start.
    b0, c0, d0, b1, c1, d1 = b0 - a0, c0 - a0, d0 - a0, b1 - a1, c1 - a1, d1 - a1
    bulges = 81 * (b0 @ c1 - c0 @ b1) - 24 * (b0 @ d1 - d0 @ b1) + 57 * (c0 @ d1 - d0 @ c1)
    return float(chords / 2 + bulges / 80)


def _on_thirds(cdf: KernelCdf, knots: Floats) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """Return the values at 0, ⅓, ⅔ and just short of the end of each piece, and at its end."""
    at_knots = cdf(knots)
    start, end = at_knots[:-1], at_knots[1:]
    has_jumps = cdf.method == "empirical" or len(cdf.point_masses[0]) > 0
    short_of_end = cdf.below(knots[1:]) if has_jumps else end
    third = knots[1:] / 3 - knots[:-1] / 3
    first, second = (cdf(x).clip(start, short_of_end) for x in (knots[:-1] + third, knots[1:] - third))
    return start, first, second, short_of_end, end
