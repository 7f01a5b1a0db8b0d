"""CSV, TSV and their kin, a block of lines at a time."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from depthwatch.errors import InputError
from depthwatch_service.tables.cells import RawBlock, floats
from depthwatch_service.tables.delimiters import find_delimiter
from depthwatch_service.tables.header import HEAD_ROWS, find_layout
from depthwatch_service.tables.options import ReadOptions
from depthwatch_service.tables.text import count_lines

_LINE = re.compile(r".*\n")


def read_delimited(pieces: Iterator[str], options: ReadOptions) -> Iterator[RawBlock]:
    """Yield a block for each piece of whole lines."""
    text = next(pieces, "")
    # From a slow pipe, a header needs rows under it.
    while len(list(islice(_LINE.finditer(text), 6))) < 6 and (more := next(pieces, "")):
        text += more
    delimiter = options.delimiter
    if hint := re.match(r'"?sep=([!#-~\t])"?\n', text):  # a spreadsheet's own hint; its line still counts
        delimiter, text = delimiter or hint[1], text[hint.end() - 1 :]
    delimiter = delimiter or find_delimiter(text, options)

    lines = (match[0] for match in _LINE.finditer(text))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    head, lines_before = [], [0]
    try:
        for row in islice(reader, HEAD_ROWS if options.header_row else HEAD_ROWS // 4):
            head.append(row)
            lines_before.append(reader.line_num)
    except csv.Error:
        line = lines_before[-1] + 1
        raise InputError(f"line {line} has a quote that is never closed, or a huge cell", row=line) from None
    layout = find_layout(head, options.header_row)

    line = lines_before[layout.start] + 1
    start = sum(len(match[0]) for match in islice(_LINE.finditer(text), line - 1))
    for piece in chain([text[start:]], pieces):
        n_lines = count_lines(piece)
        block = _parse(piece, delimiter, layout.names, line, n_lines)
        block.notes = layout.notes
        yield block
        line += n_lines


def _parse(text: str, delimiter: str, names: list[str], first_line: int, n_lines: int) -> RawBlock:
    width = len(names)
    empty_rows: list[int] = []
    ragged: list[Any] = []

    def on_ragged_row(row: Any) -> str:
        if row.text.strip(f' \t"\x1a{delimiter}'):
            ragged.append(row)
            return "error"
        empty_rows.append(row.number - 1)
        return "skip"

    if delimiter == " ":
        text = re.sub(r"(?m)^ +| +$| +(?= )", "", text)
    elif '"' in text and " " in text and f'{delimiter} "' in text:
        text = re.sub(
            f'{re.escape(delimiter)} +"(?=[^"\n]*"({re.escape(delimiter)}|\n))', delimiter + '"', text
        )
    content = text.encode() or b"\n"
    keys = [str(j) for j in range(width)]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(column_names=keys, use_threads=False, block_size=len(content) + 1),
            arrow_csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged_row,
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(keys, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=width
                > 1,  # alone on its line, "" is a missing cell, not a blank line
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        raise _ragged_error(ragged, text, first_line) from None

    rows = np.delete(np.arange(len(table) + len(empty_rows)), empty_rows)
    if len(rows) + len(empty_rows) < n_lines:  # some cells hold line breaks
        breaks = np.sum(
            [np.nan_to_num(floats(pc.count_substring(cells, "\n"))) for cells in table.columns], 0
        )
        rows += (np.cumsum(breaks) - breaks).astype(np.int64)
        _check_quotes_closed(table, first_line + int(rows[-1]) if len(rows) else first_line, text)
    return RawBlock(names, table.columns, rows + first_line, grid=True, delimiter=delimiter)


def _check_quotes_closed(table: Any, line: int, text: str) -> None:
    """An unclosed quote makes one cell of all the lines after it."""
    last = table.columns[-1][-1].as_py() if len(table) else None
    if last and last.endswith("\n") and not text.rstrip().endswith('"'):
        raise InputError(f"line {line} has a quote that is never closed", row=line)


def _ragged_error(ragged: list[Any], text: str, first_line: int) -> InputError:
    if not ragged:
        return InputError(f"a quote after line {first_line} is never closed")
    row = ragged[0]
    line = first_line + ("\n" + text).count(
        "\n", 0, max(0, ("\n" + text).find(f"\n{row.text.rstrip(chr(10))}\n"))
    )
    if "\n" in row.text.rstrip("\n") and row.text.count('"') % 2:
        return InputError(f"line {line} has a quote that is never closed", row=line)
    if row.text.startswith("```"):
        return InputError(f"line {line} is a Markdown fence; remove it", row=line)
    cells = f"{row.actual_columns} cell{'s' * (row.actual_columns != 1)}"
    return InputError(
        f"line {line} has {cells} where the table has {row.expected_columns}: {row.text[:60]!r}", row=line
    )
