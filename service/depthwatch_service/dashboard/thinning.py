"""Keep a report small: of a long table's per-row results, only as many rows as a figure can draw."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from depthwatch_service.analyses.views import Answer

MOST_ROWS = 8_000
# For each analysis with per-row results, one of them.
_PER_ROW = {
    "regression": "y",
    "scatter": "distances",
    "depth": "depth",
    "projection": "coordinates",
    "compare": "rows",
}


def drawable(answer: Answer) -> dict[str, Any]:
    """Return the result's fields. If rows were left out, `kept_rows` has the numbers of the others."""
    fields = dict(answer.result)
    length = len(fields[_PER_ROW[answer.name]]) if answer.name in _PER_ROW else 0
    if length <= MOST_ROWS:
        return fields
    groups = [np.arange(length), *_standing_out(answer.result, length)]
    kept = np.unique(np.concatenate([rows[:: max(1, -(-2 * len(rows) // MOST_ROWS))] for rows in groups]))
    return {**_taken(answer.result, length, kept), "kept_rows": kept + 1}


def _standing_out(model: BaseModel, length: int) -> Iterator[NDArray[np.intp]]:
    """Yield the rarer side of each per-row flag, which an even selection might miss."""
    for _, value in model:
        if isinstance(value, BaseModel):
            yield from _standing_out(value, length)
        elif isinstance(value, np.ndarray) and value.dtype == bool and len(value) == length:
            yield np.flatnonzero(value if 2 * value.sum() < length else ~value)


def _taken(value: Any, length: int, kept: NDArray[np.intp]) -> Any:
    if isinstance(value, BaseModel):
        return {name: _taken(item, length, kept) for name, item in value}
    return value[kept] if isinstance(value, np.ndarray) and len(value) == length else value
