"""Each row drawn as a line: Andrews curves and profiles."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from depthwatch._inputs import Floats, Ints
from depthwatch.errors import InputError
from depthwatch.projection._transforms import prepare
from depthwatch.scatter._sample import Sample

MAX_VALUES = 50_000_000


@dataclass(frozen=True, slots=True, eq=False)
class RowCurves:
    """`values[i]` is row i's line over `positions`; NaN for a row left out for a missing cell."""

    positions: Floats
    values: Floats
    columns: tuple[str, ...]
    left_out: Ints
    notes: tuple[str, ...]


def andrews_curves(
    x: ArrayLike,
    *,
    points: int = 101,
    transform: str = "none",
    center: str = "median",
    scale: str = "mad",
    columns: Sequence[str] | None = None,
) -> RowCurves:
    """Draw each row as x1 / sqrt(2) + x2 sin t + x3 cos t + x4 sin 2t + ..., for t from -pi to pi.

    The integrated squared gap between two curves is pi times the squared distance between their rows.
    """
    sample = Sample.read(x, name="x", columns=columns, least_rows=2)
    most = MAX_VALUES // max(len(sample.complete), len(sample.columns))
    if not 2 <= points <= most:
        raise InputError(f"for a table of this size, points must be between 2 and {most:,}, not {points}")
    angles, terms = np.linspace(-np.pi, np.pi, points), np.arange(len(sample.columns))[:, None]
    waves = np.where(terms % 2, np.sin((terms + 1) // 2 * angles), np.cos(terms // 2 * angles))
    waves[0] = np.sqrt(0.5)
    values = prepare(sample, transform, center, scale).values @ waves
    return RowCurves(angles, sample.spread_out(values), sample.columns, sample.left_out, sample.notes())


def profiles(
    x: ArrayLike,
    *,
    transform: str = "none",
    center: str = "median",
    scale: str = "mad",
    columns: Sequence[str] | None = None,
) -> RowCurves:
    """Draw each row as its standardised values, column by column (parallel coordinates)."""
    sample = Sample.read(x, name="x", columns=columns, least_rows=2)
    values = prepare(sample, transform, center, scale).values
    positions = np.arange(1.0, len(sample.columns) + 1)
    return RowCurves(positions, sample.spread_out(values), sample.columns, sample.left_out, sample.notes())
