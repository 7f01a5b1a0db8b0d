"""`depthwatch scan`: the change scan, reading a file of any length a block at a time."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any, TextIO

import click
import numpy as np

from depthwatch.monitor import Windows
from depthwatch_service import tables
from depthwatch_service.analyses.running import options_from_text, read_second
from depthwatch_service.analyses.scan import ANALYSIS, REFERENCE
from depthwatch_service.analyses.scanning import scan_blocks, window_spread
from depthwatch_service.analyses.views import Answer, InputSummary
from depthwatch_service.cli.flags import OUTPUT, TABLE, TableCommand, as_text, flag_name, flags_of
from depthwatch_service.cli.output import check_outputs, output_flags, progress, show, text_file
from depthwatch_service.tables import Table, iso_time, write_csv

EXIT_ALARMS = 1


class _WindowWriter:
    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._started = False

    def __call__(self, windows: Windows, names: tuple[str, ...]) -> None:
        times = [None if np.isnan(time) else iso_time(time) for time in windows.time.tolist()]
        columns: list[tuple[str, Any]] = [("row", windows.row), ("time", times)]
        columns += [(name, getattr(windows, name)) for name in ("score", "d1", "d2", "outliers", "missing")]
        for measure, values in (("location", windows.location), ("spread", window_spread(windows))):
            columns += [(f"{measure}.{name}", values[:, j]) for j, name in enumerate(names)]
        write_csv(self._file, columns, header=not self._started)
        self._started = True


@click.command(
    cls=TableCommand,
    help=ANALYSIS.description,
    epilog="The exit code is 0 with no alarm, 1 with alarms, and 2 after a mistake in the input.",
    params=[
        click.Argument(["file"], type=TABLE),
        *flags_of(ANALYSIS.options),
        click.Option(["--reference"], type=TABLE, help=REFERENCE.description),
        *output_flags(),
        click.Option(
            ["--windows", "windows_path"], type=OUTPUT, help="Write every window's statistics as CSV."
        ),
    ],
)
def scan(
    file: str,
    reference: str | None,
    as_json: bool,
    csv_path: str | None,
    report_path: str | None,
    windows_path: str | None,
    **flags: Any,
) -> None:
    options, reading = options_from_text(ANALYSIS, as_text(flags), spell=flag_name)
    check_outputs([file, reference], [csv_path, report_path, windows_path])
    normal = read_second("reference", partial(tables.read_table, reference), reading) if reference else None
    latest: list[Table] = []

    def remembered(blocks: Iterator[Table]) -> Iterator[Table]:
        for block in blocks:
            latest[:] = [block]
            yield block

    with ExitStack() as stack:
        on_windows = _WindowWriter(stack.enter_context(text_file(windows_path))) if windows_path else None
        blocks = tables.read_blocks(file, reading, progress=stack.enter_context(progress("Scanning")))
        result = scan_blocks(remembered(blocks), options, reference=normal, on_windows=on_windows)
    answer = Answer("scan", ANALYSIS, result, InputSummary.of(latest[0], rows=result.rows))
    show(answer, source=file, as_json=as_json, csv_path=csv_path, report_path=report_path)
    if result.alarms:
        raise click.exceptions.Exit(EXIT_ALARMS)
