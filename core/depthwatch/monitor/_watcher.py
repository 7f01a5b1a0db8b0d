"""A stream's whole life in memory: learn from its first rows, watch the rest, relearn when that is due."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from depthwatch._inputs import Floats, Seed, as_matrix, column_names
from depthwatch.errors import InputError
from depthwatch.monitor._equations import without_echo
from depthwatch.monitor._learning import as_rows, as_times
from depthwatch.monitor._monitor import Monitor
from depthwatch.monitor.results import Update, Windows
from depthwatch.monitor.settings import MIN_REFERENCE_ROWS, MonitorSettings


class Watcher:
    """Does for rows in memory what the service does for a stream.

    The first `reference_rows` rows are the reference, unless `reference` is given. They count in row numbers.
    """

    def __init__(
        self,
        *,
        reference_rows: int = 1000,
        reference: ArrayLike | None = None,
        reference_timestamps: ArrayLike | None = None,
        columns: Sequence[str] | None = None,
        regimes: Mapping[str, ArrayLike] | None = None,
        rng: Seed = None,
        **settings: Any,
    ) -> None:
        if reference is None and reference_rows < MIN_REFERENCE_ROWS:
            raise InputError(f"the reference needs at least {MIN_REFERENCE_ROWS} rows, not {reference_rows}")
        self._options = {"regimes": regimes, "rng": rng, **asdict(MonitorSettings(**settings))}
        self._columns = None if columns is None else tuple(columns)
        self._needed, self._count = reference_rows, 0
        self._kept: deque[tuple[Floats, Floats]] = deque()
        self._kept_rows = 0
        self.monitor: Monitor | None = None
        if reference is not None:
            self.monitor = Monitor.fit(
                reference, timestamps=reference_timestamps, columns=columns, **self._options
            )
            self._columns, self._needed = self.monitor.columns, self.monitor.summary.reference_rows

    def update(self, rows: ArrayLike, *, timestamps: ArrayLike | None = None) -> Update:
        """Take in rows; while it learns, the result is empty."""
        if self._columns is None:
            self._columns = column_names(rows, as_matrix(rows, name="rows", allow_missing=True).shape[1])
        matrix = as_rows(rows, self._columns, "rows")
        times = as_times(timestamps, len(matrix))
        parts = []
        while len(matrix):
            room = self._needed - self._count if self.monitor is None else self.monitor.rows_until_relearn
            taken, matrix = matrix[:room], matrix[room or len(matrix) :]
            taken_times, times = times[: len(taken)], times[len(taken) :]
            self._count += len(taken)
            if room is not None:
                self._keep(taken, taken_times)
            if self.monitor is not None:
                parts.append(self.monitor.update(taken, timestamps=taken_times))
                if self.monitor.rows_until_relearn == 0:
                    parts.append(
                        Update(
                            Windows.none(len(self._columns)),
                            (),
                            self.monitor.close("relearned"),
                            np.empty(0, np.int64),
                        )
                    )
                    self._learn()
            elif self._count == self._needed:
                self._learn()
        return _joined(parts, len(self._columns))

    def _keep(self, rows: Floats, times: Floats) -> None:
        self._kept.append((rows[-self._needed :].copy(), times[-self._needed :].copy()))
        self._kept_rows += len(self._kept[-1][0])
        while self._kept_rows - len(self._kept[0][0]) >= self._needed:
            self._kept_rows -= len(self._kept.popleft()[0])

    def _learn(self) -> None:
        rows, times = (np.concatenate(part)[-self._needed :] for part in zip(*self._kept, strict=True))
        self.monitor = Monitor.fit(
            rows, timestamps=times, columns=self._columns, first_row=self._count + 1, **self._options
        )


def _joined(parts: list[Update], d: int) -> Update:
    if len(parts) == 1:
        return parts[0]
    each = [Windows.none(d), *(part.windows for part in parts)]
    return Update(
        Windows(
            *(np.concatenate([getattr(windows, field.name) for windows in each]) for field in fields(Windows))
        ),
        tuple(alarm for part in parts for alarm in part.alarms),
        tuple(alarm for part in parts for alarm in part.resolved),
        np.concatenate([np.empty(0, np.int64), *(part.outlier_rows for part in parts)]),
    )


def warm_up() -> None:
    """Compile the monitor's kernels, or load them from the cache, so that the first stream does not wait."""
    rows = np.random.default_rng(0).standard_normal((80, 2))
    monitor = Monitor.fit(rows[:40], regimes={"other": rows[40:] + 9}, window=10, min_change=0.5)
    Monitor.from_state(monitor.state()).update(rows)
    without_echo(rows, 0.5, 0.5)  # only a longer and slower reference would reach it
