"""Cells as a source holds them, before they are given a meaning."""

import re
import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from depthwatch._inputs import Bools, Floats, Ints
from depthwatch.errors import InputError

Cells: TypeAlias = Any  # a pyarrow Array or ChunkedArray, which have no type information

MAX_COLUMNS = 10_000
MISSING_MARKS = ("", "NA", "N/A", "n/a", "#N/A", "#NV", "NaN", "nan", "NULL", "null", "<NA>", "NaT", "\\N")
_ANY_MARK = f"^({'|'.join(map(re.escape, MISSING_MARKS))})$"
_DECIMAL_COMMA = re.compile(r"\d,\d")
# These may be real labels in a column of text, but not among numbers or dates.
NO_VALUE = "(?i)^(na|n[.]a[.]?|n/a|[-+]?nan|null|none|nil|missing|[-\u2013\u2014]+|[.?])$"


@dataclass(slots=True)
class RawBlock:
    """Some rows of a source. `places` are their numbers there, in `unit`s. A name may be empty.

    `grid` says that they are lines of a file or a sheet, where blank and total rows are only layout.
    `time` is the index of a column that the source itself declares to be timestamps.
    """

    names: Sequence[str]
    columns: list[Cells]
    places: Ints
    unit: str = "line"
    grid: bool = False
    delimiter: str | None = None
    time: int | None = None
    notes: list[str] = field(default_factory=list)

    def problem(self, index: int, column: str, what: str) -> InputError:
        """Return an error about the cell in row `index` of this block."""
        place = int(self.places[index])
        return InputError(
            f"{self.unit} {place}, column {column[:60]!r}: {what}", row=place, column=column[:60]
        )


def check_width(width: int) -> None:
    """Refuse a table too wide to be meant."""
    if width > MAX_COLUMNS:
        raise InputError(f"the table has {width:,} columns; the limit is {MAX_COLUMNS:,}")


def from_values(values: Sequence[Any]) -> Cells:
    """Return Python values as cells: typed if they are of one type, else as their text."""
    if (numbers := plain_numbers(values)) is not None:
        return from_floats(numbers)
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) <= 1 and not kinds & {list, dict}:
        return pa.array(values)
    commas = any(isinstance(value, str) and _DECIMAL_COMMA.search(value) for value in values)
    return pa.array([_written(value, commas) for value in values], pa.string())


def plain_numbers(values: Sequence[Any]) -> Floats | None:
    """Return Python numbers and Nones as floats, or None if there is anything else among them."""
    try:
        numbers = np.frombuffer(struct.Struct(f"{len(values)}d").pack(*values))  # faster than np.array
    except (struct.error, OverflowError):
        kinds = set(map(type, values)) - {type(None)}
        return np.array(values, dtype=np.float64) if kinds and kinds <= {float, int} else None
    # True and False were packed as 1 and 0.
    places = np.flatnonzero((numbers == 0) | (numbers == 1))
    suspects = values if 3 * len(places) > len(values) else map(values.__getitem__, places.tolist())
    return None if bool in set(map(type, suspects)) else numbers


def _written(value: Any, among_commas: bool) -> str | None:
    """A value as text. A number is spelled so that neither decimal mark can change it."""
    text = None if value is None else str(value)
    if isinstance(value, float) and (parts := re.fullmatch(r"(-?\d+)\.(\d+)(?:e(.+))?", str(value))):
        if among_commas or len(parts[2]) == 3:
            return f"{parts[1]}{parts[2]}e{int(parts[3] or 0) - len(parts[2])}"
        return str(value).removesuffix(".0")
    return text


def from_floats(values: Floats) -> Cells:
    """Return a vector of floats as cells, with null for NaN."""
    missing = np.isnan(values)
    valid = from_flags(~missing).buffers()[1] if missing.any() else None
    return pa.Array.from_buffers(
        pa.float64(), len(values), [valid, pa.py_buffer(np.ascontiguousarray(values))]
    )


def from_texts(values: Sequence[str]) -> Cells:
    """Return a few strings as cells. Unlike pa.array, this does not import pandas where it is installed."""
    encoded = [value.encode() for value in values]
    return from_bytes(b"".join(encoded), np.array([len(value) for value in encoded], np.int32))


def from_bytes(content: bytes, lengths: NDArray[np.int32]) -> Cells:
    """Return text cut into cells of these lengths."""
    edges = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=edges[1:])
    return pa.StringArray.from_buffers(len(lengths), pa.py_buffer(edges), pa.py_buffer(content))


def from_flags(values: Bools) -> Cells:
    """Return a vector of booleans as cells."""
    return pa.Array.from_buffers(
        pa.bool_(), len(values), [None, pa.py_buffer(np.packbits(values, bitorder="little"))]
    )


def tidy(cells: Cells) -> Cells:
    """Return text cells without surrounding space, and null where they say that they are missing."""
    return _without_marks(cells, _ANY_MARK)


def values_only(cells: Cells) -> Cells:
    """Like `tidy`, for cells that should be numbers or dates."""
    return _without_marks(cells, f"{_ANY_MARK}|{NO_VALUE}")


def _without_marks(cells: Cells, marks: str) -> Cells:
    cells = pc.utf8_trim_whitespace(cells)
    missing = ~end_in_digits(cells)  # no mark does
    if not missing.any():
        return cells
    missing[missing] = flags(pc.match_substring_regex(chosen(cells, missing), marks))
    return blank(cells, from_flags(missing))


def blank(cells: Cells, where: Cells) -> Cells:
    """Return the cells with null wherever `where` is true."""
    return pc.if_else(where, pa.nulls(len(cells), cells.type), cells)


def chosen(cells: Cells, where: Bools) -> Cells:
    """Return the cells wherever `where` is true."""
    return cells if where.all() else pc.filter(cells, from_flags(where))


def all_bytes(cells: Cells) -> bytes:
    """Return text cells run together, for a quick look at which characters they may hold."""
    return b"".join(content[edges[0] : edges[-1]].data for content, edges in _text_buffers(cells))


def end_in_digits(cells: Cells) -> Bools:
    """Mark the text cells that end in a digit, for a small part of a pattern's cost."""
    marked = [
        (content.take(edges[1:] - 1) - ord("0") < 10) & (edges[1:] > edges[:-1])
        for content, edges in _text_buffers(cells)
    ]
    return np.concatenate([np.zeros(0, np.bool_), *marked])


def _text_buffers(cells: Cells) -> Iterator[tuple[NDArray[np.uint8], NDArray[np.int32]]]:
    """Yield each chunk's bytes, which are never none, and the places where its cells start and end."""
    for chunk in filter(len, cells.chunks if isinstance(cells, pa.ChunkedArray) else [cells]):
        _, offsets, content = chunk.buffers()
        edges = np.frombuffer(offsets, np.int32, len(chunk) + 1, 4 * chunk.offset)
        yield np.frombuffer(content or b" ", np.uint8), edges


def floats(cells: Cells) -> Floats:
    """Return numeric cells as a new array, with NaN for null."""
    doubles = cells if pa.types.is_float64(cells.type) else pc.cast(cells, pa.float64(), safe=False)
    values = _view(doubles, np.float64).copy()
    if cells.null_count:
        values[flags(pc.is_null(cells))] = np.nan
    return values


def flags(cells: Cells) -> Bools:
    """Return boolean cells as an array, with False for null."""
    return _view(pc.cast(pc.and_kleene(pc.is_valid(cells), cells), pa.uint8()), np.bool_)


def coded(cells: Cells) -> tuple[Cells, Ints]:
    """Return the distinct cells, and each cell's index among them. A null's index is one past the last."""
    encoded = pc.dictionary_encode(in_one_piece(cells))
    places = np.nan_to_num(floats(encoded.indices), nan=len(encoded.dictionary)).astype(np.int64)
    return encoded.dictionary, places


def distinct(cells: Cells, read: Callable[[Cells], Cells] = lambda cells: cells) -> tuple[list[Any], Ints]:
    """Return what `read` makes of each distinct cell, then None, and each cell's index among those."""
    values, places = coded(cells)
    return [*read(values).to_pylist(), None], places


def texts(cells: Cells) -> NDArray[np.object_]:
    """Return any cells as tidy text in an object array, in which equal cells share one string."""
    values, places = distinct(pc.cast(cells, pa.string()), tidy)
    return np.array(
        [value and normalize("NFC", value).replace("\xa0", " ") for value in values], dtype=object
    )[places]


def _view(cells: Cells, dtype: type) -> NDArray[Any]:
    # Not to_numpy(), which imports pandas wherever it is installed: a third of a second.
    array = in_one_piece(cells)
    if not len(array):
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, count=array.offset + len(array))[array.offset :]


def in_one_piece(cells: Cells) -> Cells:
    """Return the cells as one array."""
    if not isinstance(cells, pa.ChunkedArray):
        return cells
    return cells.combine_chunks() if len(cells) else pa.nulls(0, cells.type)  # or Arrow imports pandas
