"""The distribution function and quantiles of one column."""

import numpy as np
from pydantic import Field

from depthwatch_service.analyses._smoothing import ColumnOptions, Distribution, Rate, fit_column
from depthwatch_service.analyses.base import (
    Analysis,
    AnalysisResult,
    CsvColumns,
    Data,
    FloatVector,
    TextBlocks,
    TextTable,
)


class Options(ColumnOptions):
    quantiles: list[Rate] = Field(
        [0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99],
        max_length=10_000,
        description="Probabilities, from 0 to 1, whose quantiles to give.",
    )


class Values(AnalysisResult):
    x: FloatVector
    cdf: FloatVector = Field(description="The estimate of P(X ≤ x).")
    empirical: FloatVector = Field(description="The share of the sample at or below x.")


class Quantiles(AnalysisResult):
    probability: FloatVector
    x: FloatVector


class Result(Distribution):
    quantiles: Quantiles
    at: Values = Field(description="At the points asked for.")
    curve: Values = Field(description="For drawing. A jump has a point just before it.")


def run(data: Data, options: Options) -> Result:
    from depthwatch.smoothing import kernel_cdf

    cdf, summary = fit_column(kernel_cdf, data, options)
    grid = cdf.grid()
    if len(jumps := summary["point_masses"].x):
        grid = np.union1d(grid, np.nextafter(np.intersect1d(grid, jumps), -np.finfo(float).max))
    at, curve = (
        Values(x=points, cdf=cdf(points), empirical=cdf.empirical(points))
        for points in (np.array(options.at), grid)
    )
    levels = np.array(options.quantiles)
    return Result(
        **summary, quantiles=Quantiles(probability=levels, x=cdf.quantile(levels)), at=at, curve=curve
    )


def text(result: Result) -> TextBlocks:
    yield from result.sentences()
    quantiles, at = result.quantiles, result.at
    if len(quantiles.x):
        yield TextTable(
            "Quantiles",
            ["probability", result.column],
            list(zip(quantiles.probability, quantiles.x, strict=True)),
        )
    if len(at.x):
        rows = list(zip(at.x, at.cdf, at.empirical, strict=True))
        yield TextTable("Probability at or below", [result.column, "estimate", "empirical"], rows)


def csv(result: Result) -> CsvColumns:
    values = result.at if len(result.at.x) else result.curve
    return [("x", values.x), ("cdf", values.cdf), ("empirical", values.empirical)]


ANALYSIS = Analysis(
    description=(
        "Estimate one column's distribution function and quantiles by kernel smoothing. Declare the limits "
        "that the quantity cannot pass (lower, upper), and no probability leaks across them. The CSV holds "
        "the points asked for, or else the curve."
    ),
    options=Options,
    result=Result,
    work=lambda data, options: options.seconds(
        len(data.table), points=len(options.at) + 20 * len(options.quantiles)
    ),
    run=run,
    text=text,
    csv=csv,
    example={"data": {"wait": [0.1, 0.2, 0.4, 0.5, 0.9, 1.3, 1.8, 2.6, 4.1]}, "lower": 0, "at": [1, 2]},
    variations=[{"method": "kolacek"}, {"data": {"wait": [2.0**-k for k in range(40)]}}],
)
