"""When an incident opens and when it ends."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from depthwatch._compile import kernel
from depthwatch._inputs import Bools, Floats, Ints
from depthwatch.monitor._effect import LARGE, SURELY_LARGE
from depthwatch.monitor._scores import Singles

# The places in an incident's counters.
IS_OPEN, STREAK, HOLD, SINCE_END, MUTED, CLEAR_ROWS, OPEN_ROWS = range(7)
CLOSED, OPENS, STAYS_OPEN, ENDS = range(4)
_LONGEST_HOLD = 16
_RELAPSE_WITHIN = 3
# How long a slow statistic may take to come down from a clear change, in holds.
_COOLING = 10
# CUSUMs stop this far above their limits, and only a clear change keeps them near there.
HEADROOM, _CLEAR = 1.25, 1.2


class Policy(NamedTuple):
    """An incident opens after `grace` rows above an `alarm` limit, and ends after `hold` calm ones."""

    alarm: Floats
    calm: Floats
    gated: Bools  # the statistics that wait for a change of the least size
    of_window: Bools
    slow: Bools
    grace: int
    hold: int


class Incident(NamedTuple):
    """The state of the one incident that the charts can have open."""

    counters: Ints
    involved: Bools  # the statistics that were high while some statistic was over its limit
    cooling: Bools  # slow ones that are still high from the last incident


def fresh_incident(policy: Policy) -> Incident:
    """Return the state before any row."""
    counters = np.zeros(OPEN_ROWS + 1, np.int64)
    counters[HOLD] = policy.hold
    return Incident(counters, np.zeros(len(policy.alarm), np.bool_), np.zeros(len(policy.alarm), np.bool_))


@kernel
def decide(
    policy: Policy,
    incident: Incident,
    statistics: Singles,
    sizes: NDArray[np.int8],
    scores: Floats,
    events: NDArray[np.int8],
) -> int:
    """Write each row's alarm score and what the incident does there; return how often it OPENS or ENDS.

    The statistics are turned into shares of their limits, and 0 where they were not heeded.
    """
    state, involved, cooling = incident
    count = 0
    for t in range(len(statistics)):
        # A change that kept the fast statistics up is over once they are down: slow ones would take ages.
        is_clear = state[CLEAR_ROWS] > max(policy.hold // 2, (state[OPEN_ROWS] - state[STREAK]) // 2)
        score, fast_score, top, restless = 0.0, 0.0, 0, False
        for s in range(len(policy.alarm)):
            high = statistics[t, s] > policy.calm[s]
            cooling[s] &= high and state[SINCE_END] < _COOLING * policy.hold
            if cooling[s] or (policy.of_window[s] and state[MUTED]):
                statistics[t, s] = 0.0
                continue
            share = statistics[t, s] / policy.alarm[s]
            share = share if sizes[t] == SURELY_LARGE or not policy.gated[s] else min(share, 0.99)
            statistics[t, s] = share
            if share > score:
                score, top = share, s
            fast_score = fast_score if policy.slow[s] else max(fast_score, share)
            counts = not (policy.slow[s] and is_clear) and (sizes[t] >= LARGE or not policy.gated[s])
            restless |= counts and (share > 1.0 or (high and involved[s]))
        scores[t], events[t] = score, STAYS_OPEN if state[IS_OPEN] else CLOSED
        state[MUTED] = max(0, state[MUTED] - 1)
        state[SINCE_END] += 1
        state[OPEN_ROWS] += 1
        state[CLEAR_ROWS] += fast_score > _CLEAR
        if is_clear and state[IS_OPEN]:
            # Its end is as plain as its start, so a return is a new incident and no relapse.
            state[HOLD] = policy.hold
        persists = not restless if state[IS_OPEN] else score > 1.0
        state[STREAK] = state[STREAK] + 1 if persists else 0
        if state[STREAK] >= (state[HOLD] if state[IS_OPEN] else policy.grace):
            # A change too faint to keep the charts up would flap, so each relapse doubles the wait.
            relapsed = involved[top] and state[SINCE_END] < _RELAPSE_WITHIN * state[HOLD]
            for s in range(len(involved)):
                cooling[s] = policy.slow[s] and (state[IS_OPEN] == 1 or cooling[s])
                involved[s] &= state[IS_OPEN] == 1
            if state[IS_OPEN]:
                events[t], state[SINCE_END] = ENDS, 0
            else:
                events[t], state[CLEAR_ROWS], state[OPEN_ROWS] = OPENS, 0, 0
                state[HOLD] = min(2 * state[HOLD], _LONGEST_HOLD * policy.hold) if relapsed else policy.hold
            state[IS_OPEN], state[STREAK] = 1 - state[IS_OPEN], 0
            count += 1
        for s in range(len(involved) if state[IS_OPEN] and score > 1.0 else 0):
            involved[s] |= statistics[t, s] * policy.alarm[s] > policy.calm[s]
    return count
