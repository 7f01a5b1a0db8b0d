"""The latest rows and their times, which explanations look back on, and the running counts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from depthwatch._compile import kernel
from depthwatch._inputs import Floats, Ints
from depthwatch.monitor._filter import WILD

REMEMBERED = 300
# The places in `tallies` and `marks`.
ROWS, WILD_ROWS, LATE, REPEATED = range(4)
LATEST_TIME, PEAK_SCORE = range(2)


class History(NamedTuple):
    """`rows` and `times` are rings."""

    rows: Floats
    times: Floats
    tallies: Ints
    marks: Floats

    def followed_by(self, rows: Floats, times: Floats) -> tuple[Floats, Floats]:
        """Return the last rows and times, oldest first, as they will be once these are recorded."""
        count = self.tallies[ROWS]
        order = np.arange(max(0, count - REMEMBERED), count) % REMEMBERED
        return (
            np.concatenate([self.rows[order], rows[-REMEMBERED:]])[-REMEMBERED:],
            np.concatenate([self.times[order], times[-REMEMBERED:]])[-REMEMBERED:],
        )


def fresh_history(d: int) -> History:
    """Return the state before any row."""
    return History(
        np.zeros((REMEMBERED, d)), np.zeros(REMEMBERED), np.zeros(4, np.int64), np.array([-np.inf, 0.0])
    )


@kernel
def record(
    history: History,
    rows: Floats,
    times: Floats,
    verdicts: NDArray[np.int8],
    scores: Floats,
    window_ends: Ints,
    window_marks: Floats,
) -> None:
    """Add rows. For each window that ends among them, write its time and its highest score."""
    tallies, marks = history.tallies, history.marks
    w = 0
    for t in range(len(rows)):
        slot = tallies[ROWS] % REMEMBERED
        for j in range(rows.shape[1]):
            history.rows[slot, j] = rows[t, j]
        history.times[slot] = times[t]
        tallies[WILD_ROWS] += verdicts[t] == WILD
        tallies[LATE] += times[t] < marks[LATEST_TIME]
        tallies[REPEATED] += times[t] == marks[LATEST_TIME]
        if times[t] > marks[LATEST_TIME]:
            marks[LATEST_TIME] = times[t]
        marks[PEAK_SCORE] = max(marks[PEAK_SCORE], scores[t])
        if w < len(window_ends) and window_ends[w] == tallies[ROWS]:
            window_marks[w, 0], window_marks[w, 1] = times[t], marks[PEAK_SCORE]
            marks[PEAK_SCORE] = 0.0
            w += 1
        tallies[ROWS] += 1
