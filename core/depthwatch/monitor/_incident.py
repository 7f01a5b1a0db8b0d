"""When an incident opens and when it ends."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from depthwatch._compile import kernel
from depthwatch._inputs import Bools, Floats, Ints
from depthwatch.monitor._effect import LARGE, SURELY_LARGE
from depthwatch.monitor._scores import Singles

# The places in an incident's state.
IS_OPEN, STREAK, HOLD, SINCE_END, MUTED = range(5)
OPENS, ENDS = 1, 2
_LONGEST_HOLD = 16
_RELAPSE_WITHIN = 4


class Policy(NamedTuple):
    """An incident opens after `grace` rows above a limit, and ends after `hold` calm ones."""

    alarm: Floats
    calm: Floats
    gated: Bools  # the statistics that wait for a change of the least size
    of_window: Bools
    grace: int
    hold: int


def fresh_incident(hold: int) -> Ints:
    """Return the state before any row."""
    return np.array([0, 0, hold, _RELAPSE_WITHIN * hold, 0])


@kernel
def decide(
    policy: Policy,
    state: Ints,
    statistics: Singles,
    sizes: NDArray[np.int8],
    scores: Floats,
    events: NDArray[np.int8],
) -> int:
    """Write each row's alarm score and whether an incident OPENS or ENDS there; return how many do."""
    count = 0
    for t in range(len(statistics)):
        score, restless = 0.0, False
        for s in range(len(policy.alarm)):
            if policy.of_window[s] and state[MUTED]:
                continue
            share = statistics[t, s] / policy.alarm[s]
            score = max(score, share if sizes[t] == SURELY_LARGE or not policy.gated[s] else min(share, 0.99))
            restless |= statistics[t, s] > policy.calm[s] and (sizes[t] >= LARGE or not policy.gated[s])
        scores[t], events[t] = score, 0
        state[MUTED] = max(0, state[MUTED] - 1)
        state[SINCE_END] += 1
        persists = not restless if state[IS_OPEN] else score > 1.0
        state[STREAK] = state[STREAK] + 1 if persists else 0
        if state[STREAK] < (state[HOLD] if state[IS_OPEN] else policy.grace):
            continue
        if state[IS_OPEN]:
            events[t], state[SINCE_END] = ENDS, 0
        else:
            # A change too faint to keep the charts up would flap, so each relapse doubles the wait.
            relapsed = state[SINCE_END] < _RELAPSE_WITHIN * state[HOLD]
            events[t] = OPENS
            state[HOLD] = min(2 * state[HOLD], _LONGEST_HOLD * policy.hold) if relapsed else policy.hold
        state[IS_OPEN], state[STREAK] = 1 - state[IS_OPEN], 0
        count += 1
    return count
