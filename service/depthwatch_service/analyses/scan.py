"""The change scan of a table: the monitor without a stream."""

import math

from depthwatch_service.analyses.base import Analysis, CsvColumns, Data, SecondTable, TextBlocks, TextTable
from depthwatch_service.analyses.scanning import DEFAULT_REFERENCE_ROWS, ScanResult, scan_blocks
from depthwatch_service.analyses.watching import WatchOptions
from depthwatch_service.tables import iso_time

REFERENCE = SecondTable("reference", "A table of normal rows to learn from; every row is then judged.")
_COLUMNS_SHOWN = 5
_ALARMS_IN_FULL = 30


def _work(data: Data, options: WatchOptions) -> float:
    width = len(options.columns or data.table.names)
    directions = min(options.directions or min(max(8 * width, 32), 256), 2**40)
    reference = (
        len(data.second)
        if data.second
        else min(options.reference_rows or DEFAULT_REFERENCE_ROWS, len(data.table))
    )
    longest = min(max(options.window, 0) + sum(options.extra_windows), 2**40)
    per_row = 5e-6 + 1e-9 * (directions * (width + longest) + width**2 * longest / max(options.step, 1))
    return (
        1e-8 * (reference + longest) * width * (width + directions)
        + 1e-8 * width**3
        + len(data.table) * per_row
    )


def _place(row: int, time: float | None) -> str:
    return f"row {row:,}" + ("" if time is None else f" ({iso_time(time)})")


def _text(result: ScanResult) -> TextBlocks:
    reference = {
        "first rows": f"the first {result.reference_rows:,} rows",
        "first half": f"the first half of the table, {result.reference_rows:,} rows",
        "given": f"the {result.reference_rows:,} rows given",
    }[result.reference]
    yield f"Scanned {result.rows:,} rows of {', '.join(result.columns)}."
    every = result.baseline.false_alarm_every
    yield f"The reference is {reference}; at most one false alarm is expected in {every:,} rows."
    yield from result.baseline.notes
    for number, alarm in enumerate(result.alarms[:_ALARMS_IN_FULL], 1):
        yield ""
        yield f"Alarm {number}, {alarm.change}, at {_place(alarm.row, alarm.time)}: {alarm.summary}"
        end = "was still open at the end"
        if alarm.resolved_row is not None:
            end = f"ended at {_place(alarm.resolved_row, alarm.resolved_time)}"
        yield f"It began near {_place(alarm.since_row, alarm.since_time)} and {end}."
        if alarm.columns:
            changes = [[c.name, c.measure, c.before, c.after] for c in alarm.columns[:_COLUMNS_SHOWN]]
            yield TextTable("", ["column", "measure", "before", "after"], changes)
    if later := [[a.row, a.resolved_row, a.change, a.summary] for a in result.alarms[_ALARMS_IN_FULL:]]:
        yield TextTable("Further alarms", ["row", "ended", "change", "summary"], later)
    yield ""
    count = len(result.alarms)
    yield f"{count or 'No'} alarm{'s' * (count != 1)}."
    yield f"Wild rows: {result.outliers:,}. Missing cells: {result.counts['missing_cells']:,}."
    if late := result.counts["late_timestamps"]:
        yield f"{late:,} rows are dated before an earlier row. Rows are judged in the table's order."


def _csv(result: ScanResult) -> CsvColumns:
    for field in (
        "row",
        "time",
        "since_row",
        "since_time",
        "resolved_row",
        "resolved_time",
        "change",
        "summary",
    ):
        values = [getattr(alarm, field) for alarm in result.alarms]
        yield (
            field,
            [None if v is None else iso_time(v) for v in values] if field.endswith("time") else values,
        )
    leading = [alarm.columns[0] if alarm.columns else None for alarm in result.alarms]
    for heading, field in (
        ("column", "name"),
        ("measure", "measure"),
        ("before", "before"),
        ("after", "after"),
    ):
        yield heading, [getattr(change, field, None) for change in leading]


ANALYSIS = Analysis(
    description=(
        "Find the changes in a table: the alarms that a stream would raise on the same rows. The reference, "
        f"which shows what is normal, is by default the first {DEFAULT_REFERENCE_ROWS:,} rows, or the "
        "first half of a table shorter than twice that."
    ),
    options=WatchOptions,
    result=ScanResult,
    work=_work,
    run=lambda data, options: scan_blocks([data.table], options, reference=data.second),
    text=_text,
    csv=_csv,
    second=REFERENCE,
    example={
        "data": {"flow": [round(3 + 0.1 * math.sin(i * i) + (i >= 70), 2) for i in range(100)]},
        "window": 20,
        "false_alarm_every": 2000,
    },
)
