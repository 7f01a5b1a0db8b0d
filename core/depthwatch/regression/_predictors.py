"""Turn a table of numbers and text into numeric columns: text becomes dummies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from depthwatch._inputs import Floats, as_matrix, as_vector, column_names
from depthwatch.errors import InputError

MAX_COEFFICIENTS = 200

_Cells = NDArray[Any]


@dataclass(frozen=True, slots=True)
class Encoding:
    """The predictors' names, and the levels of the categorical ones with the baseline first."""

    columns: tuple[str, ...]
    levels: Mapping[str, tuple[str, ...]]

    @property
    def terms(self) -> tuple[str, ...]:
        """The name of each numeric column: a predictor, or `predictor=level` for a dummy."""
        names: list[str] = []
        for column in self.columns:
            levels = self.levels.get(column)
            names += [column] if levels is None else [f"{column}={level}" for level in levels[1:]]
        return tuple(names)

    def encode(self, x: Any) -> Floats:
        """Return new rows as numeric columns. Named columns are matched by name."""
        table = _named_columns(x)
        unnamed = self.columns == column_names(None, len(self.columns))
        if table is None or (unnamed and not set(self.columns) & set(table)):
            if not self.levels and not isinstance(x, Mapping):
                return as_matrix(x, name="x", n_columns=len(self.columns), allow_missing=True)
            cells = list(table.values()) if table else _positional_columns(x, len(self.columns))
            if len(cells) != len(self.columns):
                raise InputError(f"x has {len(cells)} columns where {len(self.columns)} are expected")
            table = dict(zip(self.columns, cells, strict=True))
        for name in self.columns:
            if name not in table:
                raise InputError(f"x has no column {name!r}", column=name)
        return self._expand(
            {n: _labels(table[n]) if n in self.levels else _numbers(table[n], n) for n in self.columns}
        )

    def _expand(self, table: Mapping[str, _Cells]) -> Floats:
        blocks: list[_Cells] = []
        for name, cells in table.items():
            if name not in self.levels:
                blocks.append(cells)
                continue
            levels = self.levels[name]
            code_of = {None: -1} | {level: code for code, level in enumerate(levels)}
            codes = np.array([code_of.get(label, -2) for label in cells])
            if (codes == -2).any():
                row = int(np.argmax(codes == -2)) + 1
                message = f"row {row}, column {name!r}: the fit has not seen the level {cells[row - 1]!r}"
                raise InputError(message, row=row, column=name)
            blocks += [np.where(codes < 0, np.nan, codes == code) for code in range(1, len(levels))]
        return np.column_stack(blocks)


def read_rows(
    x: Any, y: Any, *, columns: Sequence[str] | None, categorical: Sequence[str]
) -> tuple[Encoding, Floats, Floats]:
    """Return the encoding, the numeric predictors and the response. Missing cells are NaN."""
    response = as_vector(y, name="y", allow_missing=True)
    if not categorical and (matrix := _plain_matrix(x, columns)) is not None:
        _check_length(len(matrix), len(response))
        encoding = Encoding(_distinct(column_names(x, matrix.shape[1], columns)), {})
        _check_width(encoding)
        return encoding, matrix, response

    table = _named_columns(x)
    given = _positional_columns(x, 1) if table is None else list(table.values())
    names = _distinct(column_names(None, len(given), table if columns is None else columns))  # type: ignore[arg-type]
    if not names:
        raise InputError("x has no columns")
    for name in categorical:
        if name not in names:
            raise InputError(f"categorical names {name!r}, which is not a predictor", column=name)
    _check_length(len(given[0]), len(response))
    declared = {*categorical, *_declared_categories(x, names)}
    table = {
        name: _labels(cells) if name in declared else _numbers_or_labels(cells, name)
        for name, cells in zip(names, given, strict=True)
    }
    # A level seen only in incomplete rows would be a column of zeros.
    complete = ~np.isnan(response)
    for cells in table.values():
        complete &= np.not_equal(cells, np.array(None)) if cells.dtype == object else ~np.isnan(cells)
    levels = {}
    for name, cells in table.items():
        if cells.dtype == object:
            cells[~complete] = None
            levels[name] = _levels(cells, name)
    encoding = Encoding(names, levels)
    _check_width(encoding)
    return encoding, encoding._expand(table), response


def _plain_matrix(x: Any, columns: Sequence[str] | None) -> Floats | None:
    """Return `x` as it stands if it is all numbers, without looking at single cells."""
    if isinstance(x, Mapping):
        return None
    types = x.dtypes if hasattr(x, "columns") else [getattr(x, "dtype", None)]
    if isinstance(x, list | tuple):
        try:
            x = np.asarray(x, dtype=np.float64)
        except (TypeError, ValueError, OverflowError):
            return None
    elif any(getattr(dtype, "kind", "O") not in "biufc" for dtype in types):
        return None
    return as_matrix(x, name="x", allow_missing=True, columns=columns)


def _named_columns(x: Any) -> dict[str, _Cells] | None:
    if isinstance(x, Mapping):
        names = list(x)
    elif hasattr(x, "columns"):
        names = list(x.columns)
    else:
        return None
    table = {text: _cells(x[name]) for text, name in zip(_distinct(names), names, strict=True)}
    if any(cells.ndim != 1 for cells in table.values()) or len({len(c) for c in table.values()}) > 1:
        raise InputError("the columns of x must be vectors of one length")
    return table


def _positional_columns(x: Any, expected: int) -> list[_Cells]:
    cells = _cells(x)
    if cells.ndim not in (1, 2) or (cells.ndim == 1 and any(np.ndim(cell) for cell in cells)):
        as_matrix(x, name="x", allow_missing=True)  # names the ragged row
        raise InputError("x must be a table of rows and columns")
    if cells.ndim == 1:
        cells = cells[None, :] if expected > 1 else cells[:, None]
    return list(cells.T)


def _cells(values: Any) -> _Cells:
    is_numeric = getattr(getattr(values, "dtype", None), "kind", "O") in "biuf"
    if is_numeric and (numbers := np.asarray(values)).dtype != object:  # nullable booleans come as objects
        return numbers
    cells = np.array(values, dtype=object)
    if hasattr(values, "isna"):
        cells[np.asarray(values.isna())] = None
    return cells


def _declared_categories(x: Any, names: Sequence[str]) -> list[str]:
    if not hasattr(x, "columns") or not hasattr(x, "dtypes"):
        return []
    return [name for name, dtype in zip(names, x.dtypes, strict=True) if str(dtype) == "category"]


def _labels(cells: _Cells) -> _Cells:
    return np.array(list(map(lru_cache(maxsize=None, typed=True)(_label), cells.tolist())), dtype=object)


def _label(cell: object) -> str | None:
    if isinstance(cell, float | np.floating):  # the codes 2 and 2.0 are one level
        return None if np.isnan(cell) else str(cell).removesuffix(".0")
    return None if cell is None else str(cell).strip() or None


def _numbers(cells: _Cells, name: str) -> Floats:
    if cells.dtype == object:
        cells = np.array([None if isinstance(c, str) and not c.strip() else c for c in cells], dtype=object)
    return as_matrix(cells, name="x", allow_missing=True, columns=[name])[:, 0]


def _numbers_or_labels(cells: _Cells, name: str) -> _Cells:
    try:
        return _numbers(cells, name)
    except InputError as error:
        labels = _labels(cells)
        present = [label for label in labels if label is not None]
        if 2 * sum(map(_is_number, present)) > len(present):  # more likely a typing slip than a category
            message = f"{error}; correct the cell, or declare the column categorical"
            raise InputError(message, row=error.row, column=name) from None
        return labels


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _levels(labels: _Cells, name: str) -> tuple[str, ...]:
    found = sorted(set(labels) - {None})
    if not found:
        raise InputError("no row is complete: every row has a missing cell")
    if len(found) == 1:
        raise InputError(f"column {name!r} has the one level {found[0]!r}; leave it out", column=name)
    rows = int(np.count_nonzero(np.not_equal(labels, np.array(None))))
    if len(found) >= min(MAX_COEFFICIENTS, rows):
        message = f"column {name!r} has {len(found):,} levels in {rows:,} rows, too many to fit; leave it out"
        raise InputError(message, column=name)
    return tuple(sorted(found, key=float) if all(map(_is_number, found)) else found)


def _distinct(names: Sequence[object]) -> tuple[str, ...]:
    texts = tuple(map(str, names))
    if len(set(texts)) < len(texts):
        twice = next(name for name in texts if texts.count(name) > 1)
        raise InputError(f"x has more than one column named {twice!r}", column=twice)
    return texts


def _check_length(predictor_rows: int, response_rows: int) -> None:
    if predictor_rows != response_rows:
        raise InputError(f"x has {predictor_rows:,} rows and y has {response_rows:,}")


def _check_width(encoding: Encoding) -> None:
    count = len(_distinct(encoding.terms)) + 1
    if count > MAX_COEFFICIENTS:
        raise InputError(f"the model has {count:,} coefficients; the limit is {MAX_COEFFICIENTS}")
