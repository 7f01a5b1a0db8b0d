"""What the reader makes of a table: each column's kind, its gaps and its first values."""

import numpy as np
from pydantic import Field

from depthwatch_service.analyses.base import (
    Analysis,
    AnalysisOptions,
    AnalysisResult,
    CsvColumns,
    Data,
    TextBlocks,
    TextTable,
)
from depthwatch_service.tables import Column, Kind, Table

_EXAMPLES = 3


class ColumnsOptions(AnalysisOptions):
    pass


class ColumnDescription(AnalysisResult):
    name: str
    kind: Kind
    missing: int | None = Field(description="Empty cells; null if the column cannot be read.")
    distinct: int | None = Field(description="Different values; null if the column cannot be read.")
    examples: list[str | None] = Field(description="The first values, as text.")
    problem: str | None = Field(description="Why using the column would fail.")


class ColumnsResult(AnalysisResult):
    rows: int
    time_column: str | None
    columns: list[ColumnDescription]


def _describe(column: Column) -> ColumnDescription:
    missing = distinct = None
    if column.problem is None:
        is_text = column.kind == "text"
        present = (
            [v for v in column.values if v is not None]
            if is_text
            else column.values[~np.isnan(column.values)]
        )
        missing, distinct = (
            len(column.values) - len(present),
            len(set(present) if is_text else np.unique(present)),
        )
    written = None if column.cells is None else column.cells[:_EXAMPLES]
    head = Table([Column(column.name, column.kind, column.values[:_EXAMPLES], cells=written)])
    return ColumnDescription(
        name=column.name,
        kind=column.kind,
        missing=missing,
        distinct=distinct,
        examples=[label and label[:60] for label in head.labels(column.name)],
        problem=column.problem and str(column.problem),
    )


def _run(data: Data, _: ColumnsOptions) -> ColumnsResult:
    columns = [_describe(column) for column in data.table.columns.values()]
    return ColumnsResult(rows=len(data.table), time_column=data.table.time_column, columns=columns)


def _text(result: ColumnsResult) -> TextBlocks:
    rows = [
        [
            column.name,
            column.kind,
            column.missing,
            column.distinct,
            ", ".join(v or "NA" for v in column.examples),
        ]
        for column in result.columns
    ]
    yield TextTable(f"{result.rows:,} rows", ["column", "kind", "missing", "distinct", "first values"], rows)
    yield from (f"Problem: {column.problem}." for column in result.columns if column.problem)


def _csv(result: ColumnsResult) -> CsvColumns:
    for field in ("name", "kind", "missing", "distinct", "problem"):
        yield field, [getattr(column, field) for column in result.columns]


ANALYSIS = Analysis(
    description="Show how a table is read: each column's kind, its missing cells and anything wrong with it.",
    options=ColumnsOptions,
    result=ColumnsResult,
    work=lambda data, _: 1e-7 * len(data.table) * len(data.table.names),
    run=_run,
    text=_text,
    csv=_csv,
    example={"data": {"day": ["2026-03-01", "2026-03-02"], "flow": [3.1, None], "site": ["north", "south"]}},
)
