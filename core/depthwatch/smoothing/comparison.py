"""DeLong's test of the difference between two areas under ROC curves."""

import math
from dataclasses import dataclass

import numpy as np

from depthwatch.errors import InputError
from depthwatch.smoothing._sample import as_share
from depthwatch.smoothing.roc import RocCurve


@dataclass(frozen=True, slots=True)
class RocComparison:
    """The first area minus the second, with a two-sided p-value.

    A paired `statistic` is referred to the normal; an unpaired one to Student's t on `degrees_of_freedom`.
    """

    difference: float
    difference_interval: tuple[float, float]
    confidence: float
    statistic: float
    p_value: float
    paired: bool
    covariance: float
    degrees_of_freedom: float | None
    notes: tuple[str, ...]


def compare_roc(
    first: RocCurve, second: RocCurve, *, paired: bool, confidence: float = 0.95
) -> RocComparison:
    """Test whether two scores separate their classes equally well.

    `paired` says that both were measured on the same cases, in the same order; otherwise the two samples
    are taken to be independent.
    """
    from scipy.special import stdtr, stdtrit

    confidence = as_share(confidence, "confidence")
    if first.auc_variance is None or second.auc_variance is None:
        raise InputError("comparing ROC curves needs at least two cases in each class")
    variance = first.auc_variance + second.auc_variance
    covariance, freedom = 0.0, math.inf
    if paired:
        _check_same_cases(first, second)
        # Taken from the differences, which cannot cancel to a negative variance as a sum of terms can.
        pairs = zip(first.placements(), second.placements(), strict=True)
        of_difference = sum(float(np.var(one - other, ddof=1)) / len(one) for one, other in pairs)
        covariance, variance = (variance - of_difference) / 2, of_difference
    elif variance > 0:
        freedom = variance**2 / (
            first.auc_variance**2 / (len(first.is_positive) - 1)
            + second.auc_variance**2 / (len(second.is_positive) - 1)
        )

    difference, error = first.auc - second.auc, math.sqrt(variance)
    if error > 0:
        statistic, notes = difference / error, []
    else:
        statistic = math.copysign(math.inf, difference) if difference else 0.0
        notes = ["The difference has an estimated variance of zero, so the test understates the uncertainty."]
    margin = -float(stdtrit(freedom, (1 - confidence) / 2)) * error
    return RocComparison(
        difference=difference,
        difference_interval=(max(difference - margin, -1.0), min(difference + margin, 1.0)),
        confidence=confidence,
        statistic=statistic,
        p_value=2 * float(stdtr(freedom, -abs(statistic))),
        paired=paired,
        covariance=covariance,
        degrees_of_freedom=freedom if math.isfinite(freedom) else None,
        notes=tuple(notes),
    )


def _check_same_cases(first: RocCurve, second: RocCurve) -> None:
    sizes = len(first.is_positive), len(second.is_positive)
    if sizes[0] != sizes[1]:
        raise InputError(f"paired curves need the same cases, but these have {sizes[0]:,} and {sizes[1]:,}")
    differs = first.is_positive != second.is_positive
    if differs.any():
        row = int(differs.argmax()) + 1
        raise InputError(f"paired curves need the same cases, but row {row} is positive in only one", row=row)
