"""An analysis's answer as JSON, as CSV and as text for people."""

import io
import math
import re
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
import orjson
from pydantic import BaseModel, Field

from depthwatch_service.analyses.base import Analysis, AnalysisResult, TextBlocks, TextTable
from depthwatch_service.tables import Table, write_csv

Format: TypeAlias = Literal["json", "csv", "text"]

_MOST_ROWS_SHOWN = 200
_NOT_FOR_TERMINALS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


class InputSummary(AnalysisResult):
    """How the table was read."""

    rows: int
    used: list[str] = Field(description="The columns that the analysis read.")
    unused: list[str] = Field(description="The columns that it did not.")
    notes: list[str] = Field(description="Lines left out, and formats found.")

    @classmethod
    def of(cls, table: Table, *, rows: int | None = None) -> "InputSummary":
        """Describe a table once it has been used."""
        count = len(table) if rows is None else rows
        return cls(rows=count, used=list(table.used), unused=list(table.unused), notes=list(table.notes))

    def sentences(self) -> list[str]:
        """Return what a user should know of it."""
        unused = [f"Columns not used: {', '.join(self.unused)}."] if self.unused and self.used else []
        return [*self.notes, *unused]


@dataclass(frozen=True, slots=True)
class Answer:
    """A result, with the analysis that gave it and a summary of its input."""

    name: str
    analysis: Analysis[Any, Any]
    result: AnalysisResult
    input: InputSummary

    def json(self) -> bytes:
        """Return the result's fields, with `analysis` and `input`."""
        return to_json({"analysis": self.name, **_fields(self.result), "input": self.input})

    def text(self) -> str:
        """Return the result as sentences and tables."""
        return to_text([*self.analysis.text(self.result), *self.input.sentences()])

    def encoded(self, form: Format) -> bytes:
        """Return the result in any of its forms."""
        if form == "csv":
            buffer = io.StringIO()
            write_csv(buffer, self.analysis.csv(self.result))
            return buffer.getvalue().encode()
        return self.json() if form == "json" else self.text().encode()


def to_json(value: object) -> bytes:
    """Write models, arrays and plain values as JSON. NaN and infinity become null."""
    return orjson.dumps(value, default=_plain, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)


def to_text(blocks: TextBlocks, *, most_rows: int | None = _MOST_ROWS_SHOWN) -> str:
    """Lay out sentences one to a line, and tables with a blank line around them."""
    text = "".join(
        f"\n{_table(block, most_rows)}\n\n"
        if isinstance(block, TextTable)
        else "\n".join(map(printable, block.split("\n"))) + "\n"
        for block in blocks
    )
    return re.sub(r"\n{3,}", "\n\n", text).strip("\n") + "\n"


def printable(text: str) -> str:
    """Return text that cannot steer a terminal: control characters are shown as escapes."""
    return _NOT_FOR_TERMINALS.sub(lambda match: ascii(match[0])[1:-1], text)


def _fields(model: BaseModel) -> dict[str, Any]:
    return {name: getattr(model, name) for name in type(model).model_fields}


def _plain(value: object) -> object:
    if isinstance(value, BaseModel):
        return _fields(value)
    if isinstance(value, np.ndarray):  # orjson takes only C-ordered arrays of numbers
        return value.tolist() if value.flags.c_contiguous else np.ascontiguousarray(value)
    if isinstance(value, np.generic):
        return value.item()
    if hasattr(value, "__array__"):
        return np.asarray(value)
    raise TypeError(f"{type(value).__name__} has no JSON form")


def _table(table: TextTable, most_rows: int | None) -> str:
    shown = [
        [cell.item() if isinstance(cell, np.generic) else cell for cell in row]
        for row in table.rows[:most_rows]
    ]
    columns = []
    for j, heading in enumerate(table.header):
        values = [row[j] if j < len(row) else None for row in shown]
        cells = [printable(heading), *map(_cell, values)]
        width = max(map(len, cells))
        numeric = any(isinstance(value, int | float) and not isinstance(value, bool) for value in values)
        cells.insert(1, "-" * width)
        columns.append([cell.rjust(width) if numeric else cell.ljust(width) for cell in cells])
    lines = ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
    if len(table.rows) > len(shown):
        lines.append(f"... and {len(table.rows) - len(shown):,} more rows in the JSON or CSV")
    return "\n".join([printable(table.title), *lines] if table.title else lines)


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        if math.isnan(value):
            return ""
        return f"{value:.0f}" if 1e5 <= abs(value) < 1e12 else f"{value + 0.0:.5g}"
    return "" if value is None else printable(str(value))
