"""The smallest change worth an alarm: a gate that opens once some column has moved or spread that much."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from depthwatch._compile import kernel
from depthwatch._inputs import Bools, Floats
from depthwatch.monitor._filter import WILD

_WEIGHTS = (0.2, 0.05, 0.01)
_ANCHOR_WEIGHT = 0.002
_NOISE_MARGIN = 3.0
SMALL, LARGE, SURELY_LARGE = range(3)


class Gate(NamedTuple):
    """`least` is in each column's standard deviations `sd`; 0 leaves the gate open."""

    least: float
    wandering: Bools
    level: Floats
    sd: Floats
    margins: Floats  # [level or spread][weight][column]: the noise in each estimate


class GateState(NamedTuple):
    """Moving averages of each column, in standard deviations from its anchor."""

    moments: Floats  # [mean or mean square][weight][column]
    anchors: Floats  # a wandering column's level follows it slowly
    after_wild: Bools


def fit_gate(mended: Floats, wandering: Bools, least: float) -> Gate:
    """Measure how noisy the estimates are in the reference."""
    d = mended.shape[1]
    sd = np.maximum(mended.std(axis=0), 1e-12)
    level = np.where(wandering, np.nan, mended.mean(axis=0))
    gate = Gate(least, wandering, level, sd, np.zeros((2, len(_WEIGHTS), d)))
    if least:
        state, effects = fresh_gate_state(gate), np.empty_like(gate.margins)
        for row in mended:
            _follow(gate, state, row, effects)
            gate.margins[:] += effects**2 / len(mended)
        independent = np.sqrt(np.array(_WEIGHTS) / 2)[:, None] * np.array([1.0, 0.7])[:, None, None]
        gate.margins[:] = _NOISE_MARGIN * np.maximum(np.sqrt(gate.margins) * ~wandering, independent)
    return gate


def fresh_gate_state(gate: Gate) -> GateState:
    """Return the state before any row."""
    moments = np.zeros_like(gate.margins)
    moments[1] = 1.0
    return GateState(moments, gate.level.copy(), np.zeros(1, np.bool_))


@kernel
def size_up(
    gate: Gate, state: GateState, rows: Floats, verdicts: NDArray[np.int8], out: NDArray[np.int8]
) -> None:
    """Write for each row whether the change so far is SMALL, LARGE, or SURELY_LARGE despite noise."""
    effects = np.zeros_like(gate.margins)
    for t in range(len(rows)):
        lone_outlier = verdicts[t] == WILD and not state.after_wild[0]
        state.after_wild[0] = verdicts[t] == WILD
        _follow(gate, state, rows[t, : 0 if lone_outlier else rows.shape[1]], effects)
        size = SMALL
        for moment in range(2):
            for w in range(len(_WEIGHTS)):
                for j in range(rows.shape[1]):
                    excess = abs(effects[moment, w, j]) - gate.least
                    if excess > gate.margins[moment, w, j]:
                        size = SURELY_LARGE
                    elif excess > 0 and w > 0:
                        size = max(size, LARGE)
        out[t] = size


@kernel
def _follow(gate: Gate, state: GateState, row: Floats, effects: Floats) -> None:
    reach = 2 * gate.least + 3
    for j in range(len(gate.sd)):
        known = j < len(row) and row[j] == row[j]
        if known and state.anchors[j] != state.anchors[j]:
            state.anchors[j] = row[j]
        value = min(max((row[j] - state.anchors[j]) / gate.sd[j], -reach), reach) if known else 0.0
        if gate.wandering[j]:
            state.anchors[j] += _ANCHOR_WEIGHT * (
                row[j] - state.anchors[j]
                if abs(value) == reach and state.moments[0, 1, j] ** 2 > 1
                else value * gate.sd[j]
            )
        for w in range(len(_WEIGHTS)):
            weight = _WEIGHTS[w] if known else 0.0
            mean = state.moments[0, w, j] = state.moments[0, w, j] + weight * (value - state.moments[0, w, j])
            square = state.moments[1, w, j] = state.moments[1, w, j] + weight * (
                value**2 - state.moments[1, w, j]
            )
            effects[0, w, j] = mean
            # Over a few rows a dependent column shows little of its spread, so only growth counts there.
            spread = np.sqrt(max(square - mean**2, 0.0)) - 1.0
            effects[1, w, j] = (
                spread if w == len(_WEIGHTS) - 1 and not gate.wandering[j] else max(spread, 0.0)
            )
