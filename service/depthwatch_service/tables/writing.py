"""Write columns as CSV that a spreadsheet will not run."""

import csv
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

import numpy as np
import orjson
from numpy.typing import NDArray

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "\uff1d", "\uff0b", "\uff0d", "\uff20")
_ROWS_AT_ONCE = 50_000


def write_csv(
    file: TextIO, columns: Iterable[tuple[str, Sequence[object] | NDArray[Any]]], *, header: bool = True
) -> None:
    """Write (heading, values) pairs. Numbers keep every digit; missing values are empty cells."""
    pairs = list(columns)
    writer = csv.writer(file, lineterminator="\n")
    if header:
        writer.writerow([_cell(heading) for heading, _ in pairs])
    for start in range(0, max((len(values) for _, values in pairs), default=0), _ROWS_AT_ONCE):
        writer.writerows(
            zip(*(_cells(values[start : start + _ROWS_AT_ONCE]) for _, values in pairs), strict=True)
        )


def _cells(values: Sequence[object] | NDArray[Any]) -> list[str]:
    if isinstance(values, np.ndarray) and values.dtype.kind in "fiub":
        written = orjson.dumps(
            np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY
        )  # 5x repr's speed
        return written[1:-1].decode().replace("null", "").split(",")
    return [_cell(value) for value in values]


def _cell(value: object) -> str:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str):
        text = value.replace("\r", "\n")  # csv would leave a lone carriage return unquoted
        return "'" + text if text.lstrip(" ").startswith(_FORMULA_STARTS) else text
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None or value != value else str(value)
