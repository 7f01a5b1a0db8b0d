"""Run the monitor over a table's blocks, keeping no more than a picture needs however long it is."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from itertools import chain
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from depthwatch._inputs import Floats
from depthwatch.errors import InputError
from depthwatch.monitor import Alarm, BaselineSummary, MonitorSettings, Windows
from depthwatch.monitor.settings import MIN_REFERENCE_ROWS
from depthwatch_service.analyses.base import AnalysisResult, FloatMatrix, FloatVector, IntVector
from depthwatch_service.analyses.watching import Inputs, WatchOptions
from depthwatch_service.tables import Table

DEFAULT_REFERENCE_ROWS = 1_000
_MOST_POINTS = 4_000
_MOST_OUTLIERS_LISTED = 10_000
_VALUES_PER_UPDATE = 2_000_000  # each window brings a d x d matrix


class ScanWindows(AnalysisResult):
    """Every window of a short table; of a long one, the highest-scoring of each `stride` in a row."""

    stride: int
    row: IntVector
    time: FloatVector
    score: FloatVector = Field(description="Above 1 alarms.")
    d1: IntVector
    d2: IntVector
    location: FloatMatrix
    spread: FloatMatrix = Field(description="The robust standard deviations.")


class ScanSeries(AnalysisResult):
    """Every `stride`-th row of the watched columns."""

    stride: int
    row: IntVector
    time: FloatVector
    values: FloatMatrix


class ScanResult(AnalysisResult):
    rows: int
    columns: list[str]
    reference: Literal["first rows", "first half", "given"]
    reference_rows: int
    alarms: list[Alarm] = Field(
        description="In the order opened. `resolved_row` is null if still open at the end."
    )
    settings: MonitorSettings
    baseline: BaselineSummary = Field(description="The first baseline; relearning replaces it later.")
    counts: dict[str, Any] = Field(
        description="Rows, wild rows, missing cells and late times since the last fit."
    )
    outliers: int = Field(description="The wild rows in all.")
    outlier_rows: IntVector = Field(description=f"The first {_MOST_OUTLIERS_LISTED:,} of them.")
    windows: ScanWindows
    series: ScanSeries


def scan_blocks(
    blocks: Iterable[Table],
    options: WatchOptions,
    *,
    reference: Table | None = None,
    on_windows: Callable[[Windows, tuple[str, ...]], None] | None = None,
) -> ScanResult:
    """Return the alarms that a stream with these settings would raise on these rows."""
    from depthwatch.monitor import Watcher

    settings = options.monitor_settings()
    tables = iter(blocks)
    first = next(tables)
    inputs = Inputs.of(first, options)
    parts: Iterator[tuple[Floats, Floats | None]] = map(inputs.read, chain([first], tables))
    source: Literal["first rows", "first half", "given"]
    if reference is None:
        parts, length = _length_up_to(
            parts, max(2 * DEFAULT_REFERENCE_ROWS, (options.reference_rows or 0) + 1)
        )
        count = _reference_length(length, options.reference_rows)
        source = (
            "first half"
            if options.reference_rows is None and count < DEFAULT_REFERENCE_ROWS
            else "first rows"
        )
        watcher = Watcher(reference_rows=count, columns=inputs.columns, **asdict(settings))
    elif options.reference_rows is not None:
        raise InputError("give a reference table or a number of reference rows, not both")
    else:
        values, times = inputs.read(reference)
        source, count = "given", len(values)
        watcher = Watcher(
            reference=values, reference_timestamps=times, columns=inputs.columns, **asdict(settings)
        )

    width = len(inputs.columns)
    piece = int(np.clip(_VALUES_PER_UPDATE * settings.step // width**2, 1, 20_000))
    windows, series = _Thinned(), _Thinned()
    alarms: dict[str, Alarm] = {}
    outlier_rows: list[int] = []
    baseline, done, outliers = watcher.monitor and watcher.monitor.summary, 0, 0
    for values, times in parts:
        start = 0
        while start < len(values):
            end = start + (piece if baseline else min(piece, count - done))
            rows, stamps = values[start:end], None if times is None else times[start:end]
            update = watcher.update(rows, timestamps=stamps)
            baseline = baseline or (watcher.monitor and watcher.monitor.summary)
            alarms.update((alarm.key, alarm) for alarm in (*update.alarms, *update.resolved))
            outliers += len(update.outlier_rows)
            outlier_rows += update.outlier_rows[: _MOST_OUTLIERS_LISTED - len(outlier_rows)].tolist()
            if on_windows:
                on_windows(update.windows, inputs.columns)
            windows.add(_window_points(update.windows), rank=update.windows.score)
            numbers = np.arange(done + 1, done + len(rows) + 1)
            series.add(
                {"row": numbers, "time": numbers * np.nan if stamps is None else stamps, "values": rows}
            )
            start, done = end, done + len(rows)

    assert watcher.monitor is not None and baseline
    return ScanResult(
        rows=done,
        columns=list(inputs.columns),
        reference=source,
        reference_rows=count,
        alarms=sorted(alarms.values(), key=lambda alarm: alarm.row),
        settings=settings,
        baseline=baseline,
        counts=watcher.monitor.counts,
        outliers=outliers,
        outlier_rows=np.array(outlier_rows, dtype=np.int64),
        windows=ScanWindows(stride=windows.stride, **windows.points),
        series=ScanSeries(stride=series.stride, **series.points),
    )


class _Thinned:
    """A bounded sample of a sequence: of each run of `stride` points, the first of highest rank."""

    def __init__(self) -> None:
        self.stride = 1
        self.points: dict[str, NDArray[Any]] = {}
        self._places = np.empty(0, np.int64)
        self._ranks = np.empty(0)
        self._seen = 0

    def add(self, points: dict[str, NDArray[Any]], *, rank: Floats | None = None) -> None:
        count = len(points["row"])
        places = np.concatenate([self._places, np.arange(self._seen, self._seen + count)])
        ranks = np.concatenate([self._ranks, np.zeros(count) if rank is None else rank])
        self._seen += count
        while self._seen > _MOST_POINTS * self.stride:
            self.stride *= 2
        runs = places // self.stride
        best_first = np.lexsort((-ranks, runs))
        kept = best_first[np.diff(runs[best_first], prepend=-1) > 0]
        self._places, self._ranks = places[kept], ranks[kept]
        self.points = {
            name: np.concatenate([self.points.get(name, values[:0]), values])[kept]
            for name, values in points.items()
        }


def _window_points(windows: Windows) -> dict[str, NDArray[Any]]:
    points = {name: getattr(windows, name) for name in ("row", "time", "score", "d1", "d2", "location")}
    return {**points, "spread": window_spread(windows)}


def window_spread(windows: Windows) -> Floats:
    """Return each window's robust standard deviations."""
    return np.sqrt(np.maximum(np.diagonal(windows.scatter, axis1=1, axis2=2), 0.0))


def _length_up_to(
    parts: Iterator[tuple[Floats, Floats | None]], enough: int
) -> tuple[Iterator[tuple[Floats, Floats | None]], int]:
    """Read ahead until `enough` rows are seen or the table ends; return all the parts, and that count."""
    seen, length = [], 0
    for part in parts:
        seen.append(part)
        length += len(part[0])
        if length >= enough:
            break
    return chain(seen, parts), length


def _reference_length(length: int, asked: int | None) -> int:
    if asked is not None and length <= asked:
        raise InputError(
            f"the table has {length:,} rows, which leaves none to judge after {asked:,} reference rows"
        )
    if asked is None and length < 2 * MIN_REFERENCE_ROWS:
        raise InputError(
            f"the table has {length} rows; a scan needs {2 * MIN_REFERENCE_ROWS}, or a reference table"
        )
    return asked or min(DEFAULT_REFERENCE_ROWS, length // 2)
