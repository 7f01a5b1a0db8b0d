"""Read a table, whole or in blocks, whatever its format."""

import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from depthwatch.errors import InputError
from depthwatch_service.tables.binary import read_parquet, read_workbook
from depthwatch_service.tables.cells import RawBlock, flags, from_flags
from depthwatch_service.tables.documents import from_document, read_json
from depthwatch_service.tables.meaning import Interpreter
from depthwatch_service.tables.options import ReadOptions
from depthwatch_service.tables.source import Bytes, Source
from depthwatch_service.tables.table import Table
from depthwatch_service.tables.text import decoded, find_encoding, whole_lines

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*([\[\]{"]|(-?[\d.eE+-]+|null|true|false|NaN)\s*[,\]]))')
_REMARKS = re.compile(r"(?:\s*+(?:(?:```|//|#).*|/\*(?s:.*?)\*/))++")
_TOTAL = re.compile(r"(?i)\s*(grand total|totals?|sum|summe|gesamt|somme|totale|average|mean):?\s*")


def read_table(source: Source, options: ReadOptions | None = None, *, max_bytes: int | None = None) -> Table:
    """Read a whole table from a path, from "-" (standard input) or from its bytes."""
    options = options or ReadOptions()
    with Bytes(source, max_bytes) as content:
        blocks = list(_raw_blocks(content, options, whole=True))
    return Interpreter(options).table(_without_total(_joined(blocks)))


def read_blocks(
    source: Source,
    options: ReadOptions | None = None,
    *,
    progress: Callable[[int, int | None], None] | None = None,
) -> Iterator[Table]:
    """Read a table of any length a few megabytes at a time. `progress` is told the bytes done and in all."""
    options = options or ReadOptions()

    def again() -> Iterator[RawBlock]:
        with Bytes(source, None) as content:
            yield from _raw_blocks(content, options, whole=False)

    with Bytes(source, None) as content:
        interpreter = Interpreter(options, again if content.size is not None and source != "-" else None)
        for block in _raw_blocks(content, options, whole=False):
            yield interpreter.table(_without_total(block))
            if progress:
                progress(content.position, content.size)


def table_from_json(document: Any, options: ReadOptions | None = None, *, stem: str | None = None) -> Table:
    """Return the table in a parsed JSON value. With `stem`, unnamed columns are called after it."""
    block = from_document(document)
    if stem is not None and not any(block.names):
        width = len(block.names)
        block.names = [stem] if width == 1 else [f"{stem}{j + 1}" for j in range(width)]
    if not len(block.places) or not block.columns:
        raise InputError("the table has no rows")
    return Interpreter(options or ReadOptions()).table(block)


def table_from_frame(frame: Any, options: ReadOptions | None = None) -> Table:
    """Return a data frame, or a dictionary of arrays, as a table. An index of dates becomes a column."""
    try:
        if hasattr(frame, "items"):  # pandas, or a dictionary
            columns = list(frame.items())
            if hasattr(frame, "index") and frame.index.dtype.kind == "M":
                columns.insert(0, (frame.index.name or "time", frame.index))
            names = [str(name) for name, _ in columns]
            cells = pa.table([pa.array(values, from_pandas=True) for _, values in columns], names)
        else:
            cells = pa.table(frame)
    except (pa.ArrowException, TypeError) as error:
        raise InputError(
            f"the columns must be of one length, and each of one type: {str(error)[:200]}"
        ) from None
    if not len(cells):
        raise InputError("the table has no rows")
    block = RawBlock(cells.column_names, cells.columns, np.arange(1, len(cells) + 1), "row")
    return Interpreter(options or ReadOptions()).table(block)


def _raw_blocks(content: Bytes, options: ReadOptions, *, whole: bool) -> Iterator[RawBlock]:
    found = False
    for block in _in_its_format(content, options, whole):
        if block.columns and len(_drop_empty_rows(block).places):
            found = True
            yield block
    if not found:
        raise InputError("the table has no rows")


def _in_its_format(content: Bytes, options: ReadOptions, whole: bool) -> Iterator[RawBlock]:
    chunks = content.chunks()
    start = next(chunks, b"")
    if start.startswith(b"PAR1\x15"):
        yield from read_parquet(content.seekable(start, chunks), content.check_size, whole=whole)
        return
    if start.startswith(_WORKBOOK_SIGNATURES):
        yield read_workbook(content.seekable(start, chunks), options, content.check_size)
        return
    encoding = options.encoding or find_encoding(start)
    text = decoded(chain([start], chunks), encoding)
    opening = next(text)
    text = chain([opening], text)
    if _JSON_START.match(opening):
        blocks = read_json(whole_lines(text, quoted=False), whole=whole)
    elif (remarks := _REMARKS.match(opening)) and _JSON_START.match(opening, remarks.end()):
        first = remarks[0].lstrip().partition("\n")[0][:40]
        raise InputError(f"JSON cannot hold comments or Markdown fences, such as {first!r}; remove them")
    else:
        from depthwatch_service.tables.delimited import read_delimited  # slow to import

        blocks = read_delimited(whole_lines(text, quoted=True), options)
    for block in blocks:
        if encoding.startswith("cp") and not options.encoding:
            block.notes = [f"Read as {encoding} text; if letters look wrong, give --encoding.", *block.notes]
        yield block


def _drop_empty_rows(block: RawBlock) -> RawBlock:
    """Leave out the blank lines of a text file or a sheet."""
    if not block.grid:
        return block
    empty = np.ones(len(block.places), dtype=bool)
    for cells in block.columns:
        blank = flags(pc.is_null(cells))
        empty &= blank | flags(pc.utf8_is_space(cells)) if pa.types.is_string(cells.type) else blank
        if not empty.any():
            return block
    if len(block.columns) == 1 and np.any(empty[:-1] & ~empty[1:] & np.logical_or.accumulate(~empty)[:-1]):
        block.notes = [*block.notes, "Blank lines were left out; write NA for a value that is missing."]
    kept = from_flags(~empty)
    block.columns, block.places = [pc.filter(cells, kept) for cells in block.columns], block.places[~empty]
    return block


def _joined(blocks: list[RawBlock]) -> RawBlock:
    first = blocks[0]
    if len(blocks) > 1:
        first.places = np.concatenate([block.places for block in blocks])
        for j in range(len(first.columns)):
            first.columns[j] = pa.chunked_array(
                [chunk for block in blocks for chunk in block.columns[j].chunks]
            )
    return first


def _without_total(block: RawBlock) -> RawBlock:
    """Leave out a last row that starts with a word such as "Total", found nowhere else in its column."""
    if not block.grid or len(block.places) < 2 or len(block.columns) < 2:
        return block
    cells = next((cells for cells in block.columns if cells[-1].is_valid), None)
    word = None if cells is None else cells[-1].as_py()
    if isinstance(word, str) and _TOTAL.fullmatch(word) and flags(pc.match_substring(cells, word)).sum() == 1:
        note = f"The {word.strip()!r} in {block.unit} {block.places[-1]} sums up the table; it was left out."
        block.notes = [*block.notes, note]
        block.columns, block.places = [cells[:-1] for cells in block.columns], block.places[:-1]
    return block
