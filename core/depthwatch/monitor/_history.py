"""The latest rows and their times, which explanations look back on, and the running counts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from depthwatch._compile import kernel
from depthwatch._inputs import Floats, Ints
from depthwatch.monitor._filter import WILD
from depthwatch.monitor._incident import OPENS, STAYS_OPEN
from depthwatch.monitor._sliding import Reports

REMEMBERED = 300
# The places in `tallies` and `marks`.
ROWS, WILD_ROWS, LATE, REPEATED, WINDOWS, LABEL = range(6)
LATEST_TIME, PEAK_SCORE = range(2)


class History(NamedTuple):
    """`rows` and `times` are rings."""

    rows: Floats
    times: Floats
    tallies: Ints
    marks: Floats
    transitions: Ints  # between the windows' regimes, [from][to], with none last

    def followed_by(self, rows: Floats, times: Floats) -> tuple[Floats, Floats]:
        """Return the last rows and times, oldest first, as they will be once these are recorded."""
        count = self.tallies[ROWS]
        order = np.arange(max(0, count - REMEMBERED), count) % REMEMBERED
        return (
            np.concatenate([self.rows[order], rows[-REMEMBERED:]])[-REMEMBERED:],
            np.concatenate([self.times[order], times[-REMEMBERED:]])[-REMEMBERED:],
        )


def fresh_history(d: int, n_regimes: int) -> History:
    """Return the state before any row."""
    return History(
        np.zeros((REMEMBERED, d)),
        np.zeros(REMEMBERED),
        np.zeros(LABEL + 1, np.int64),
        np.array([-np.inf, 0.0]),
        np.zeros((n_regimes + 1, n_regimes + 1), np.int64),
    )


@kernel
def record(
    history: History,
    rows: Floats,
    times: Floats,
    verdicts: NDArray[np.int8],
    scores: Floats,
    events: NDArray[np.int8],
    regime: int,
    reports: Reports,
    made: int,
    last: int,
) -> int:
    """Add rows, complete the reports `made` to `last` of the windows among them, and count the wild rows."""
    tallies, marks = history.tallies, history.marks
    wild = 0
    for t in range(len(rows)):
        slot = tallies[ROWS] % REMEMBERED
        for j in range(rows.shape[1]):
            history.rows[slot, j] = rows[t, j]
        history.times[slot] = times[t]
        wild += verdicts[t] == WILD
        tallies[LATE] += times[t] < marks[LATEST_TIME]
        tallies[REPEATED] += times[t] == marks[LATEST_TIME]
        if times[t] > marks[LATEST_TIME]:
            marks[LATEST_TIME] = times[t]
        marks[PEAK_SCORE] = max(marks[PEAK_SCORE], scores[t])
        if made < last and reports.counts[0, made] == tallies[ROWS]:
            label = -1 if events[t] == OPENS or events[t] == STAYS_OPEN else regime
            if tallies[WINDOWS]:
                history.transitions[tallies[LABEL], label] += 1
            tallies[WINDOWS] += 1
            reports.counts[5, made] = tallies[LABEL] = label
            reports.marks[0, made], reports.marks[1, made] = times[t], marks[PEAK_SCORE]
            marks[PEAK_SCORE] = 0.0
            made += 1
        tallies[ROWS] += 1
    tallies[WILD_ROWS] += wild
    return wild
