"""What an analysis module declares.

A module ends with `ANALYSIS = Analysis(...)`. It imports the numeric library inside `run`, because the
API and `--help` import the module only to read its options.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, PlainValidator, WithJsonSchema

from depthwatch_service.tables import Table


class AnalysisOptions(BaseModel):
    """An analysis's options. Each field is a JSON key, a form field, a query parameter and a flag.

    Give each a `description`: it is the flag's help. Lists of plain values are comma-separated in flags
    and forms; anything more nested is JSON there.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class AnalysisResult(BaseModel):
    """A result, or a part of one. NaN and infinity go out as null."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class NamesColumns:
    """Marks an option that names columns. In JSON it may hold the values instead: `{"y": [1, 2]}`."""


ColumnName: TypeAlias = Annotated[str, NamesColumns]
ColumnNames: TypeAlias = Annotated[list[str], NamesColumns]


def _array_schema(item: str | list[str], dimensions: int) -> WithJsonSchema:
    schema: dict[str, Any] = {"type": item}
    for _ in range(dimensions):
        schema = {"type": "array", "items": schema}
    return WithJsonSchema(schema)


# Arrays stay numpy arrays until orjson writes them; pydantic never looks at their elements.
_AS_ARRAY = PlainValidator(lambda values: np.asarray(values))
_NUMBER = ["number", "null"]
FloatVector: TypeAlias = Annotated[NDArray[np.float64], _AS_ARRAY, _array_schema(_NUMBER, 1)]
FloatMatrix: TypeAlias = Annotated[NDArray[np.float64], _AS_ARRAY, _array_schema(_NUMBER, 2)]
IntVector: TypeAlias = Annotated[NDArray[np.int64], _AS_ARRAY, _array_schema("integer", 1)]
BoolVector: TypeAlias = Annotated[NDArray[np.bool_], _AS_ARRAY, _array_schema("boolean", 1)]
TextVector: TypeAlias = Annotated[NDArray[Any], _AS_ARRAY, _array_schema(["string", "null"], 1)]


@dataclass(frozen=True, slots=True)
class Data:
    """The tables that an analysis was given. The columns that it reads are reported as used."""

    table: Table
    second: Table | None = None


@dataclass(frozen=True, slots=True)
class SecondTable:
    """A further table, such as a reference sample. `name` is its JSON key, form field and flag."""

    name: str
    description: str
    required: bool = False


@dataclass(frozen=True, slots=True)
class TextTable:
    """A table for people. Cells are plain values; numbers are rounded and aligned when printed."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


TextBlocks: TypeAlias = Iterable[str | TextTable]
CsvColumns: TypeAlias = Iterable[tuple[str, Sequence[object] | NDArray[Any]]]

OptionsT = TypeVar("OptionsT", bound=AnalysisOptions)
ResultT = TypeVar("ResultT", bound=AnalysisResult)


@dataclass(frozen=True, slots=True, kw_only=True)
class Analysis(Generic[OptionsT, ResultT]):
    """One analysis, for every door.

    Attributes
    ----------
    description : a paragraph for `--help` and the OpenAPI document.
    work : a rough estimate, in CPU-seconds, from shapes and options alone. The service refuses a
        request whose estimate is past its limit; the command line has no limit.
    run : reads its columns from the tables and calls the library. Raises `InputError` on bad input.
    text : sentences and short tables for a terminal.
    csv : (heading, values) pairs of one length, usually one value per input row.
    example : a small JSON request that works. It is shown in the OpenAPI document, and warms the kernels.
    variations : changes to the example that reach the other kernels.
    """

    description: str
    options: type[OptionsT]
    result: type[ResultT]
    work: Callable[[Data, OptionsT], float]
    run: Callable[[Data, OptionsT], ResultT]
    text: Callable[[ResultT], TextBlocks]
    csv: Callable[[ResultT], CsvColumns]
    example: Mapping[str, Any]
    variations: Sequence[Mapping[str, Any]] = ()
    second: SecondTable | None = None
