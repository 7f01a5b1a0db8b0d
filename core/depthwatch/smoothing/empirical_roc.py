"""The empirical ROC curve and what is read from it: areas, rates and best thresholds."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from depthwatch._compile import kernel
from depthwatch._inputs import Floats, Ints
from depthwatch.errors import InputError
from depthwatch.smoothing._sample import as_number, as_share, at_shares

_EQUAL_COSTS = 1e-13  # relative; costs are floats, so equal ones can differ by rounding


@dataclass(frozen=True, slots=True)
class OperatingPoint:
    """A threshold and its rates. A case is called positive at the threshold or beyond it."""

    threshold: float
    sensitivity: float
    specificity: float


@dataclass(frozen=True, slots=True)
class PartialAuc:
    """Part of the area, and its McClish (1989) form: ½ for chance, 1 for perfect, None under the diagonal."""

    area: float
    standardized: float | None


@dataclass(frozen=True, eq=False)
class EmpiricalRoc:
    """One point per distinct score plus one, from (0, 0) to (1, 1), joined by straight lines."""

    false_positives: Ints
    true_positives: Ints
    _scores: Floats = field(repr=False)  # distinct and descending, after multiplying by `_sign`
    _sign: float = field(repr=False)

    @property
    def n_negative(self) -> int:
        return int(self.false_positives[-1])

    @property
    def n_positive(self) -> int:
        return int(self.true_positives[-1])

    @cached_property
    def fpr(self) -> Floats:
        return self.false_positives / self.n_negative

    @cached_property
    def tpr(self) -> Floats:
        return self.true_positives / self.n_positive

    @cached_property
    def thresholds(self) -> Floats:
        """Midpoints of adjacent scores, infinite at both ends."""
        above, below = self._scores[:-1], self._scores[1:]
        middle = above / 2 + below / 2
        middle = np.where(middle > below, middle, above)  # adjacent floats have no midpoint
        thresholds: Floats = np.concatenate([[math.inf], middle, [-math.inf]])
        return self._sign * thresholds

    def sensitivity_at(self, specificity: ArrayLike) -> Floats:
        """Interpolate the curve at each specificity, taking the top of a vertical piece."""
        return at_shares(
            lambda rates: self._interpolate(rates, by_specificity=True), specificity, "specificity"
        )

    def specificity_at(self, sensitivity: ArrayLike) -> Floats:
        """Interpolate the curve at each sensitivity, taking the best end of a level piece."""
        return at_shares(
            lambda rates: self._interpolate(rates, by_specificity=False), sensitivity, "sensitivity"
        )

    def partial_auc(
        self,
        *,
        specificity: tuple[float, float] | None = None,
        sensitivity: tuple[float, float] | None = None,
    ) -> PartialAuc:
        """Return the area over a range of specificity, or of sensitivity, such as (0.8, 1)."""
        span = sensitivity if specificity is None else specificity
        if span is None or (specificity is not None and sensitivity is not None):
            raise InputError("a partial AUC needs a range of either specificity or sensitivity")
        ends = sorted(as_number(end, "the range of a partial AUC") for end in np.ravel(span).tolist())
        if len(ends) != 2 or not 0 <= ends[0] < ends[1] <= 1:
            raise InputError(
                f"the range of a partial AUC must be two different rates from 0 to 1, not {span}"
            )
        low, high = ends
        along, height = self._axes(by_specificity=specificity is not None)
        cut = along.clip(low, high)
        pieces = np.flatnonzero(cut[1:] > cut[:-1])
        middle = (cut[pieces] + cut[pieces + 1]) / 2
        area = float(np.diff(cut)[pieces] @ _on_pieces(along, height, pieces, middle))
        chance = (high - low) * (1 - (low + high) / 2)
        gain = (area - chance) / (high - low - chance)
        return PartialAuc(area, (1 + max(gain, 0.0)) / 2 if gain > -1e-12 else None)

    def youden(self) -> tuple[OperatingPoint, ...]:
        """Return every threshold that maximises sensitivity + specificity, lowest first."""
        merit = self.true_positives * self.n_negative - self.false_positives * self.n_positive
        return self._points(np.flatnonzero(merit == merit.max()))

    def least_cost(
        self, *, miss_cost: float = 1.0, false_alarm_cost: float = 1.0, prevalence: float | None = None
    ) -> tuple[OperatingPoint, ...]:
        """Return every threshold of least expected cost, lowest first.

        `prevalence` is the share of positives where the threshold will be used; by default, the sample's.
        """
        for name, value in (("miss_cost", miss_cost), ("false_alarm_cost", false_alarm_cost)):
            if not 0 < as_number(value, name) < math.inf:
                raise InputError(f"{name} must be positive and finite, not {value}")
        in_sample = self.n_positive / (self.n_positive + self.n_negative)
        share = in_sample if prevalence is None else as_share(prevalence, "prevalence")
        missed = (self.n_positive - self.true_positives) / self.n_positive
        cost = miss_cost * share * missed + false_alarm_cost * (1 - share) * self.fpr
        return self._points(np.flatnonzero(cost <= cost.min() * (1 + _EQUAL_COSTS)))

    def area_and_variance(self) -> tuple[float, float | None]:
        """Return the area, and DeLong's estimate of its variance unless a class has a single case."""
        area, variance = _delong(self.false_positives, self.true_positives)
        return area, variance if min(self.n_negative, self.n_positive) > 1 else None

    def placements(self) -> tuple[Floats, Floats]:
        """Return the negatives' and the positives' placements, in the order of the curve.

        A case's placement is the share of the other class on the expected side of it, ties counting ½.
        """
        false, true = self.false_positives, self.true_positives
        of_negatives = np.repeat(true[:-1] + true[1:], np.diff(false))
        of_positives = 2 * self.n_negative - np.repeat(false[:-1] + false[1:], np.diff(true))
        return of_negatives / (2 * self.n_positive), of_positives / (2 * self.n_negative)

    def _axes(self, *, by_specificity: bool) -> tuple[Floats, Floats]:
        """Return one rate ascending, and the other, which then descends."""
        specificity = (self.n_negative - self.false_positives) / self.n_negative
        return (specificity[::-1], self.tpr[::-1]) if by_specificity else (self.tpr, specificity)

    def _interpolate(self, rates: Floats, *, by_specificity: bool) -> Floats:
        along, height = self._axes(by_specificity=by_specificity)
        # A rate such as 1 - 0.7 is a rounding error past the corner that it means.
        ends = along.searchsorted(rates - 1e-15)
        found = np.ones(len(rates))
        found[ends > 0] = _on_pieces(along, height, ends[ends > 0] - 1, rates[ends > 0])
        return found

    def _points(self, indices: Ints) -> tuple[OperatingPoint, ...]:
        indices = indices[:: -int(self._sign)]
        specificity = (self.n_negative - self.false_positives[indices]) / self.n_negative
        return tuple(
            map(
                OperatingPoint, *np.array([self.thresholds[indices], self.tpr[indices], specificity]).tolist()
            )
        )


def _on_pieces(along: Floats, height: Floats, pieces: Ints, positions: Floats) -> Floats:
    remaining = np.maximum(along[pieces + 1] - positions, 0) / (along[pieces + 1] - along[pieces])
    return height[pieces + 1] + remaining * (height[pieces] - height[pieces + 1])


def empirical_roc(negatives: Floats, positives: Floats, sign: float) -> EmpiricalRoc:
    """Build the curve from each class's sorted scores; `sign` is -1 where positives score lower."""
    if sign < 0:
        negatives, positives = -negatives[::-1], -positives[::-1]
    n = len(negatives) + len(positives)
    scores, false, true = np.empty(n), np.zeros(n + 1, np.int64), np.zeros(n + 1, np.int64)
    distinct = _merge_downwards(negatives, positives, scores, false, true)
    return EmpiricalRoc(false[: distinct + 1], true[: distinct + 1], scores[:distinct], sign)


@kernel
def _merge_downwards(negatives: Floats, positives: Floats, scores: Floats, false: Ints, true: Ints) -> int:
    """List the distinct scores from the top, with each class's count so far, and return their number."""
    i, j = len(negatives), len(positives)
    distinct = 0
    previous = math.inf
    while i + j > 0:
        negative = negatives[i - 1] if i > 0 else -math.inf
        positive = positives[j - 1] if j > 0 else -math.inf
        # Counting with booleans avoids a branch that could not be predicted.
        i -= negative >= positive
        j -= negative < positive
        score = max(negative, positive)
        distinct += score != previous
        scores[distinct - 1] = previous = score
        false[distinct] = len(negatives) - i
        true[distinct] = len(positives) - j
    return distinct


@kernel
def _delong(false: Ints, true: Ints) -> tuple[float, float]:
    """Return the mean placement, from whole counts of pairs, and its variance."""
    n_negative, n_positive = false[-1], true[-1]
    doubled_wins = 0
    for i in range(1, len(false)):
        doubled_wins += (false[i] - false[i - 1]) * (true[i] + true[i - 1])
    area = doubled_wins / (2 * n_negative * n_positive)
    of_negatives = of_positives = 0.0
    for i in range(1, len(false)):
        of_negatives += (false[i] - false[i - 1]) * ((true[i] + true[i - 1]) / (2 * n_positive) - area) ** 2
        of_positives += (true[i] - true[i - 1]) * (
            1 - (false[i] + false[i - 1]) / (2 * n_negative) - area
        ) ** 2
    return area, of_negatives / (n_negative * (n_negative - 1)) + of_positives / (
        n_positive * (n_positive - 1)
    )
