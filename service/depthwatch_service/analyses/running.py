"""From a request to an answer: find the tables and the options, check the work, and run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import orjson

from depthwatch.errors import InputError
from depthwatch_service import tables
from depthwatch_service.analyses import load
from depthwatch_service.analyses.base import Analysis, AnalysisOptions, Data
from depthwatch_service.analyses.fields import from_text, shapes, unknown_option, validated
from depthwatch_service.analyses.views import Answer, InputSummary
from depthwatch_service.problems import Problem
from depthwatch_service.tables import Column, ReadOptions, Table

Reader = Callable[[ReadOptions], Table]


class StreamRows(NamedTuple):
    """A stored stream's last rows, or all that it keeps."""

    stream: str
    last: int | None


class StreamsNeeded(Exception):
    """The request names stored streams: fetch them and ask again."""


@dataclass(frozen=True, slots=True)
class Job:
    """An analysis with its tables and its checked options."""

    name: str
    analysis: Analysis[Any, Any]
    data: Data
    options: AnalysisOptions

    def run(self, *, max_seconds: float | None = None) -> Answer:
        """Run the analysis, unless it would take more than `max_seconds`."""
        if max_seconds is not None and (work := self.analysis.work(self.data, self.options)) > max_seconds:
            raise Problem(
                413,
                f"this analysis would take about {work:,.0f} s, past the limit of {max_seconds:g} s "
                "(DEPTHWATCH_ANALYSIS_TIMEOUT); send less, or use the command line, which has no limit",
            )
        result = self.analysis.run(self.data, self.options)
        summary = InputSummary.of(self.data.table)
        if self.data.second is not None and self.analysis.second is not None:
            later = [f"{self.analysis.second.name}: {note}" for note in self.data.second.notes]
            summary = summary.model_copy(update={"notes": [*summary.notes, *later]})
        return Answer(self.name, self.analysis, result, summary)


def answer(name: str, request: Mapping[str, Any]) -> dict[str, Any]:
    """Return what the endpoint `name` answers to a JSON request, computed in this process."""
    document: dict[str, Any] = orjson.loads(job_from_json(name, request).run().json())
    return document


def job_from_json(name: str, request: object, streams: Mapping[StreamRows, Table] | None = None) -> Job:
    """Read a JSON request. Raises `StreamsNeeded` if it names streams that are not in `streams`."""
    analysis = load(name)
    if not isinstance(request, Mapping):
        raise InputError('the body must be a JSON object, with the table under "data"')
    values = dict(request)
    reading = validated(
        ReadOptions, {key: values.pop(key) for key in ReadOptions.model_fields if key in values}
    )
    sources = [values.pop("data", None), values.pop(analysis.second.name, None) if analysis.second else None]
    wanted = [_stream_rows(source) for source in sources]
    if missing := [rows for rows in wanted if rows is not None and rows not in (streams or {})]:
        raise StreamsNeeded(*missing)

    def reader(source: object, rows: StreamRows | None) -> Reader:
        if rows is not None and streams is not None:
            return lambda _: streams[rows]
        return partial(tables.table_from_json, source)

    inline = _table_in_options(analysis, values, reading) if sources[0] is None else None
    first = reader(sources[0], wanted[0]) if inline is None else lambda _: inline
    second = None if sources[1] is None else reader(sources[1], wanted[1])
    options = validated(analysis.options, values)
    return Job(name, analysis, read_data(analysis, first, second, reading), options)


def job_from_text(
    name: str,
    given: Mapping[str, Sequence[str]],
    first: Reader,
    second: Reader | None,
    *,
    spell: Callable[[str], str] = str,
) -> Job:
    """Read a request whose options are text: flags, form fields or a query."""
    analysis = load(name)
    options, reading = options_from_text(analysis, given, spell=spell)
    return Job(name, analysis, read_data(analysis, first, second, reading), options)


def options_from_text(
    analysis: Analysis[Any, Any], given: Mapping[str, Sequence[str]], *, spell: Callable[[str], str] = str
) -> tuple[Any, ReadOptions]:
    """Return the analysis's options and the reader's."""
    known = [*analysis.options.model_fields, *ReadOptions.model_fields]
    if strange := [key for key in given if key not in known]:
        raise unknown_option(strange[0], known)
    options = validated(analysis.options, from_text(analysis.options, given), spell=spell)
    return options, validated(ReadOptions, from_text(ReadOptions, given), spell=spell)


def read_data(
    analysis: Analysis[Any, Any], first: Reader, second: Reader | None, reading: ReadOptions
) -> Data:
    """Read an analysis's tables."""
    if analysis.second is None or second is None:
        if analysis.second is not None and analysis.second.required:
            raise InputError(f"a second table, {analysis.second.name!r}, is required")
        return Data(first(reading))
    return Data(first(reading), read_second(analysis.second.name, second, reading))


def read_second(name: str, reader: Reader, reading: ReadOptions) -> Table:
    """Read a second table, which need not have the time column; its errors say which table they are about."""
    try:
        try:
            table = reader(reading)
        except InputError as error:
            if reading.time is None or error.column != reading.time:
                raise
            table = reader(reading.model_copy(update={"time": None}))
    except InputError as error:
        raise InputError(f"{name}: {error}", row=error.row, column=error.column) from None
    table.label = name
    return table


def _stream_rows(source: object) -> StreamRows | None:
    if not isinstance(source, dict) or not isinstance(source.get("stream"), str):
        return None
    last = source.get("last")
    if set(source) - {"stream", "last"} or not (last is None or (type(last) is int and 0 < last < 2**53)):
        raise InputError('name a stream\'s rows as {"stream": "pump", "last": 1000}; "last" is optional')
    return StreamRows(source["stream"], last)


def _table_in_options(analysis: Analysis[Any, Any], values: dict[str, Any], reading: ReadOptions) -> Table:
    """Gather {"x": [[...]], "y": [...]} into one table, and leave the columns' names in `values`."""
    columns: dict[str, Column] = {}
    for key, shape in shapes(analysis.options).items():
        if not shape.names_columns or not isinstance(values.get(key), list | dict):
            continue
        try:
            part = tables.table_from_json(values[key], reading.model_copy(update={"time": None}), stem=key)
        except InputError as error:
            raise InputError(f"{key}: {error}", row=error.row, column=error.column) from None
        if not shape.many and len(part.names) > 1:
            raise InputError(f"{key} must be one list of values")
        for other in list(columns.values())[:1]:
            if len(other.values) != len(part):
                raise InputError(f"{key} has {len(part)} rows, but {other.name} has {len(other.values)}")
        if twice := columns.keys() & part.columns.keys():
            raise InputError(f"the column {twice.pop()!r} is given twice")
        columns.update(part.columns)
        values[key] = list(part.names) if shape.many else part.names[0]
    if not columns:
        raise InputError('"data" is required: rows, named columns, a list of values or {"stream": name}')
    return Table(columns.values())
