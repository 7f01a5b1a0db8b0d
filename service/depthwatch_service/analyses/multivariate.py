"""What the scatter, depth, compare and projection analyses have in common."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np
from pydantic import Field

from depthwatch._inputs import Floats
from depthwatch_service.analyses.base import AnalysisOptions, AnalysisResult, ColumnNames, Data

DepthKind: TypeAlias = Literal[
    "projection", "halfspace", "oja", "simplicial", "spatial", "zonoid", "mahalanobis", "euclidean"
]
ResultT = TypeVar("ResultT", bound=AnalysisResult)

ROWS_LISTED = 15
EXAMPLE_TABLE = {
    "flow": [5.1, 4.8, 5.6, 5.0, 4.4, 5.3, 4.9, 5.8, 4.6, 5.2, 5.5, 4.7, 5.4, 4.5, 5.0, 4.3],
    "power": [20.3, 19.6, 22.1, 20.4, 17.5, 21.6, 19.2, 23.4, 18.1, 20.5, 22.4, 19.0, 21.2, 18.4, 19.7, 24.0],
}


class TableOptions(AnalysisOptions):
    """Which columns to use, and the seed."""

    columns: ColumnNames | None = Field(
        None, description="The columns to use; by default all numeric ones but counters such as id."
    )
    ignore: list[str] = Field([], description="Columns to leave out.")
    seed: int = Field(0, ge=0, description="The seed of the random choices.")

    def names(self, data: Data) -> tuple[str, ...]:
        """Return the names of the chosen columns."""
        names = data.table.select(self.columns, ignore=self.ignore)
        if self.columns:
            return names
        counters = max(data.table, data.second or data.table, key=len).counters()  # a few rows rise by chance
        return tuple(name for name in names if name not in counters) or names


def model_of(model: type[ResultT], result: Any, **more: Any) -> ResultT:
    """Fill a model from the fields of the same names in a library result, and from `more`."""
    own = {field.name: getattr(result, field.name) for field in fields(result)}
    return model(**{name: value for name, value in own.items() if name in model.model_fields} | more)


def largest(values: Floats, among: np.ndarray | None = None) -> list[int]:
    """Return the places of the few largest values, the largest first."""
    places = np.flatnonzero(~np.isnan(values) if among is None else among)
    return [int(place) for place in places[np.argsort(-values[places], kind="stable")[:ROWS_LISTED]]]


def numbered(n_rows: int, **columns: Sequence[object] | np.ndarray) -> Iterator[tuple[str, Any]]:
    """Return CSV columns that start with the row numbers."""
    yield "row", np.arange(1, n_rows + 1)
    yield from columns.items()


def flags(marks: np.ndarray, left_out: np.ndarray) -> np.ndarray:
    """Return flags for a CSV, empty for rows that were not judged."""
    if not len(left_out):
        return marks
    cells = marks.astype(object)
    cells[left_out - 1] = None
    return cells
