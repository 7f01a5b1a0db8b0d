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

Format: TypeAlias = Literal["json", "csv", "text", "full"]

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

    def json(self, *, with_text: bool = False) -> bytes:
        """Return the result's fields, with `analysis`, `input` and, if asked, the blocks as `text`."""
        text = {"text": self.blocks()} if with_text else {}
        return to_json({"analysis": self.name, **_fields(self.result), "input": self.input, **text})

    def blocks(self) -> list[str | dict[str, Any]]:
        """Return the text view for a page to lay out: sentences, and tables with their cells worded."""
        blocks = [*self.analysis.text(self.result), *self.input.sentences()]
        return [_worded(b, _MOST_ROWS_SHOWN) if isinstance(b, TextTable) else b for b in blocks if b]

    def text(self) -> str:
        """Return the result as sentences and tables."""
        return to_text([*self.analysis.text(self.result), *self.input.sentences()])

    def encoded(self, form: Format) -> bytes:
        """Return the result in any of its forms."""
        if form == "csv":
            buffer = io.StringIO()
            write_csv(buffer, self.analysis.csv(self.result))
            return buffer.getvalue().encode()
        return self.text().encode() if form == "text" else self.json(with_text=form == "full")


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


def _worded(table: TextTable, most_rows: int | None) -> dict[str, Any]:
    width = len(table.header)
    rows = [
        [cell.item() if isinstance(cell, np.generic) else cell for cell in [*row, *[None] * width][:width]]
        for row in table.rows[:most_rows]
    ]
    return {
        "title": printable(table.title),
        "header": [printable(heading) for heading in table.header],
        "rows": [[_cell(value) for value in row] for row in rows],
        "numeric": [any(type(row[j]) in (int, float) for row in rows) for j in range(width)],
        "more": len(table.rows) - len(rows),
    }


def _table(table: TextTable, most_rows: int | None) -> str:
    worded = _worded(table, most_rows)
    columns = []
    for numeric, heading, *cells in zip(worded["numeric"], worded["header"], *worded["rows"], strict=True):
        width = max(map(len, [heading, *cells]))
        align = str.rjust if numeric else str.ljust
        columns.append([align(cell, width) for cell in (heading, "-" * width, *cells)])
    lines = ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
    if worded["more"]:
        lines.append(f"... and {worded['more']:,} more rows in the JSON or CSV")
    return "\n".join([worded["title"], *lines] if table.title else lines)


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        if math.isnan(value):
            return ""
        return f"{value:.0f}" if 1e5 <= abs(value) < 1e12 else f"{value + 0.0:.5g}"
    return "" if value is None else printable(str(value))
