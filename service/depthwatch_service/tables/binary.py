"""Workbooks and Parquet files."""

import zipfile
from collections.abc import Callable, Iterator
from datetime import date, datetime, time
from typing import IO, Any

import numpy as np
import pyarrow as pa

from depthwatch.errors import InputError
from depthwatch_service.tables.cells import RawBlock, check_width, from_values
from depthwatch_service.tables.header import HEAD_ROWS, find_layout
from depthwatch_service.tables.options import ReadOptions
from depthwatch_service.tables.table import name_key, quoted

_CELLS_PER_BLOCK = 1 << 19


def read_workbook(file: IO[bytes], options: ReadOptions, check_size: Callable[[int], None]) -> RawBlock:
    """Return one sheet of an xlsx, xls or ods workbook."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(file):
            check_size(sum(member.file_size for member in zipfile.ZipFile(file).infolist()))
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        titles = book.sheet_names
        if options.sheet is not None:
            titles = [name for name in titles if name_key(name) == name_key(options.sheet)]
            if not titles:
                raise InputError(f"there is no sheet {options.sheet[:60]!r}, only {quoted(book.sheet_names)}")
        title = ""
        rows: list[list[Any]] = []
        for candidate in titles:  # the first with a number in it, which a cover sheet lacks
            cells = book.get_sheet_by_name(candidate, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            has_numbers = any(type(cell) in (int, float) for row in cells for cell in row)
            if has_numbers or not rows:
                title, rows = candidate, cells
            if has_numbers:
                break
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"this is not a workbook that can be read: {error}") from None

    layout = find_layout(
        [[_as_written(cell) for cell in row] for row in rows[:HEAD_ROWS]], options.header_row
    )
    notes = list(layout.notes)
    if len(titles) > 1:
        notes.insert(0, f"Read the sheet {title!r} of {quoted(titles)}; --sheet picks another.")
    body = rows[layout.start :]
    columns = [_sheet_column([row[j] for row in body]) for j in range(len(layout.names))]
    return RawBlock(
        layout.names, columns, np.arange(layout.start, len(rows)) + 1, "row", grid=True, notes=notes
    )


def read_parquet(file: IO[bytes], check_size: Callable[[int], None], *, whole: bool) -> Iterator[RawBlock]:
    """Yield a Parquet file's rows in blocks."""
    from pyarrow.parquet import ParquetFile

    try:
        parquet = ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
        width = parquet.metadata.num_columns
        check_width(width)
        check_size(8 * width * parquet.metadata.num_rows)
        size = max(1, parquet.metadata.num_rows if whole else _CELLS_PER_BLOCK // max(width, 1))
        done = 0
        for batch in parquet.iter_batches(size, use_threads=False):
            table = pa.Table.from_batches([batch]).flatten()
            # pandas stores an unnamed index under this name.
            names = ["" if name.startswith("__index_level_") else name for name in table.column_names]
            yield RawBlock(names, table.columns, np.arange(done, done + len(table)) + 1, "row")
            done += len(table)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"this is not a Parquet file that can be read: {str(error)[:200]}") from None


def _as_written(cell: Any) -> str:
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _sheet_column(cells: list[Any]) -> Any:
    """A sheet gives midnight as a plain date, and "" for an empty cell."""
    values = [
        None if cell == "" else datetime.combine(cell, time()) if type(cell) is date else cell
        for cell in cells
    ]
    return from_values(values)
