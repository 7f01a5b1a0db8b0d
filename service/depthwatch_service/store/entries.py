"""Rows and windows as the entries of a stream's logs, and back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import orjson

from depthwatch._inputs import Floats, Ints
from depthwatch.errors import InputError
from depthwatch_service.packed import FLOAT
from depthwatch_service.tables.table import find_name, quoted

if TYPE_CHECKING:
    from depthwatch.monitor import Windows

# Larger batches are split, so that a turn, a page or a trim never has to handle much more than it needs.
_ENTRY_BYTES = 40 * 1024
_ENTRY_ITEMS = 1_000
_WINDOW_SCALARS = ("row", "time", "d1", "d2", "score", "outliers", "missing", "regime")

# As scripts return it: last row, items, data, extra and, for rows, the batch's hash and arrival time.
Entry = Sequence[Any]


@dataclass(frozen=True, slots=True, eq=False)
class Batch:
    """Checked rows on their way in. `columns` is None if they go by position."""

    values: Floats
    timestamps: Floats | None = None
    columns: Sequence[str] | None = None

    def arranged_as(self, columns: Sequence[str]) -> Self:
        """Return the batch in a stream's column order, or say why it does not fit the stream."""
        if self.columns is None:
            counts = f"{self.values.shape[1]} values, but the stream has {len(columns)} columns"
            raise InputError(f"row 1 has {counts}: {quoted(columns)}", row=1)
        place: dict[str, int] = {}
        for j, name in enumerate(self.columns):
            try:
                own = find_name(name, columns)
            except InputError as error:
                raise InputError(f"row 1: {error}", row=1, column=name) from None
            if place.setdefault(own, j) != j:
                raise InputError(f"row 1 has column {own!r} twice", row=1, column=name)
        for name in columns:
            if name not in place:
                message = f"row 1 lacks column {name!r}; send null for a missing cell"
                raise InputError(message, row=1, column=name)
        return replace(self, values=self.values[:, [place[name] for name in columns]], columns=columns)

    def blobs(self) -> list[bytes]:
        """Return the values and the timestamps of each entry, in turn."""
        blobs = []
        for part in entry_slices(self.values):
            blobs.append(self.values[part].astype(FLOAT, copy=False).tobytes())
            times = self.timestamps
            blobs.append(b"" if times is None else times[part].astype(FLOAT, copy=False).tobytes())
        return blobs


@dataclass(frozen=True, slots=True, eq=False)
class Rows:
    """Stored rows with their numbers. `times` is NaN where a row has no timestamp."""

    numbers: Ints
    values: Floats
    times: Floats
    columns: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, which: Any) -> Self:
        return type(self)(self.numbers[which], self.values[which], self.times[which], self.columns)

    def from_row(self, first: int, last: int | None = None) -> Self:
        """Return those of these consecutive rows that are numbered from `first`, up to `last`."""
        offset = int(self.numbers[0]) if len(self) else 0
        return self[max(first - offset, 0) : None if last is None else max(last + 1 - offset, 0)]


def entry_slices(items: Floats) -> Iterator[slice]:
    """Divide the rows of a matrix among entries."""
    size = max(1, min(_ENTRY_ITEMS, _ENTRY_BYTES // (FLOAT.itemsize * items.shape[1])))
    return (slice(start, start + size) for start in range(0, len(items), size))


def _floats(blobs: list[bytes]) -> Floats:
    # A bytearray makes the array writable, which is the layout that the kernels are compiled for.
    return np.frombuffer(bytearray().join(blobs), dtype=FLOAT)


def decode_rows(entries: Sequence[Entry], width: int, columns: Sequence[str] = ()) -> Rows:
    """Join consecutive entries of a row log."""
    values = _floats([entry[2] for entry in entries]).reshape(-1, max(width, 1))
    no_time = np.array(np.nan, dtype=FLOAT).tobytes()
    times = _floats([entry[3] or no_time * entry[1] for entry in entries])
    end = entries[-1][0] + 1 if entries else 0
    return Rows(np.arange(end - len(values), end), values, times, columns)


def outlier_matrix(rows: Rows) -> Floats:
    """Return wild rows as they are stored: number, time, values."""
    return np.column_stack([rows.numbers, rows.times, rows.values])


def decode_outliers(entries: Sequence[Entry], width: int, columns: Sequence[str] = ()) -> Rows:
    """Undo `outlier_matrix`."""
    matrix = _floats([entry[2] for entry in entries]).reshape(-1, width + 2)
    return Rows(matrix[:, 0].astype(np.int64), matrix[:, 2:], matrix[:, 1], columns)


@lru_cache(maxsize=16)
def _triangle(width: int) -> tuple[Ints, Ints]:
    """Return where a flat matrix's upper triangle lies, and where in that triangle each cell is found."""
    i, j = np.triu_indices(width)
    place = np.empty((width, width), dtype=np.int64)
    place[i, j] = place[j, i] = np.arange(len(i))
    return i * width + j, place


def window_matrix(windows: Windows) -> Floats:
    """Return windows as they are stored: the scalars, the location, the scatter's upper triangle."""
    count, width = windows.location.shape
    upper = windows.scatter.reshape(count, -1)[:, _triangle(width)[0]]
    return np.column_stack([*(getattr(windows, name) for name in _WINDOW_SCALARS), windows.location, upper])


def decode_windows(entry: Entry, width: int, *, scatter: bool) -> list[dict[str, Any]]:
    """Return an entry's windows as users see them. Its extra field names the regimes."""
    matrix = np.frombuffer(entry[2], dtype=FLOAT).reshape(entry[1], -1)
    regimes = [*orjson.loads(entry[3]), None]  # so that -1 is none
    scalars, location, upper = np.split(matrix, [len(_WINDOW_SCALARS), len(_WINDOW_SCALARS) + width], axis=1)
    place = _triangle(width)[1]
    spreads = np.sqrt(upper.take(place.diagonal(), axis=1))
    windows = [
        {
            "row": int(row),
            "time": time,
            "d1": int(d1),
            "d2": int(d2),
            "score": score,
            "outliers": int(outliers),
            "missing": int(missing),
            "regime": regimes[int(regime)],
            "location": centre,
            "spread": spread,
        }
        for (row, time, d1, d2, score, outliers, missing, regime), centre, spread in zip(
            scalars.tolist(), location, spreads, strict=True
        )
    ]
    if scatter:
        for window, full in zip(windows, upper.take(place, axis=1), strict=True):
            window["scatter"] = full
    return windows
