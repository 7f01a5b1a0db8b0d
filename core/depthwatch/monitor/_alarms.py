"""The open alarms, and how each kind is put into words."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from depthwatch._inputs import Floats, Ints
from depthwatch.monitor._baseline import Baseline
from depthwatch.monitor._diagnosis import diagnose, medians
from depthwatch.monitor._quality import FROZEN, MISSING, UNFROZEN, Watch
from depthwatch.monitor._wording import describe, listing
from depthwatch.monitor.results import Alarm, Change, ColumnChange

_FAULTS: dict[int, Change] = {MISSING: "missing", FROZEN: "frozen", UNFROZEN: "unfrozen"}
RECOVERED = "recovered"


class Moment(NamedTuple):
    """A row's number, and the rows and times that lead up to it, itself last."""

    row: int
    rows: Floats
    times: Floats

    def time(self, rows_back: int = 0) -> float | None:
        """Return the timestamp of an earlier row, if it had one and is still remembered."""
        known = rows_back < len(self.times) and not np.isnan(self.times[-1 - rows_back])
        return float(self.times[-1 - rows_back]) if known else None

    def alarm(
        self,
        change: Change,
        length: int,
        summary: str,
        columns: tuple[ColumnChange, ...] = (),
        charts: tuple[str, ...] = (),
    ) -> Alarm:
        """Return an alarm that opens here, about the last `length` rows."""
        since = self.row - length + 1
        key = f"{self.row}-{change}"
        return Alarm(
            key, self.row, since, change, summary, columns, charts, self.time(), self.time(length - 1)
        )

    def resolve(self, alarm: Alarm, resolution: str = RECOVERED) -> Alarm:
        """Return `alarm` as resolved here."""
        return replace(alarm, resolved_row=self.row, resolved_time=self.time(), resolution=resolution)


def is_about_distribution(alarm: Alarm) -> bool:
    """Tell an alarm of the charts from those about a column's faults or the regimes' order."""
    return bool(alarm.charts)


def distribution_alarm(
    moment: Moment, baseline: Baseline, names: tuple[str, ...], shares: Floats, longest: int
) -> Alarm:
    """Explain why the charts fired; the change began at most `longest` rows ago."""
    order = np.argsort(-shares, kind="stable")
    charts = tuple(dict.fromkeys(baseline.charts[s] for s in order[: max(1, np.sum(shares > 1))]))
    rows = baseline.columns.scaled(moment.rows)
    diagnosis = diagnose(baseline, rows, max(1, min(longest, len(rows))), charts)
    columns, sentence = describe(diagnosis, baseline, rows, names)
    return moment.alarm(diagnosis.change, diagnosis.length, sentence, columns, charts)


def fault_changes(
    moment: Moment,
    watch: Watch,
    open_alarms: tuple[Alarm, ...],
    names: tuple[str, ...],
    usual: Floats,
    missing_before: Floats,
) -> Iterator[Alarm]:
    """Yield the column alarms that resolve or open here. Columns that fail together share one."""
    for fault, change in _FAULTS.items():
        failing = set(np.flatnonzero(watch.fault == fault).tolist())
        fresh = set(failing)
        for alarm in open_alarms:
            if alarm.change == change:
                indices = {column.index for column in alarm.columns}
                fresh -= indices
                if not indices & failing:
                    yield moment.resolve(alarm)
        if fresh:
            yield _fault_alarm(moment, watch, fault, sorted(fresh), names, usual, missing_before)


def _fault_alarm(
    moment: Moment,
    watch: Watch,
    fault: int,
    failing: list[int],
    names: tuple[str, ...],
    usual: Floats,
    missing_before: Floats,
) -> Alarm:
    runs: Ints = {MISSING: watch.absent, FROZEN: watch.repeats, UNFROZEN: watch.departing}[fault]
    length, first = max(1, int(runs[failing].max())), failing[0]
    who, has = listing([names[j] for j in failing]), "has" if len(failing) == 1 else "have"
    before, measure = usual, "level"
    if fault == MISSING:
        before, after, measure = missing_before, np.ones(len(names)), "share missing"
        sentence = f"{who} {has} had no value for {length} rows."
    elif fault == FROZEN:
        after = watch.last
        value = f"at {after[first]:.6g}" if len(failing) == 1 else "at one value"
        sentence = f"{who} {has} been stuck {value} for {length} rows."
    else:
        after = medians(moment.rows[-length:], watch.last)
        was = f" at {usual[first]:.6g}" if len(failing) == 1 else ""
        sentence = f"{who}, constant{was} in the reference, {has} started to move."
    columns = tuple(
        ColumnChange(j, names[j], float(before[j]), float(after[j]), measure, float(runs[j])) for j in failing
    )
    return moment.alarm(_FAULTS[fault], length, sentence, columns)
