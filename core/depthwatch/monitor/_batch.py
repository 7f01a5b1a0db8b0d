"""The results of one `update`, as they are gathered."""

from functools import lru_cache

import numpy as np

from depthwatch._inputs import Ints
from depthwatch.monitor._sliding import Reports, empty_reports, windows_up_to
from depthwatch.monitor.results import Alarm, Update, Windows
from depthwatch.monitor.settings import MonitorSettings


class Batch:
    """Room for the windows of n rows that follow `start` others, and their alarms so far."""

    def __init__(self, start: int, n: int, d: int, settings: MonitorSettings) -> None:
        self._window, self._step = settings.window, settings.step
        self._before = windows_up_to(start, self._window, self._step)
        count = self.made(start + n)
        self._nothing = _nothing(d)
        self.reports = empty_reports(count, d) if count else self._nothing[0]
        self.opened: list[Alarm] = []
        self.resolved: list[Alarm] = []
        self.outlier_rows: list[Ints] = []

    def made(self, rows: int) -> int:
        """Return how many of this batch's windows end within the stream's first `rows` rows."""
        return windows_up_to(rows, self._window, self._step) - self._before

    def result(self, first_row: int) -> Update:
        """Return the results, numbered from `first_row`."""
        no_reports, no_update = self._nothing
        if self.reports is no_reports and not (self.opened or self.resolved or self.outlier_rows):
            return no_update
        (ends, d1, d2, wild, missing, regime), (time, score), location, scatter = self.reports
        return Update(
            Windows(ends + first_row, time, d1, d2, location, scatter, score, wild, missing, regime),
            tuple(sorted(self.opened, key=lambda alarm: (alarm.row, alarm.key))),
            tuple(sorted(self.resolved, key=lambda alarm: (alarm.resolved_row, alarm.key))),
            np.concatenate([no_update.outlier_rows, *self.outlier_rows]),
        )


@lru_cache(maxsize=256)
def _nothing(d: int) -> tuple[Reports, Update]:
    """Most single rows bring nothing, and making empty arrays would take longer than judging them."""
    return empty_reports(0, d), Update(Windows.none(d), (), (), np.empty(0, np.int64))
