"""Arrays, data frames and dictionaries as the rows of a stream, and listed items as columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from depthwatch._inputs import Floats, as_matrix, column_names
from depthwatch.errors import InputError
from depthwatch_service import tables
from depthwatch_service.client.models import Columns
from depthwatch_service.packed import pack_rows
from depthwatch_service.tables import ReadOptions, Table
from depthwatch_service.tables.table import distinct_names


@dataclass(frozen=True, slots=True)
class Rows:
    """Checked values, with their names and timestamps if they have any."""

    values: Floats
    columns: Sequence[str] | None
    times: Floats | None

    def packed(self, start: int = 0, end: int | None = None) -> bytes:
        """Return some of the rows as a request's body."""
        times = None if self.times is None else self.times[start:end]
        return pack_rows(self.values[start:end], columns=self.columns, timestamps=times)


def as_rows(data: Any, columns: Sequence[str] | None, timestamps: Any) -> Rows:
    """Check all the rows before any is sent. `columns` names an array's columns, or picks a frame's."""
    times = None if timestamps is None else _as_times(timestamps)
    if (table := _as_table(data)) is None:
        if np.ndim(data[:1] if isinstance(data, list) else data) == 1 and not columns and len(data) > 1:
            raise InputError("a flat list could be one row or one column; nest it, or name its columns")
        width = len(columns) if columns else None
        values = as_matrix(data, name="rows", n_columns=width, allow_missing=True, columns=columns)
        names = column_names(None, values.shape[1], columns) if columns else None
    else:
        names = table.select(columns or table.names, ignore=None if columns else _time_columns(table))
        values = table.matrix(names)
        times = table.times() if times is None else times
    if not len(values):
        raise InputError("there are no rows to send")
    if times is not None and len(times) != len(values):
        raise InputError(f"{len(times)} timestamps were given for {len(values)} rows")
    return Rows(values, names, times)


def as_request_table(data: Any) -> Any:
    """Return a table in a form that orjson writes as an analysis expects it."""
    if not hasattr(data, "columns"):
        return data
    table = tables.table_from_frame(data)
    kinds = {name: column.kind for name, column in table.columns.items()}
    return {
        name: table.numbers(name) if kind == "number" else table.labels(name) for name, kind in kinds.items()
    }


def rows_as_columns(items: list[dict[str, Any]], names: Sequence[str]) -> Columns:
    """Return listed rows as `row`, `time` and one array for each of the stream's columns."""
    values = np.array([item["values"] for item in items], dtype=np.float64).reshape(len(items), len(names))
    row, time = distinct_names([*names, "row", "time"])[-2:]  # a stream's own names come first
    return Columns(
        {row: _field(items, "row", np.int64), time: _times(items), **dict(zip(names, values.T, strict=True))}
    )


def windows_as_columns(items: list[dict[str, Any]], names: Sequence[str]) -> Columns:
    """Return listed windows flat, with `location.NAME` and, if they were fetched, `scatter.NAME.NAME`."""
    columns = Columns(
        row=_field(items, "row", np.int64), time=_times(items), score=_field(items, "score", np.float64)
    )
    columns.update({name: _field(items, name, np.int64) for name in ("d1", "d2", "outliers", "missing")})
    columns["regime"] = _field(items, "regime", object)
    location = _field(items, "location", np.float64).reshape(len(items), len(names))
    columns.update({f"location.{name}": location[:, j] for j, name in enumerate(names)})
    if items and items[0].get("scatter") is not None:
        scatter = _field(items, "scatter", np.float64)
        for i, j in combinations_with_replacement(range(len(names)), 2):
            columns[f"scatter.{names[i]}.{names[j]}"] = scatter[:, i, j]
    return columns


def _field(items: list[dict[str, Any]], name: str, dtype: type) -> Any:
    return np.array([item[name] for item in items], dtype=dtype)


def _times(items: list[dict[str, Any]]) -> Any:
    return np.round(_field(items, "time", np.float64) * 1e6).astype("datetime64[us]")


def _time_columns(table: Table) -> list[str]:
    return [] if table.time_column is None else [table.time_column]


def _as_table(data: Any) -> Table | None:
    if hasattr(data, "to_frame"):
        data = data.to_frame()
    if hasattr(data, "columns"):
        return tables.table_from_frame(data)
    if isinstance(data, Mapping):
        one_row = not any(np.ndim(values) for values in data.values())
        return tables.table_from_json([dict(data)]) if one_row else tables.table_from_frame(dict(data))
    if isinstance(data, Sequence) and data and isinstance(data[0], Mapping):
        return tables.table_from_json([dict(row) for row in data])
    return None


def _as_times(timestamps: Any) -> Floats:
    if (array := np.atleast_1d(np.asarray(timestamps))).dtype.kind in "fiu":
        return array.astype(np.float64)
    return tables.table_from_frame({"time": array}, ReadOptions(time="time")).numbers("time")
