"""ROC analysis of one score: the area with its interval, and both curves."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from depthwatch._inputs import Bools, Floats, as_vector, check_choice
from depthwatch.smoothing._fit import Bandwidth, check_options, fit
from depthwatch.smoothing._labels import Label, split_labels
from depthwatch.smoothing._sample import Sample, as_share, checked_support
from depthwatch.smoothing.cdf import KernelCdf
from depthwatch.smoothing.empirical_roc import EmpiricalRoc, empirical_roc
from depthwatch.smoothing.smoothed_roc import SmoothedRoc


@dataclass(frozen=True, eq=False)
class RocCurve:
    """How well a score separates two classes.

    `auc` is the empirical area. Its variance and interval are DeLong's, and None if a class has one case.
    `direction` is the side, "higher" or "lower", on which the `positive` class was taken to score.
    """

    auc: float
    auc_variance: float | None
    auc_interval: tuple[float, float] | None
    confidence: float
    direction: str
    positive: Label
    negative: Label
    n_positive: int
    n_negative: int
    notes: tuple[str, ...]
    empirical: EmpiricalRoc = field(repr=False)
    is_positive: Bools = field(repr=False)
    _scores: tuple[Floats, Floats] = field(repr=False)  # negatives' and positives', in the caller's order
    _smooth: Callable[[], SmoothedRoc] = field(repr=False)

    @cached_property
    def smoothed(self) -> SmoothedRoc:
        """The smoothed curve, fitted on first use."""
        return self._smooth()

    def placements(self) -> tuple[Floats, Floats]:
        """Return DeLong's placement of each negative, then of each positive, in the order given."""
        by_case = (np.empty(self.n_negative), np.empty(self.n_positive))
        for out, scores, in_order in zip(by_case, self._scores, self.empirical.placements(), strict=True):
            out[scores.argsort()[:: -1 if self.direction == "higher" else 1]] = in_order
        return by_case


def roc_curve(
    scores: ArrayLike,
    labels: ArrayLike,
    *,
    positive: Label | None = None,
    direction: str = "higher",
    confidence: float = 0.95,
    lower: float | None = None,
    upper: float | None = None,
    method: str = "corrected",
    bandwidth: Bandwidth = "auto",
    names: tuple[str, str] = ("scores", "labels"),
) -> RocCurve:
    """Measure how well scores separate two classes (DeLong, DeLong and Clarke-Pearson, 1988).

    Parameters
    ----------
    scores, labels : array_like, shape (n,)
        Finite scores, and each one's class as text, a number or a boolean.
    positive : optional
        The label of the class to detect. Needed unless the labels are 0/1, -1/1, false/true, no/yes or
        negative/positive.
    direction : {"higher", "lower", "auto"}
        The side on which positives score. "auto" goes by the class medians, which flatters a useless score.
    confidence : float
        The level of `auc_interval`.
    lower, upper, method, bandwidth
        How each class is smoothed, as in `kernel_cdf`. They do not affect the empirical results.
    names : (str, str)
        What error messages call the scores and the labels.
    """
    check_choice(direction, ("higher", "lower", "auto"), name="direction")
    confidence = as_share(confidence, "confidence")
    values = as_vector(scores, name=names[0])
    low, high = checked_support(values, lower, upper, names[0])
    is_positive, positive, negative = split_labels(labels, positive, len(values), names[1])
    by_class = values.compress(~is_positive), values.compress(is_positive)
    negatives, positives = np.sort(by_class[0]), np.sort(by_class[1])
    check_options(method, bandwidth, low, high, max(len(negatives), len(positives)))

    notes = []
    if direction == "auto":
        direction = "higher" if np.median(positives) >= np.median(negatives) else "lower"
        notes.append(f"The direction ({direction}) was chosen from the medians, which flatters a weak score.")
    empirical = empirical_roc(negatives, positives, 1.0 if direction == "higher" else -1.0)
    auc, variance = empirical.area_and_variance()
    interval = None
    if variance is not None:
        margin = -NormalDist().inv_cdf((1 - confidence) / 2) * math.sqrt(variance)
        interval = max(auc - margin, 0.0), min(auc + margin, 1.0)
    samples = Sample(negatives, low, high), Sample(positives, low, high)
    return RocCurve(
        auc=auc,
        auc_variance=variance,
        auc_interval=interval,
        confidence=confidence,
        direction=direction,
        positive=positive,
        negative=negative,
        n_positive=len(positives),
        n_negative=len(negatives),
        notes=(*notes, *_notes_on_area(auc, interval, direction)),
        empirical=empirical,
        is_positive=is_positive,
        _scores=by_class,
        _smooth=partial(_smoothed, samples, direction, method, bandwidth),
    )


def _smoothed(
    samples: tuple[Sample, Sample], direction: str, method: str, bandwidth: Bandwidth
) -> SmoothedRoc:
    negatives, positives = (
        KernelCdf(*fit(sample, method, bandwidth, for_density=False)) for sample in samples
    )
    return SmoothedRoc(negatives, positives, direction)


def _notes_on_area(auc: float, interval: tuple[float, float] | None, direction: str) -> list[str]:
    notes = []
    if interval is None:
        notes.append("The AUC has no interval, which needs two cases in each class.")
    elif interval[0] == interval[1]:
        cause = "All scores are equal" if auc == 0.5 else "The classes do not overlap"
        notes.append(f"{cause}, so the AUC's interval has zero width and understates the uncertainty.")
    if auc < 0.5:
        notes.append(f"The AUC is below 0.5 with positives taken to score {direction}. It was not flipped.")
    return notes
