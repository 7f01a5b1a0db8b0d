"""The density of one column."""

from typing import Literal

import numpy as np
from pydantic import Field

from depthwatch_service.analyses._smoothing import METHOD_HELP, ColumnOptions, Distribution, fit_column
from depthwatch_service.analyses.base import (
    Analysis,
    AnalysisResult,
    CsvColumns,
    Data,
    FloatVector,
    TextBlocks,
    TextTable,
)

_ROWS_SHOWN = 11


class Options(ColumnOptions):
    method: Literal["corrected", "reflection", "plain", "kolacek"] = Field(
        "corrected", description=METHOD_HELP
    )


class Values(AnalysisResult):
    x: FloatVector
    density: FloatVector


class Result(Distribution):
    mode: float | None = Field(description="The highest point of `curve`; null if nothing was smoothed.")
    at: Values = Field(description="At the points asked for.")
    curve: Values = Field(description="For drawing. Its area and the point masses add up to 1.")


def run(data: Data, options: Options) -> Result:
    from depthwatch.smoothing import kernel_density

    density, summary = fit_column(kernel_density, data, options)
    at, curve = (
        Values(x=points, density=density(points)) for points in (np.array(options.at), density.grid())
    )
    mode = float(curve.x[curve.density.argmax()]) if density.bandwidth else None
    return Result(**summary, mode=mode, at=at, curve=curve)


def text(result: Result) -> TextBlocks:
    yield from result.sentences()
    x, density = result.at.x, result.at.density
    if result.mode is not None:
        yield f"The density is highest near {result.mode:.5g}."
        if not len(x):
            ranks = np.linspace(0, len(result.rug) - 1, _ROWS_SHOWN).round().astype(np.int64)
            shown = np.unique(result.curve.x.searchsorted(result.rug[ranks]))
            x, density = result.curve.x[shown], result.curve.density[shown]
    masses = result.point_masses
    for title, places, heights in (("density", x, density), ("point mass", masses.x, masses.probability)):
        if len(places):
            yield TextTable("", [result.column, title], list(zip(places, heights, strict=True)))


def csv(result: Result) -> CsvColumns:
    values = result.at if len(result.at.x) else result.curve
    return [("x", values.x), ("density", values.density)]


ANALYSIS = Analysis(
    description=(
        "Estimate one column's density by kernel smoothing. Declare the limits that the quantity cannot pass "
        "(lower, upper), and the estimate neither leaks across them nor sags beside them. The CSV holds the "
        "points asked for, or else the curve."
    ),
    options=Options,
    result=Result,
    work=lambda data, options: options.seconds(len(data.table), points=len(options.at)),
    run=run,
    text=text,
    csv=csv,
    example={"data": {"wait": [0.1, 0.2, 0.4, 0.5, 0.9, 1.3, 1.8, 2.6, 4.1]}, "lower": 0, "at": [0, 1]},
)
