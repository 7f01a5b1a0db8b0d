"""JSON and NDJSON, in the shapes that people give to tables."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
import orjson

from depthwatch._inputs import Ints
from depthwatch.errors import InputError
from depthwatch_service.tables.cells import (
    MAX_COLUMNS,
    RawBlock,
    check_width,
    from_floats,
    from_values,
    plain_numbers,
)

_SHAPES = 'give rows [[1, 2], ...] or [{"a": 1}, ...], columns {"a": [1, ...]}, or one list of values'
_MAX_DEPTH = 5
_CELLS_PER_VALUE = 50  # objects with few keys in common would make a vast, empty table


def read_json(pieces: Iterator[str], *, whole: bool) -> Iterator[RawBlock]:
    """Yield one block for a JSON document, or a block for each piece of NDJSON."""
    first = next(pieces)
    line, _, rest = first.lstrip().partition("\n")
    try:
        opening = orjson.loads(line)
    except orjson.JSONDecodeError:
        yield from_document(parse_json("".join([first, *pieces])))
        return
    one_row = isinstance(opening, dict) and not any(isinstance(value, list) for value in opening.values())
    if (not one_row or _is_keyed_by_index(opening)) and not rest.strip():
        first += next(pieces, "")
        if first.strip() == line.strip():
            yield from_document(opening)
            return
    yield from _read_lines(iter(["".join([first, *pieces])]) if whole else chain([first], pieces))


def parse_json(text: str | bytearray, *, first_line: int = 1) -> Any:
    """Return the value of a JSON text."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        hint = "; write a missing value as null" if error.doc[error.pos :].startswith(("NaN", "Inf")) else ""
        raise InputError(
            f"line {line}, character {error.colno} is not valid JSON: {error.msg}{hint}"
        ) from None


def from_document(document: Any) -> RawBlock:
    """Return the table that a parsed JSON value holds."""
    if isinstance(document, list):
        return _from_rows(document)
    if not isinstance(document, dict) or not document:
        raise InputError(f"this JSON is not a table; {_SHAPES}")
    if _is_keyed_by_index(document):
        return from_document(_without_index(document))
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    nested = [key for key, value in lists.items() if value and isinstance(value[0], list | dict)]
    if len(nested) == 1 and set(lists) <= {*nested, "columns", "timestamps", "index"}:
        return _from_envelope(lists[nested[0]], lists.get("columns"), lists.get("timestamps"))
    if nested or len(lists) < len(document):
        raise InputError(f"this JSON is not a table; {_SHAPES}")
    check_width(len(lists))
    (first, first_values), *_ = lists.items()
    for name, values in lists.items():
        if len(values) != len(first_values):
            message = (
                f"column {name[:60]!r} has {len(values)} values, but {first[:60]!r} has {len(first_values)}"
            )
            raise InputError(message, column=name[:60])
    return RawBlock(
        list(lists), [from_values(values) for values in lists.values()], _count(first_values), "row"
    )


def _is_keyed_by_index(document: dict[str, Any]) -> bool:
    """Whether this is {"flow": {"0": 3.1, "1": 2.9}, ...}, as pandas writes by default."""
    first = next(iter(document.values()), None)
    if not isinstance(first, dict) or not first or not all(key[:1].isdecimal() for key in first):
        return False
    return all(isinstance(column, dict) and list(column) == list(first) for column in document.values())


def _without_index(document: dict[str, dict[str, Any]]) -> dict[str, list[Any]]:
    keys = list(next(iter(document.values())))
    dated = {"timestamp": keys} if len(keys[0]) > 9 else {}  # longer than any row number
    return dated | {name: list(column.values()) for name, column in document.items()}


def _from_envelope(rows: list[Any], names: list[Any] | None, timestamps: list[Any] | None) -> RawBlock:
    block = _from_rows(rows)
    if names is not None and not any(block.names):
        if len(names) != len(block.columns):
            raise InputError(f"{len(names)} column names were given for rows of {len(block.columns)} values")
        block.names = [str(name) for name in names]
    if timestamps is not None:
        if len(timestamps) != len(rows):
            raise InputError(f"{len(timestamps)} timestamps were given for {len(rows)} rows")
        block.names, block.time = [*block.names, "timestamp"], len(block.names)
        block.columns.append(from_values(timestamps))
    return block


def _read_lines(pieces: Iterator[str]) -> Iterator[RawBlock]:
    names: list[str] | None = None
    number = 1
    for piece in pieces:
        lines = [(place, line) for place, line in enumerate(piece.split("\n"), number) if line.strip()]
        number += piece.count("\n")
        if lines:
            rows = [parse_json(line, first_line=place) for place, line in lines]
            block = _from_rows(rows, np.array([place for place, _ in lines]), "line", names)
            names = list(block.names)
            yield block


def _from_rows(
    rows: list[Any], places: Ints | None = None, unit: str = "row", known: list[str] | None = None
) -> RawBlock:
    places = _count(rows) if places is None else places
    if not rows:
        raise InputError("the table has no rows")
    shape = type(rows[0]) if isinstance(rows[0], list | dict) else None
    if shape is None:
        if {list, dict} & set(map(type, rows)):
            raise InputError(f"this JSON mixes values and rows; {_SHAPES}")
        return RawBlock([""], [from_values(rows)], places, unit)
    width = len(known or rows[0])
    _check_rows_alike(rows, places, unit, width)
    if shape is list:
        check_width(width)
        return RawBlock(known or [""] * width, _columns_of(rows), places, unit)
    columns = _by_key(rows, _MAX_DEPTH)
    if known is not None:
        if new := [name for name in columns if name not in known]:
            raise InputError(
                f"the key {new[0][:60]!r} first appears after {unit} {places[0]}; give it in row 1 too"
            )
        columns = {name: columns.get(name, [None] * len(rows)) for name in known}
    return RawBlock(list(columns), [from_values(values) for values in columns.values()], places, unit)


def _check_rows_alike(rows: list[Any], places: Ints, unit: str, width: int) -> None:
    shape = type(rows[0])
    if set(map(type, rows)) == {shape} and (shape is dict or set(map(len, rows)) == {width}):
        return  # the loop is slow, and only finds the place
    for place, row in zip(places.tolist(), rows, strict=True):
        if type(row) is not shape:
            raise InputError(f"{unit} {place} is not of the same form as the first", row=place)
        if shape is list and len(row) != width:
            raise InputError(f"{unit} {place} has {len(row)} values where the first has {width}", row=place)


def _columns_of(rows: list[list[Any]]) -> list[Any]:
    width, cells = len(rows[0]), list(chain.from_iterable(rows))
    if set(map(type, rows[0])) <= {float, int} and (numbers := plain_numbers(cells)) is not None:
        matrix = numbers.reshape(len(rows), width)
        return [from_floats(matrix[:, j]) for j in range(width)]
    return [from_values(cells[j::width]) for j in range(width)]


def _cells_by_row(rows: list[Any]) -> tuple[list[str], list[Any]]:
    """Return the keys, and their values row by row: a pass for each key would fetch every object again."""
    keys = list(rows[0])
    if 1 < len(keys) <= MAX_COLUMNS and set(map(len, rows)) == {len(keys)}:
        with suppress(KeyError):
            return keys, list(chain.from_iterable(map(itemgetter(*keys), rows)))
    keys = list(dict.fromkeys(chain.from_iterable(rows)))
    check_width(len(keys))
    if len(keys) * len(rows) > max(1e6, _CELLS_PER_VALUE * sum(map(len, rows))):
        raise InputError("the objects have too few keys in common to be the rows of a table")
    return keys, list(chain.from_iterable(map(row.get, keys) for row in rows))


def _by_key(rows: list[Any], depth: int) -> dict[str, list[Any]]:
    """Each key's values; a nested object gives columns such as "sensor.flow"."""
    keys, cells = _cells_by_row(rows)
    columns: dict[str, list[Any]] = {}
    for j, key in enumerate(keys):
        values = cells[j :: len(keys)]
        first = next((value for value in values if value is not None), None)
        if depth and isinstance(first, dict) and set(map(type, values)) <= {dict, type(None)}:
            inner = _by_key([value or {} for value in values], depth - 1)
            columns.update({f"{key}.{name}": column for name, column in inner.items()})
        else:
            columns[key] = values
    return columns


def _count(rows: list[Any]) -> Ints:
    return np.arange(1, len(rows) + 1)
