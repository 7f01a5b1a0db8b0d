"""From a caller's table to what the estimators work on: complete, standardised rows in a canonical order."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from depthwatch._inputs import Bools, Floats, Ints, as_matrix, column_names
from depthwatch.errors import InputError
from depthwatch.scatter._ellipsoid import Ellipsoid

LARGEST_VALUE = 1e150  # its square is still a float
LARGEST_SCORE = 1e60  # rows further out than this many spreads are all equally hopeless


@dataclass(frozen=True, slots=True, eq=False)
class Sample:
    """The complete rows of a table, and where they stood in it."""

    values: Floats
    columns: tuple[str, ...]
    complete: Bools

    @classmethod
    def read(
        cls,
        data: ArrayLike,
        *,
        name: str,
        columns: Sequence[str] | None = None,
        n_columns: int | None = None,
        least_rows: int = 1,
    ) -> "Sample":
        matrix = as_matrix(data, name=name, n_columns=n_columns, allow_missing=True, columns=columns)
        names = column_names(data, matrix.shape[1], columns)
        missing = np.isnan(matrix)
        complete = np.ones(len(matrix), dtype=np.bool_)
        complete[np.flatnonzero(missing) // matrix.shape[1]] = False
        sample = cls(matrix if complete.all() else matrix[complete], names, complete)
        if len(sample.values) < least_rows:
            message = f"{name} has {len(sample.values)} complete rows; at least {least_rows} are needed"
            if complete.all():
                raise InputError(message)
            worst = int(missing.sum(axis=0).argmax())
            gaps = f"column {names[worst]!r} is missing in {missing[:, worst].sum()} of {len(matrix)} rows"
            raise InputError(f"{message} ({gaps})", column=names[worst])
        return sample

    @classmethod
    def read_beside(cls, data: ArrayLike, other: "Sample", *, name: str, least_rows: int = 0) -> "Sample":
        """Read a table with the columns of `other`. A data frame's are matched by name."""
        own = getattr(data, "columns", None)
        width = len(other.columns)
        if own is None or other.columns == column_names(None, width):
            return cls.read(data, name=name, columns=other.columns, n_columns=width, least_rows=least_rows)
        sample = cls.read(data, name=name, n_columns=width, least_rows=least_rows)
        if sample.columns == other.columns:
            return sample
        for column in other.columns:
            if column not in sample.columns:
                raise InputError(f"{name} has no column {column!r}", column=column)
        order = [sample.columns.index(column) for column in other.columns]
        return cls(np.ascontiguousarray(sample.values[:, order]), other.columns, sample.complete)

    @property
    def left_out(self) -> Ints:
        """The numbers, counting from 1, of the rows with a missing cell."""
        return np.flatnonzero(~self.complete) + 1

    def notes(self, table: str = "") -> tuple[str, ...]:
        numbers = self.left_out
        if not len(numbers):
            return ()
        listed = ", ".join(map(str, numbers[:10])) + (", ..." if len(numbers) > 10 else "")
        where = f" of {table}" if table else ""
        return (
            f"Left out for missing cells: {len(numbers)} of {len(self.complete)} rows{where} ({listed}).",
        )

    def spread_out(self, per_row: np.ndarray, fill: float | bool = np.nan) -> np.ndarray:
        """Return one value for each row of the input, with `fill` for those left out."""
        if self.complete.all():
            return per_row
        full = np.full((len(self.complete), *per_row.shape[1:]), fill, dtype=per_row.dtype)
        full[self.complete] = per_row
        return full


@dataclass(frozen=True, slots=True, eq=False)
class Scaling:
    """Each column's median, and a spread that is always positive."""

    centre: Floats
    spread: Floats

    @classmethod
    def of(cls, values: Floats) -> "Scaling":
        columns = np.array(values.T, order="C")
        centre = row_medians(columns)
        np.abs(np.subtract(columns, centre[:, None], out=columns), out=columns)
        spread = row_medians(columns)
        noise = _rounding_noise(centre)
        for j in np.flatnonzero(spread <= noise):
            apart = columns[j][columns[j] > noise[j]]
            spread[j] = np.median(apart) if len(apart) else abs(centre[j]) or 1.0
        return cls(centre, spread)

    def apply(self, values: Floats) -> Floats:
        """Return the standardised values, laid out [column][row]."""
        z = np.array(values.T, order="C")
        with np.errstate(over="ignore"):
            z -= self.centre[:, None]
            z /= self.spread[:, None]
        noise = _rounding_noise(self.centre) / self.spread
        for j in np.flatnonzero(noise > 1e-16):
            z[j][np.abs(z[j]) <= noise[j]] = 0.0  # 0.1 + 0.2 is the same reading as 0.3
        return np.clip(z, -LARGEST_SCORE, LARGEST_SCORE, out=z)


def _rounding_noise(centre: Floats) -> Floats:
    return 2 * np.spacing(np.abs(centre))


def row_medians(table: Floats) -> Floats:
    """Return the median of each row, reordering the rows' entries. Several times as fast as np.median."""
    n = table.shape[1]
    table.partition(n // 2, axis=1)
    upper = table[:, n // 2].copy()
    return upper if n % 2 else upper / 2 + table[:, : n // 2].max(axis=1) / 2


def independent_columns(z: Floats) -> Ints:
    """Return the columns that are neither constant nor determined by the earlier ones."""
    flat = tamed_fit(z).flat_columns()
    return np.delete(np.arange(len(z)), flat)


def tamed_fit(z: Floats) -> Ellipsoid:
    """Return a fit with the rank of all the rows, in which no gross outlier can drown the others."""
    return Ellipsoid.of_weights(z, 1.0 / (len(z) + np.einsum("ji,ji->i", z, z)))


def canonical_order(z: Floats) -> Ints:
    """Return an order of the rows that survives shuffling them and any affine map of the columns.

    Random choices made in this order give results with the same two properties.
    """
    fingerprint = np.zeros(z.shape[1])
    for j, column in enumerate(z):  # not a matrix product, whose rounding depends on a row's position
        fingerprint += column * np.sqrt(j + np.pi)
    first = np.argsort(fingerprint)
    shuffled = z.take(first, axis=1)
    distances = Ellipsoid.of_rows(shuffled, np.arange(len(first))).squared_distances(shuffled)
    return first[np.argsort(distances)]
