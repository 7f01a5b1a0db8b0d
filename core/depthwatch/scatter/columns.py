"""Robust summaries of each column on its own."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from depthwatch._compile import kernel
from depthwatch._inputs import Floats, Ints, as_matrix, column_names
from depthwatch.errors import InputError
from depthwatch.scatter._depth_weights import MAD_FACTOR
from depthwatch.scatter._sample import row_medians

QN_FACTOR = 2.21914


@dataclass(frozen=True, slots=True, eq=False)
class ColumnSummary:
    """One value per column. `mad` and `qn` are scaled to estimate a normal standard deviation."""

    columns: tuple[str, ...]
    count: Ints
    mean: Floats
    median: Floats
    trimmed_mean: Floats
    winsorised_mean: Floats
    mad: Floats
    iqr: Floats
    qn: Floats | None


def summarise_columns(
    x: ArrayLike, *, trim: float = 0.1, qn: bool = False, columns: Sequence[str] | None = None
) -> ColumnSummary:
    """Summarise each column from the cells that it has.

    `trim` is the share cut or pulled in at each end. Qn, which is slow, must be asked for.
    """
    if not 0 <= trim < 0.5:
        raise InputError(f"trim must be at least 0 and below 0.5, not {trim}")
    matrix = as_matrix(x, name="x", allow_missing=True, columns=columns)
    names = column_names(x, matrix.shape[1], columns)
    counts = (~np.isnan(matrix)).sum(axis=0)
    if not counts.all():
        empty = names[int(counts.argmin())]
        raise InputError(f"column {empty!r} has no values", column=empty)
    with np.errstate(over="ignore"):
        by_column = np.array(matrix.T, order="C")
        by_column.sort(axis=1)  # missing cells go last
        ordered = [column[:n] for column, n in zip(by_column, counts, strict=True)]
        mean, median, trimmed, winsorised, mad, iqr = np.transpose(
            [_summarise(cells, trim) for cells in ordered]
        )
        gaps = np.array([_qn(*pair) for pair in zip(ordered, iqr, strict=True)]) if qn else None
    return ColumnSummary(names, counts, mean, median, trimmed, winsorised, mad, iqr, gaps)


def _summarise(ordered: Floats, trim: float) -> tuple[float, ...]:
    n = len(ordered)
    cut = int(trim * n + 1e-9)
    places = (n - 1) * np.array([0.25, 0.5, 0.75])
    share = places % 1
    lower, median, upper = (1 - share) * ordered[places.astype(int)] + share * ordered[
        np.ceil(places).astype(int)
    ]
    return (
        ordered.mean(),
        median,
        ordered[cut : n - cut].mean(),
        ordered.clip(ordered[cut], ordered[n - 1 - cut]).mean(),
        MAD_FACTOR * row_medians(np.abs(ordered - median)[None])[0],
        upper - lower,
    )


def _qn(ordered: Floats, iqr: float) -> float:
    half = len(ordered) // 2 + 1
    return QN_FACTOR * _kth_gap(ordered, half * (half - 1) // 2, iqr) if len(ordered) > 1 else 0.0


@kernel
def _kth_gap(ordered: Floats, k: int, guess: float) -> float:
    """Return the k-th smallest difference between two values, by bisection over the actual differences."""
    n = len(ordered)
    low, high = 0.0, ordered[n - 1] - ordered[0]
    count_low, count_high = 0, n * (n - 1) // 2
    limit, turn = min(guess, high), 0
    while low < high:
        count, first, largest_within, least_beyond = 0, 0, 0.0, np.inf
        for last in range(1, n):
            while ordered[last] - ordered[first] > limit:
                first += 1
            count += last - first
            largest_within = max(largest_within, ordered[last] - ordered[first])
            if first:
                least_beyond = min(least_beyond, ordered[last] - ordered[first - 1])
        if count >= k:
            high, count_high = largest_within, count
        else:
            low, count_low = least_beyond, count
        # Interpolating is quick on smooth data; every third step halves, which bounds the worst case.
        turn += 1
        share = 0.5 if turn % 3 == 0 else (k - 0.5 - count_low) / (count_high - count_low)
        limit = low + share * (high - low)
        if not limit < high:
            limit = low
    return float(high)
