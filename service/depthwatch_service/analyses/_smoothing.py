"""What the CDF, density and ROC analyses share: options, gaps in the data and a fit's summary."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from depthwatch._inputs import Bools
from depthwatch.errors import InputError
from depthwatch_service.analyses.base import AnalysisOptions, AnalysisResult, ColumnName, Data, FloatVector
from depthwatch_service.tables import Table
from depthwatch_service.tables.table import quoted

if TYPE_CHECKING:
    from depthwatch.smoothing import KernelCdf, KernelDensity

Rate = Annotated[float, Field(ge=0, le=1)]
_Columns = dict[str, NDArray[Any]]
FitT = TypeVar("FitT", bound="KernelCdf | KernelDensity")

METHOD_HELP = (
    "At a bound, 'corrected' follows the density's slope, 'reflection' mirrors the data, 'plain' does "
    "nothing, and 'kolacek' is the published generalised reflection (lower bound only)."
)
_RUG_POINTS = 200


class SmoothingOptions(AnalysisOptions):
    lower: float | None = Field(None, description="A limit that values cannot go below, such as 0.")
    upper: float | None = Field(None, description="A limit that values cannot go above.")
    method: Literal["corrected", "reflection", "plain", "kolacek", "empirical"] = Field(
        "corrected", description=f"{METHOD_HELP} 'empirical' does not smooth: use it for counts and ratings."
    )
    bandwidth: float | Literal["auto", "normal", "iterative"] = Field(
        "auto", description="The kernel's half-width, or a rule: auto, normal or iterative."
    )
    drop_missing: bool = Field(
        False, description="Leave out rows with an empty cell instead of refusing them."
    )

    def smoothing(self) -> dict[str, Any]:
        """Return the options that the library's estimators take."""
        return {"lower": self.lower, "upper": self.upper, "method": self.method, "bandwidth": self.bandwidth}

    def seconds(self, n: int, *, points: int = 0) -> float:
        """Estimate the work of one fit to n values, and of evaluating it."""
        iterative = self.bandwidth == "iterative" or self.method == "kolacek"
        return n * (3e-7 + 3e-5 * iterative + 1e-9 * (2000 + points) * (self.method == "kolacek"))


class ColumnOptions(SmoothingOptions):
    x: ColumnName | None = Field(None, description="The column; needed if there are several of numbers.")
    at: list[float] = Field([], max_length=1_000_000, description="Points at which to evaluate the estimate.")


class PointMasses(AnalysisResult):
    x: FloatVector
    probability: FloatVector


class Distribution(AnalysisResult):
    """How one column was smoothed."""

    column: str
    n: int
    lower: float | None
    upper: float | None
    method: str = Field(description="The method used: 'empirical' where nothing could be smoothed.")
    bandwidth: float = Field(description="The kernel's half-width; 0 for 'empirical'.")
    point_masses: PointMasses = Field(description="Values that keep a probability of their own.")
    rug: FloatVector = Field(description=f"Up to {_RUG_POINTS} of the values, evenly spaced in rank.")
    notes: list[str]

    def sentences(self) -> list[str]:
        ends = (("lower", self.lower), ("upper", self.upper))
        bounds = " and ".join(f"{side} bound {end:g}" for side, end in ends if end is not None) or "no bounds"
        width = f", bandwidth {self.bandwidth:.4g}" if self.bandwidth else ""
        return [f"{self.column}: {self.n:,} values with {bounds}; method {self.method}{width}.", *self.notes]


def fit_column(
    estimator: Callable[..., FitT], data: Data, options: ColumnOptions
) -> tuple[FitT, dict[str, Any]]:
    """Fit the chosen column. Also return the fields of its `Distribution`."""
    table = data.table
    name = table.find(options.x) if options.x is not None else only_column("x", number_columns(table))
    with complete_rows({name: table.numbers(name)}, drop=options.drop_missing) as (columns, notes):
        fitted = estimator(columns[name], name=name, **options.smoothing())
    places, shares = fitted.point_masses
    ranks = np.linspace(0, fitted.n - 1, min(fitted.n, _RUG_POINTS)).round().astype(np.int64)
    return fitted, {
        **{field: getattr(fitted, field) for field in ("n", "lower", "upper", "method", "bandwidth")},
        "column": name,
        "point_masses": PointMasses(x=places, probability=shares),
        "rug": fitted.values[ranks],
        "notes": [*notes, *fitted.notes],
    }


def number_columns(table: Table, *, ignore: Sequence[str] = ()) -> tuple[str, ...]:
    """Return the columns that could be smoothed."""
    return table.select(ignore=ignore, kinds=("number",))


def only_column(option: str, candidates: Sequence[str]) -> str:
    """Return the column that an option left out must mean, if there is just one."""
    if len(candidates) != 1:
        raise InputError(f"name the column to use with the option {option!r}: one of {quoted(candidates)}")
    return candidates[0]


@contextmanager
def complete_rows(columns: _Columns, *, drop: bool) -> Iterator[tuple[_Columns, list[str]]]:
    """Provide the rows that have every cell, and a note on the others, which are refused unless `drop`.

    An error about one of the rows provided is renumbered to count those left out too.
    """
    gaps = {name: missing for name, cells in columns.items() if (missing := _is_missing(cells)).any()}
    if not gaps:
        yield columns, []
        return
    kept = ~np.any(list(gaps.values()), axis=0)
    row = int(kept.argmin()) + 1
    if not drop:
        name = next(name for name, missing in gaps.items() if missing[row - 1])
        message = (
            f"row {row}, column {name!r} is missing; the option drop_missing (--drop-missing) skips such rows"
        )
        raise InputError(message, row=row, column=name)
    note = f"Left out for a missing cell: {(~kept).sum():,} of {len(kept):,} rows, the first at row {row}."
    try:
        yield {name: cells[kept] for name, cells in columns.items()}, [note]
    except InputError as error:
        if error.row is None:
            raise
        row = int(np.flatnonzero(kept)[error.row - 1]) + 1
        message = re.sub(rf"(?<=: row ){error.row}\b", str(row), str(error), count=1)
        raise InputError(message, row=row, column=error.column) from None


def _is_missing(cells: NDArray[Any]) -> Bools:
    return np.asarray(cells == None if cells.dtype == object else np.isnan(cells))  # noqa: E711 (by cell)
