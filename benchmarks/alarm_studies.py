"""The simulation studies of alarms: false alarms, delays and explanations. The tests run small versions."""

import numpy as np

from benchmarks.processes import STANDARD, normal, stream, with_outliers
from depthwatch import Monitor

QUIET_ROWS = 200
LONGEST_DELAY = 600


def run_lengths(case, reference_rows, *, asked, references, live_rows, seed=0):
    """Return rows per alarm over all runs, and the mean rows to a run's first alarm.

    Runs that never alarm add their rows to the second figure and no alarm, as censored times do.
    """
    rows_to_first = first_alarms = alarms = 0
    for number in range(references):
        rng = np.random.default_rng([seed, reference_rows, number])
        reference, live = stream(rng, case, reference_rows, live_rows)
        monitor = Monitor.fit(reference, false_alarm_every=asked)
        opened = monitor.update(with_outliers(rng, live) if case[2] else live).alarms
        alarms += len(opened)
        first_alarms += bool(opened)
        rows_to_first += opened[0].row if opened else live_rows
    return references * live_rows / max(alarms, 1), rows_to_first / max(first_alarms, 1)


def shift(size, column=0):
    """Move one column by `size` of its standard deviations."""
    return lambda rows, sd: rows + size * sd * (np.arange(rows.shape[1]) == column)


def spread(rows, sd):
    return 1.5 * rows


def correlate(rows, sd):
    return np.column_stack([rows[:, 0], 0.8 * rows[:, 0] + 0.6 * rows[:, 1], rows[:, 2:]])


def first_alarms(case, changes, *, asked, references, runs, seed=0):
    """Return, for each change, the first alarm after it in each run, or None.

    The change comes after 200 quiet rows; a run that alarms during those is left out.
    """
    found = [[] for _ in changes]
    for number in range(references):
        rng = np.random.default_rng([seed, number])
        reference, live = stream(rng, case, 2000, runs * (QUIET_ROWS + LONGEST_DELAY))
        monitor, sd = Monitor.fit(reference, false_alarm_every=asked), live.std(axis=0)
        fresh = monitor.running_state()
        soil = (lambda rows, rng=rng: with_outliers(rng, rows)) if case[2] else (lambda rows: rows)
        for rows in np.split(live, runs):
            monitor.restore(fresh)
            if monitor.update(soil(rows[:QUIET_ROWS])).alarms:
                continue
            quiet = monitor.running_state()
            for alarms, change in zip(found, changes, strict=True):
                monitor.restore(quiet)
                pieces = np.split(soil(change(rows[QUIET_ROWS:], sd)), LONGEST_DELAY // 50)
                alarms.append(
                    next((alarm for piece in pieces for alarm in monitor.update(piece).alarms), None)
                )
    return found


def mean_delay(alarms):
    """Count the first changed row as 1, and a miss as the longest delay."""
    return float(np.mean([alarm.row - QUIET_ROWS if alarm else LONGEST_DELAY for alarm in alarms]))


DELAY_CASES = {
    "normal, d = 2": (STANDARD["normal, d = 2, live outliers"], {shift(1): 21, spread: 30, correlate: 45}),
    "normal, d = 10": (STANDARD["normal, d = 10, live outliers"], {shift(1): 24, spread: 9}),
    "VAR": (STANDARD["VAR, live outliers"], {shift(1): 13, spread: 27}),
    "VAR, outliers in the reference too": (STANDARD["VAR, outliers in both"], {shift(1): 15, spread: 35}),
}
TEN_COLUMNS = (normal(10), False, True)
