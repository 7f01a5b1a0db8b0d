"""The charts. Each is a few statistics; a statistic is a line of `statistics`, run by one kernel.

To add one, give it a family of scores (`_scores`), a way to accumulate them and a share of the budget.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from depthwatch._compile import summing_kernel
from depthwatch._inputs import Ints
from depthwatch.monitor._scores import STANDARDISED, Singles, families
from depthwatch.monitor.settings import MonitorSettings

# The share of wild rows that the promise allows for, beyond those of the reference.
OUTLIER_ALLOWANCE = 0.05
# A blank score (a wild row, a missing cell) is no evidence, so it hardly wears down what has built up.
_BLANK_PACE = 0.03

# Ways to accumulate: the largest CUSUM upwards, downwards or either way, the squared length
# of an EWMA, or the largest score as it is. WINDOW statistics come from the sliding window.
UP, DOWN, EITHER, LENGTH, PEAK, WINDOW = range(6)


@dataclass(frozen=True, slots=True)
class Statistic:
    """`tuning` is a CUSUM's allowance, an EWMA's weight or a window's length."""

    chart: str
    family: str
    method: int
    tuning: float
    share: float
    slow: bool = False

    @property
    def least_tail_scale(self) -> float:
        """The least rise, in theory, that makes it e times rarer; a simulation may show too little."""
        if self.method == WINDOW:
            return 0.17 / self.tuning
        if self.method == LENGTH:
            return self.tuning / 2
        if self.method == PEAK:
            return 0.8
        return 0.15 if self.family == "wild" else 0.2 / self.tuning


class Plan(NamedTuple):
    """The statistics of scores, as the kernel takes them."""

    layout: Ints  # [statistic]: method, first score, number of scores, place in the sums, whether 0 is blank
    tuning: Singles
    slack: Singles  # [score]: how far its mean may stray unnoticed
    caps: Singles  # CUSUMs stop here, so that they come down soon after a change ends


def patience_for(false_alarm_every: int) -> int:
    """Return the length of a run of rows that the allowed outliers as good as never fill."""
    return int(np.ceil(np.log(100 * false_alarm_every) / -np.log(OUTLIER_ALLOWANCE)))


def statistics(
    settings: MonitorSettings, d: int, reference_rows: int, wild_share: float, *, wandering: bool = False
) -> list[Statistic]:
    """Return the statistics of the chosen charts, with the window's ones last."""
    # A slower chart would mostly watch the error in the reference's own means.
    slow = float(np.clip(5 / np.sqrt(reference_rows), 0.12, 0.4))
    usual = min(wild_share + OUTLIER_ALLOWANCE, 0.5)
    table = [
        Statistic("column", "shift", EITHER, 0.5, 24),
        Statistic("column", "shift", EITHER, 1.0, 3),
        Statistic("column", "shift", EITHER, slow, 5, slow=True),
        Statistic("location", "innovation", LENGTH, 0.12, 6),
        Statistic("location", "innovation", LENGTH, slow / 6, 3, slow=True),
        # No other chart sees a step in a wandering column.
        Statistic("level", "jump", PEAK, 0.0, 12 if wandering else 3),
        Statistic("scale", "radius", UP, float(np.clip(0.33 * np.sqrt(d), 0.35, 1.2)), 20),
        Statistic("scale", "radius", UP, slow * 1.5, 3, slow=True),
        Statistic("scale", "radius", DOWN, 0.35, 3),
        Statistic("scale", "size", UP, 0.5, 4),
        Statistic("scale", "size", DOWN, 0.3, 1),
        Statistic("correlation", "pair", EITHER, 0.36, 8),
        Statistic("correlation", "pair", LENGTH, 0.025, 2),
        Statistic("dynamics", "lag", EITHER, 0.4, 3),
        Statistic("dynamics", "lag", LENGTH, 0.025, 1),
        Statistic("burst", "wild", UP, bernoulli_allowance(usual, 0.9), 2),
        Statistic("burst", "wild", UP, bernoulli_allowance(usual, usual + 0.2), 2),
    ]
    lengths = (settings.window, *settings.extra_windows)
    for length in lengths:
        sides = (("d1", "d1", 2), ("d2", "d2 up", 1.5), ("d2", "d2 down", 0.5))
        table += [
            Statistic(chart, side, WINDOW, length, share / len(lengths)) for chart, side, share in sides
        ]
    empty = {name for name, place in families(d).items() if place.start == place.stop}
    return [line for line in table if line.chart in settings.charts and line.family not in empty]


def bernoulli_allowance(usual: float, changed: float) -> float:
    """Return the allowance that makes a CUSUM of 0s and 1s the likelihood ratio of the two rates."""
    per_miss = np.log((1 - usual) / (1 - changed))
    return float(per_miss / (per_miss + np.log(changed / usual)))


def plan_for(table: list[Statistic], d: int) -> Plan:
    """Lay out the statistics of scores, without slack or caps."""
    of_scores = [line for line in table if line.method != WINDOW]
    layout, used = np.zeros((len(of_scores), 5), np.int64), 0
    for s, line in enumerate(of_scores):
        place = families(d)[line.family]
        layout[s] = line.method, place.start, place.stop - place.start, used, line.family in STANDARDISED
        used += (place.stop - place.start) * (2 if line.method == EITHER else 1)
    tuning = np.array([line.tuning for line in of_scores], np.float32)
    slack = np.zeros(families(d)["wild"].stop, np.float32)
    return Plan(layout, tuning, slack, np.full(len(of_scores), np.inf, np.float32))


def fresh_sums(plan: Plan) -> Singles:
    """Return the accumulators before any row."""
    sizes = plan.layout[:, 2] * np.where(plan.layout[:, 0] == EITHER, 2, 1)
    return np.zeros(sizes.sum(), np.float32)


@summing_kernel
def accumulate(plan: Plan, sums: Singles, scores: Singles, out: Singles) -> None:
    """Write each row's statistics to the first columns of `out`."""
    zero, one = np.float32(0.0), np.float32(1.0)
    # Floats that are not negative order as their bits do, and only an integer maximum is vectorised.
    bits, out_bits = sums.view(np.int32), out.view(np.int32)
    for s in range(len(plan.layout)):
        method, tuning, cap = plan.layout[s, 0], plan.tuning[s], plan.caps[s]
        first, count = np.uint64(plan.layout[s, 1]), np.uint64(plan.layout[s, 2])
        at, idle = np.uint64(plan.layout[s, 3]), np.float32(_BLANK_PACE if plan.layout[s, 4] else 1.0)
        span = count + count if method == EITHER else count
        sign = -one if method == DOWN else one
        for t in range(len(scores)):
            if method == LENGTH:
                total = zero
                for i in range(count):
                    score = scores[t, first + i]
                    sums[at + i] += (one if score else idle) * tuning * (score - sums[at + i])
                    total += max(abs(sums[at + i]) - plan.slack[first + i], zero) ** 2
                out[t, s] = total
                continue
            if method == PEAK:
                for i in range(count):
                    sums[at + i] = scores[t, first + i]
            else:
                for i in range(count):
                    score = scores[t, first + i]
                    step = sign * score - (one if score else idle) * (tuning + plan.slack[first + i])
                    sums[at + i] = min(max(sums[at + i] + step, zero), cap)
                for i in range(span - count):
                    score = scores[t, first + i]
                    step = -score - (one if score else idle) * (tuning + plan.slack[first + i])
                    sums[at + count + i] = min(max(sums[at + count + i] + step, zero), cap)
            largest = np.int32(0)
            for i in range(span):
                largest = max(largest, bits[at + i])
            out_bits[t, s] = largest
