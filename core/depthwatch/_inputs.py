"""Turn what callers pass into the one array layout that the kernels are compiled for."""

from collections.abc import Collection, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from depthwatch.errors import InputError

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
Seed: TypeAlias = int | np.random.Generator | None


def as_generator(rng: Seed) -> np.random.Generator:
    """Return a generator; without a seed it is the same one every time."""
    return np.random.default_rng(0 if rng is None else rng)


def column_names(data: object, n_columns: int, names: Sequence[str] | None = None) -> tuple[str, ...]:
    """Return the given names, else a data frame's own, else x1, x2, ..."""
    found = names if names is not None else getattr(data, "columns", None)
    if found is None:
        return tuple(f"x{j + 1}" for j in range(n_columns))
    if len(found) != n_columns:
        raise InputError(f"{len(found)} column names were given for {n_columns} columns")
    return tuple(str(name) for name in found)


def as_matrix(
    data: ArrayLike,
    *,
    name: str,
    n_columns: int | None = None,
    allow_missing: bool = False,
    columns: Sequence[str] | None = None,
) -> Floats:
    """Return `data` as a writable, C-ordered float64 matrix, copying only if needed.

    A vector is one column, or one row where `n_columns` is above 1. Missing cells become NaN.
    """
    matrix = _as_floats(data, name, columns)
    if matrix.ndim < 2:
        is_row = n_columns is not None and n_columns > 1
        matrix = matrix.reshape((1, -1) if is_row and matrix.size else (-1, n_columns or 1))
    if matrix.ndim != 2 or matrix.shape[1] == 0:
        raise InputError(f"{name} must be a table of rows and columns, not of shape {matrix.shape}")
    if n_columns is not None and matrix.shape[1] != n_columns:
        raise InputError(f"{name} has {matrix.shape[1]} columns where {n_columns} are expected")
    bad = np.isinf(matrix) if allow_missing else ~np.isfinite(matrix)
    if np.count_nonzero(bad):
        i, j = np.argwhere(bad)[0]
        column = column_names(data, matrix.shape[1], columns)[j]
        what = "missing" if np.isnan(matrix[i, j]) else "infinite"
        raise InputError(f"{name}: row {i + 1}, column {column!r} is {what}", row=int(i) + 1, column=column)
    if matrix.flags.c_contiguous and matrix.flags.writeable and matrix.flags.aligned:
        return matrix
    return np.array(matrix, order="C")


def as_vector(data: ArrayLike, *, name: str, allow_missing: bool = False) -> Floats:
    """Return `data` as a writable, contiguous float64 vector."""
    return as_matrix(data, name=name, n_columns=1, allow_missing=allow_missing, columns=[name])[:, 0]


def check_choice(value: object, choices: Collection[str], *, name: str) -> None:
    """Refuse an option that is not one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def _as_floats(data: Any, name: str, columns: Sequence[str] | None) -> Floats:
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(np.float64), np.nan)
    if getattr(getattr(data, "dtype", None), "kind", "") == "c":
        raise InputError(f"{name} must hold real numbers, not complex ones")
    try:
        return np.asarray(data, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        return _cell_by_cell(data, name, columns)


def _cell_by_cell(data: Any, name: str, columns: Sequence[str] | None) -> Floats:
    """The slow way, which reads a data frame's own missing marks and can name a bad cell."""
    if hasattr(data, "isna"):
        cells = np.where(np.asarray(data.isna()), None, np.asarray(data, dtype=object))  # type: ignore[call-overload]
    else:
        cells = np.asarray(data, dtype=object)
    if cells.ndim == 1 and any(np.ndim(cell) for cell in cells):
        widths = [np.size(cell) for cell in cells]
        row = next((i for i, width in enumerate(widths) if width != widths[0]), 0) + 1
        raise InputError(f"{name}: row {row} has {widths[row - 1]} values, row 1 has {widths[0]}", row=row)
    if cells.ndim not in (1, 2):
        raise InputError(f"{name} must be a table of numbers")
    table = cells.reshape(len(cells), -1)
    values = np.empty(table.shape)
    for (i, j), cell in np.ndenumerate(table):
        try:
            values[i, j] = np.nan if cell is None else float(cell)
        except (TypeError, ValueError, OverflowError):
            known = columns if columns is not None and len(columns) == table.shape[1] else None
            column = column_names(data, table.shape[1], known)[j]
            message = f"{name}: row {i + 1}, column {column!r} is not a number: {str(cell)[:40]!r}"
            raise InputError(message, row=i + 1, column=column) from None
    return values.reshape(cells.shape)
