"""Request bodies and messages into checked batches.

JSON takes a strict, quick path of its own: a live feed should hear about text in a cell, where a saved
file should have it interpreted. Files go through `tables`.
"""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
import orjson

from depthwatch._inputs import Floats
from depthwatch.errors import InputError
from depthwatch_service import tables
from depthwatch_service.packed import unpack_numbers
from depthwatch_service.problems import check_limit
from depthwatch_service.settings import Settings
from depthwatch_service.store.entries import Batch

LONGEST_COLUMN_NAME = 200
LONGEST_KEY = 128

_CELL_TYPES = {float, int, type(None)}
_TIME_KEYS = ("timestamp", "time")
_FIELDS = {"rows", "columns", "timestamps", "key"}
_SHAPE = 'send {"rows": [[1.5, 2.5]]} or {"rows": [{"a": 1.5, "b": 2.5}]}'
# As seconds this would be the year 5138, and as milliseconds it is 1973.
_MOST_EPOCH_SECONDS = 1e11


class BadCell(InputError):
    """A cell that is no number. Without `columns`, only its place is known."""

    def __init__(self, i: int, j: int, columns: Sequence[str] | None, what: str) -> None:
        self.i, self.j, self.what = i, j, what
        column = columns[j] if columns and j < len(columns) else None
        super().__init__(f"row {i + 1}, column {column or j + 1!r} {what}", row=i + 1, column=column)


def parse_json(text: bytes | str, *, what: str = "the body") -> Any:
    """Return a JSON text's value."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        reason = f"{error.msg} at character {error.pos + 1}"
    try:
        # Python writes NaN and Infinity into its JSON. The first is a missing cell, and the second
        # deserves its row and column.
        return json.loads(text, parse_int=float)
    except (ValueError, RecursionError):
        raise InputError(f"{what} is not valid JSON: {reason}") from None


def checked_key(key: object) -> str | None:
    """Return an idempotency key, if there is one."""
    if key is not None and not (isinstance(key, str) and 0 < len(key) <= LONGEST_KEY and key.isprintable()):
        raise InputError(f"an idempotency key is text of 1 to {LONGEST_KEY} printable characters")
    return key


def checked_columns(columns: Any, settings: Settings) -> list[str]:
    """Return a list of column names."""
    if not isinstance(columns, list) or set(map(type, columns)) != {str}:
        raise InputError("columns must be a list of one or more names")
    check_limit(len(columns), settings.max_columns, of="columns", setting="max_columns")
    for name in columns:
        if not 0 < len(name) <= LONGEST_COLUMN_NAME or not (name.isprintable() or _is_unicode(name)):
            raise InputError(
                f"a column's name has 1 to {LONGEST_COLUMN_NAME} characters, unlike {name[:40]!r}"
            )
    if len(set(columns)) < len(columns):
        twice = next(name for name in columns if columns.count(name) > 1)
        raise InputError(f"column {twice!r} is named twice", column=twice)
    return columns


def _is_unicode(text: str) -> bool:
    return text.encode(errors="replace").decode() == text


class BatchReader:
    """Reads batches of up to as many rows as the setting named `rows_setting` allows."""

    def __init__(self, settings: Settings, rows_setting: str) -> None:
        self._settings, self._rows_setting = settings, rows_setting
        self._most_rows: int = getattr(settings, rows_setting)

    def from_document(self, document: Any) -> Batch:
        """Read a parsed JSON batch."""
        if isinstance(document, list):
            document = {"rows": document}
        if not isinstance(document, dict) or not isinstance(document.get("rows"), list):
            raise InputError(f"the batch has no list of rows; {_SHAPE}")
        if not document.keys() <= _FIELDS:
            unknown = min(document.keys() - _FIELDS)[:40]
            raise InputError(f"a batch has rows, columns, timestamps and key, but no {unknown!r}")
        rows, columns, timestamps = document["rows"], document.get("columns"), document.get("timestamps")
        self._check_size(len(rows), 1)
        if columns is not None:
            checked_columns(columns, self._settings)
        if isinstance(rows[0], dict):
            columns, rows, own_times = self._by_name(rows, columns)
            if own_times is not None and timestamps is not None:
                raise InputError("timestamps are given both in the rows and beside them")
            timestamps = own_times or timestamps
        values = self._matrix(rows, columns)
        return _finished(values, None if timestamps is None else _times(timestamps, len(rows)), columns)

    def from_lines(self, text: bytes | str) -> Batch:
        """Read NDJSON."""
        lines = (text.encode() if isinstance(text, str) else text).split(b"\n", 2 * self._most_rows)
        lines = [line for line in lines if line and not line.isspace()]
        self._check_size(len(lines), 1)
        try:
            rows = list(map(orjson.loads, lines))
        except orjson.JSONDecodeError:
            rows = [parse_json(line, what=f"row {number}") for number, line in enumerate(lines, 1)]
        return self.from_document(rows)

    def from_packed(self, header: dict[str, Any], numbers: memoryview) -> Batch:
        """Read packed float64."""
        columns = header.get("columns")
        if columns is not None:
            checked_columns(columns, self._settings)
        values, timestamps = unpack_numbers(header, numbers)
        self._check_size(*values.shape)
        return _finished(values, timestamps, columns)

    def from_file(self, content: bytes, options: tables.ReadOptions, ignore: Sequence[str]) -> Batch:
        """Read a table. Every column but the time and those ignored must hold numbers."""
        table = tables.read_table(content, options, max_bytes=self._settings.max_body_bytes)
        names = table.select([name for name in table.names if name != table.time_column], ignore=ignore)
        self._check_size(len(table), len(names))
        columns = checked_columns(list(names), self._settings) if table.named else None
        return _finished(table.matrix(names), table.times(), columns)

    def _check_size(self, rows: int, width: int) -> None:
        if not rows or not width:
            raise InputError(f"the batch is empty; {_SHAPE}")
        check_limit(rows, self._most_rows, of="rows", setting=self._rows_setting)
        check_limit(width, self._settings.max_columns, of="columns", setting="max_columns")

    def _by_name(
        self, rows: list[Any], columns: list[str] | None
    ) -> tuple[list[str], list[Any], list[Any] | None]:
        time_key = next((key for key in _TIME_KEYS if key in rows[0] and key not in (columns or ())), None)
        columns = columns or checked_columns([key for key in rows[0] if key != time_key], self._settings)
        keys = [*columns, time_key] if time_key else columns
        try:
            if set(map(len, rows)) != {len(keys)}:
                raise KeyError
            cells = list(map(itemgetter(*columns), rows))
            times = list(map(itemgetter(time_key), rows)) if time_key else None
        except (KeyError, TypeError):
            raise _misnamed(rows, keys) from None
        return columns, cells if len(columns) > 1 else [(cell,) for cell in cells], times

    def _matrix(self, rows: list[Any], columns: list[str] | None) -> Floats:
        if not set(map(type, rows)) <= {list, tuple}:
            number = next(i for i, row in enumerate(rows, 1) if not isinstance(row, list))
            raise InputError(f"row {number} is not a list of numbers; {_SHAPE}", row=number)
        width = len(columns or rows[0])
        self._check_size(len(rows), width)
        if set(map(len, rows)) != {width}:
            number, row = next((i, row) for i, row in enumerate(rows, 1) if len(row) != width)
            raise InputError(f"row {number} has {len(row)} values where {width} are expected", row=number)
        cells = list(chain.from_iterable(rows))
        if not set(map(type, cells)) <= _CELL_TYPES:
            place = next(i for i, cell in enumerate(cells) if type(cell) not in _CELL_TYPES)
            raise BadCell(*divmod(place, width), columns, f"is not a number: {_shown(cells[place])}")
        return np.fromiter(cells, np.float64, len(cells)).reshape(-1, width)


def _shown(value: object) -> str:
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    return repr(value[:40]) if isinstance(value, str) else json.dumps(value)


def _misnamed(rows: list[Any], keys: list[str]) -> InputError:
    expected = set(keys)
    number, row = next(
        (i, row) for i, row in enumerate(rows, 1) if not isinstance(row, dict) or row.keys() != expected
    )
    if not isinstance(row, dict):
        return InputError(f"row {number} is not an object, as row 1 is", row=number)
    if unknown := next((key for key in row if key not in expected), None):
        return InputError(f"row {number} has the unknown column {unknown[:60]!r}", row=number, column=unknown)
    absent = next((key for key in keys if key not in row), None)
    if absent is None:
        return InputError(f"row {number} has a column without a name", row=number)
    return InputError(
        f"row {number} lacks column {absent!r}; send null for a missing cell", row=number, column=absent
    )


def _times(timestamps: Any, count: int) -> Floats:
    if not isinstance(timestamps, list) or len(timestamps) != count:
        raise InputError(f"timestamps must be a list with one entry for each of the {count} rows")
    if not set(map(type, timestamps)) <= _CELL_TYPES:
        timestamps = [_seconds(stamp, number) for number, stamp in enumerate(timestamps, 1)]
    return np.fromiter(timestamps, np.float64, count)


def _seconds(stamp: Any, row: int) -> Any:
    if type(stamp) in _CELL_TYPES:
        return stamp
    try:
        moment = datetime.fromisoformat(stamp)
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (TypeError, ValueError):
        message = f"row {row}: the timestamp {_shown(stamp)} is neither ISO 8601 nor an epoch number"
        raise InputError(message, row=row, column="timestamp") from None


def _finished(values: Floats, timestamps: Floats | None, columns: Sequence[str] | None) -> Batch:
    infinite = np.isinf(values)
    if infinite.any():
        i, j = np.argwhere(infinite)[0].tolist()
        raise BadCell(i, j, columns, "is infinite")
    return Batch(values, None if timestamps is None else _in_seconds(timestamps), columns)


def _in_seconds(timestamps: Floats) -> Floats:
    sizes = np.abs(timestamps)
    if not (sizes >= _MOST_EPOCH_SECONDS).any():
        return timestamps
    thousands = (sizes[:, None] >= _MOST_EPOCH_SECONDS * 1000.0 ** np.arange(4)).sum(axis=1)
    if thousands.max() == 4:
        row = int(thousands.argmax()) + 1
        raise InputError(f"row {row}: the timestamp is too large to be a time", row=row, column="timestamp")
    seconds: Floats = timestamps / 1000.0**thousands
    return seconds
