"""Faults of a column rather than of the process: it goes missing, freezes, or stops being constant."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from depthwatch._compile import kernel
from depthwatch._inputs import Floats, Ints
from depthwatch.monitor._charts import OUTLIER_ALLOWANCE, bernoulli_allowance
from depthwatch.monitor._columns import describe_columns
from depthwatch.monitor._sliding import NEVER

SOUND, MISSING, FROZEN, UNFROZEN = range(4)
_LEAST_MISSING_RUN, _LEAST_FROZEN_RUN = 30, 10
# A fault ends after this many values that speak against it.
_RECOVERY = 10
# These alarms take a hundredth of the budget.
_RARITY = 100


class Rules(NamedTuple):
    """Per column: how long each kind of run must be to count."""

    missing_run: Ints
    frozen_run: Ints
    suspect_run: Ints  # from this many equal values on, the charts take the column as missing
    constant: Floats  # the value of a constant column, else NaN
    allowance: Floats  # of the CUSUM of its departures from that value
    limit: Floats
    missing_share: Floats


class Watch(NamedTuple):
    """Per column: the runs under way, and its fault."""

    last: Floats
    absent: Ints
    repeats: Ints
    recovery: Ints
    departures: Floats
    departing: Ints  # rows since `departures` was last 0
    fault: NDArray[np.int8]
    missing_cells: Ints


def fresh_watch(d: int) -> Watch:
    """Return the state before any row."""
    absent, repeats, recovery, departing, missing = np.zeros((5, d), np.int64)
    return Watch(
        np.full(d, np.nan), absent, repeats, recovery, np.zeros(d), departing, np.zeros(d, np.int8), missing
    )


def fit_rules(reference: Floats, false_alarm_every: int) -> Rules:
    """Set each run's length so that a column like the reference's hardly ever reaches it."""
    d, columns = reference.shape[1], describe_columns(reference)
    rarity = np.log(_RARITY * false_alarm_every * d)
    never = np.full((3, d), NEVER)
    rules = Rules(
        never[0],
        never[1],
        never[2],
        np.full(d, np.nan),
        np.zeros(d),
        np.zeros(d),
        np.isnan(reference).mean(axis=0),
    )
    for j in np.flatnonzero(~columns.empty):
        absent = np.isnan(reference[:, j])
        values = reference[~absent, j]
        rules.missing_run[j] = max(_LEAST_MISSING_RUN, _rare_run(absent, absent.mean(), rarity, 3))
        if columns.constant[j]:
            usual = OUTLIER_ALLOWANCE + np.mean(departs(values, columns.centre[j]))
            rules.constant[j], rules.allowance[j] = columns.centre[j], bernoulli_allowance(usual, 0.5)
            rules.limit[j] = rarity / np.log((1 - usual) / usual)
            continue
        repeats = values[1:] == values[:-1]
        levels, counts = np.unique(values, return_counts=True)
        at_mode = repeats[values[:-1] == levels[counts.argmax()]]
        chance = max(repeats.mean(), at_mode.sum() / (len(at_mode) + 10))
        rules.frozen_run[j] = max(_LEAST_FROZEN_RUN, 1 + _rare_run(repeats, chance, rarity, 4))
        rules.suspect_run[j] = min(rules.frozen_run[j], max(3, 1 + _rare_run(repeats, chance, rarity / 2, 2)))
    return rules


def lenient_rules(each: list[Rules]) -> Rules:
    """Return rules that none of several regimes breaks."""
    constants = np.array([rules.constant for rules in each])
    constant = np.where(np.all(constants == constants[0], axis=0), constants[0], np.nan)
    return Rules(*(np.max(field, axis=0) for field in zip(*each, strict=True)))._replace(constant=constant)


def _rare_run(events: NDArray[np.bool_], chance: float, rarity: float, times_longest: int) -> int:
    """Return a run's length that is rare if events are independent, and well past the longest seen."""
    edges = np.flatnonzero(np.diff(events, prepend=False, append=False))
    longest = int(np.max(edges[1::2] - edges[::2], initial=0))
    # Outliers cut the reference's runs short, and likely events come in longer runs than chance gives.
    cautious = max(chance, 1 - (1 - chance) / 2 if chance > 0.5 else 1.5 * chance, 1 / len(events))
    return max(int(np.ceil(rarity / -np.log(min(cautious, 1 - 0.5 / len(events))))), times_longest * longest)


@kernel
def _departs(value: float, constant: float) -> bool:
    return abs(value - constant) > 1e-12 * abs(constant)


def departs(values: Floats, constant: float) -> NDArray[np.bool_]:
    """Return which values differ from a constant by more than rounding."""
    with np.errstate(over="ignore"):
        different: NDArray[np.bool_] = _departs.py_func(values, constant)  # type: ignore[attr-defined]
    return different


@kernel
def screen(rules: Rules, watch: Watch, rows: Floats, out: Floats) -> int:
    """Copy rows to `out`, blanking frozen cells, up to the first that changes a fault. Return how many."""
    for t in range(len(rows)):
        changed = False
        for j in range(rows.shape[1]):
            value, fault = rows[t, j], watch.fault[j]
            out[t, j] = value
            if value != value:
                watch.missing_cells[j] += 1
                watch.absent[j] += 1
                if watch.absent[j] >= rules.missing_run[j]:
                    fault = np.int8(MISSING)
                if fault == MISSING and 3 * watch.absent[j] >= rules.missing_run[j]:
                    watch.recovery[j] = 0
            else:
                repeated = value == watch.last[j]
                watch.repeats[j] = watch.repeats[j] + 1 if repeated else 1
                watch.absent[j], watch.last[j] = 0, value
                watch.recovery[j] += fault == MISSING or (fault == FROZEN and not repeated)
                if watch.repeats[j] >= rules.suspect_run[j]:
                    out[t, j] = np.nan
                    watch.recovery[j] *= fault != FROZEN
                if watch.recovery[j] >= _RECOVERY:
                    fault, watch.recovery[j] = np.int8(SOUND), 0
                if fault == SOUND and watch.repeats[j] >= rules.frozen_run[j]:
                    fault = np.int8(FROZEN)
                if rules.constant[j] == rules.constant[j]:
                    step = _departs(value, rules.constant[j]) - rules.allowance[j]
                    total = watch.departures[j] = min(
                        max(watch.departures[j] + step, 0.0), 2 * rules.limit[j]
                    )
                    watch.departing[j] = watch.departing[j] + 1 if total > 0 else 0
                    if fault != MISSING and (total > rules.limit[j] or total == 0):
                        fault = np.int8(UNFROZEN if total else SOUND)
            changed |= fault != watch.fault[j]
            watch.fault[j] = fault
        if changed:
            return t + 1
    return len(rows)
