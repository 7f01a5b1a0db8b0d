"""Named regimes: which one the stream is in, and whether they follow each other as they used to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from depthwatch._compile import kernel
from depthwatch._inputs import Floats, Ints
from depthwatch.monitor._baseline import Baseline
from depthwatch.monitor._filter import BLANK, WILD, FilterState, empty_filtered, filter_rows

# Another regime takes over once it leads by this log likelihood; one row adds at most _MOST_PER_ROW.
_LEAD, _MOST_PER_ROW = 10.0, 3.0
# Transitions are judged once this many switches have been seen.
_LEAST_SWITCHES = 8
_FORGETTING = 0.02
_RARITY = 20


class Choice(NamedTuple):
    """The closest regime, each regime's lead over it, and a filter for each."""

    active: Ints
    leads: Floats
    filters: tuple[FilterState, ...]


class Transitions(NamedTuple):
    """Counts of the regimes of successive windows, [from][to]."""

    usual: Floats  # leaves out the windows under suspicion
    recent: Floats
    suspect: Floats
    marks: Floats  # the last label or -1, the CUSUM, and the windows since it was 0


def closest_regimes(baselines: Sequence[Baseline], choice: Choice, rows: Floats) -> Ints:
    """Return the regime that each row belongs to, judging by it and the rows before."""
    fits = np.empty((len(rows), len(baselines)))
    blank = np.zeros(len(rows), dtype=bool)
    for k, (baseline, state) in enumerate(zip(baselines, choice.filters, strict=True)):
        columns, model = baseline.columns, baseline.panel.model
        filtered = empty_filtered(*rows.shape)
        filter_rows(model, state, columns.scaled(rows), baseline.panel.patience, filtered)
        # A constant column is a very narrow one.
        widths = np.log(columns.unit * np.where(columns.constant, 1e-9, model.sd))
        strays = np.any(
            columns.constant & ~columns.empty & (np.abs(rows - columns.centre) > 1e-9 * columns.unit), axis=1
        )
        fits[:, k] = -np.sum(
            filtered.innovations**2 / 2 + widths * (~np.isnan(rows) & ~columns.empty), axis=1
        )
        fits[(filtered.verdicts == WILD) | strays, k] = -np.inf
        blank |= filtered.verdicts == BLANK
    fits[blank] = 0.0
    regimes = np.empty(len(rows), np.int64)
    _follow(fits, choice.active, choice.leads, regimes)
    return regimes


@kernel
def _follow(fits: Floats, active: Ints, leads: Floats, out: Ints) -> None:
    for t in range(len(fits)):
        best, leader = -np.inf, 0
        for k in range(len(leads)):
            best = max(best, fits[t, k])
        if best > -np.inf:
            own = max(fits[t, active[0]] - best, -_MOST_PER_ROW)
            for k in range(len(leads)):
                leads[k] = max(leads[k] + max(fits[t, k] - best, -_MOST_PER_ROW) - own, 0.0)
                leader = k if leads[k] > leads[leader] else leader
            if leads[leader] > _LEAD:
                active[0] = leader
                for k in range(len(leads)):
                    leads[k] = 0.0
        out[t] = active[0]


def fresh_transitions(n_regimes: int) -> Transitions:
    """Return the state before any window."""
    usual, recent, suspect = np.zeros((3, n_regimes, n_regimes))
    return Transitions(usual, recent, suspect, np.array([-1.0, 0.0, 0.0]))


def note_window(state: Transitions, label: int, windows_per_false_alarm: float) -> float:
    """Count a window's label, -1 for none. Return the evidence of unusual transitions: above 1 it alarms.

    That is a CUSUM of how much better the recent transitions predicted the label than the usual ones.
    """
    source, target, size = int(state.marks[0]), label, len(state.usual)
    state.marks[0] = target
    limit = float(np.log(_RARITY * max(windows_per_false_alarm, 10.0)))
    # Windows of no regime have an alarm of their own.
    if min(source, target) < 0:
        return float(state.marks[1]) / limit
    if state.usual.sum() - np.trace(state.usual) >= _LEAST_SWITCHES:
        usual = (state.usual[source, target] + 0.5) / (state.usual[source].sum() + 0.5 * size)
        recent = (state.recent[source, target] + 5 * usual) / (state.recent[source].sum() + 5)
        state.marks[1] = np.clip(state.marks[1] + np.log(recent / usual), 0.0, 1.5 * limit)
    state.recent[source] *= 1 - _FORGETTING
    state.recent[source, target] += 1
    state.suspect[source, target] += 1
    state.marks[2] += 1
    if state.marks[1] == 0:
        state.usual[:] += state.suspect
        state.suspect[:] = state.marks[2] = 0
    return float(state.marks[1]) / limit


def transitions_sentence(state: Transitions, names: Sequence[str]) -> str:
    """Name the switch whose rate has changed most."""
    size = len(names)
    before, after = (
        counts / np.maximum(counts.sum(axis=1, keepdims=True), 1) for counts in (state.usual, state.suspect)
    )
    surprise = np.abs(np.sqrt(after) - np.sqrt(before)) * np.sqrt(state.suspect.sum(axis=1, keepdims=True))
    i, j = divmod(int(np.argmax(surprise * (1 - np.eye(size)))), size)
    rates = f"after {after[i, j]:.1%} of its windows, against {before[i, j]:.1%} before"
    return f"{names[i]} now turns into {names[j]} {rates}."
