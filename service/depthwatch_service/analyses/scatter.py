"""Robust location, scatter and outlier flags."""

from typing import Literal

import numpy as np
from pydantic import Field

from depthwatch_service.analyses.base import (
    Analysis,
    AnalysisResult,
    BoolVector,
    CsvColumns,
    Data,
    FloatMatrix,
    FloatVector,
    IntVector,
    TextBlocks,
    TextTable,
)
from depthwatch_service.analyses.multivariate import (
    EXAMPLE_TABLE,
    DepthKind,
    TableOptions,
    flags,
    largest,
    model_of,
    numbered,
)

_CORRELATIONS_SHOWN = 10
_PLOTTED_ROWS = 5_000


class Options(TableOptions):
    method: Literal["mcd", "mve", "s", "m", "depth", "bacon", "classical"] = Field(
        "mcd", description="The estimator. The default resists up to half of the rows being outliers."
    )
    level: float = Field(0.975, ge=0.5, lt=1, description="The share of clean normal rows left unflagged.")
    support: float | None = Field(None, ge=0.5, le=1, description="The share of rows that mcd and mve cover.")
    depth: DepthKind = Field("projection", description="The depth that weights the rows for method depth.")
    calibrate: bool = Field(True, description="Correct scatter and cutoff for the number of rows.")
    starts: int = Field(500, ge=1, le=20_000, description="Random starts for mcd, mve and s.")
    trim: float = Field(0.1, ge=0, lt=0.5, description="The share cut at each end for the trimmed means.")
    qn: bool = Field(False, description="Also give each column's Qn, a more efficient robust spread.")


class Summary(AnalysisResult):
    """Each column on its own. The MAD and Qn estimate a normal standard deviation."""

    count: IntVector
    mean: FloatVector
    median: FloatVector
    trimmed_mean: FloatVector
    winsorised_mean: FloatVector
    mad: FloatVector
    iqr: FloatVector
    qn: FloatVector | None


class Plane(AnalysisResult):
    """The rows marked `on_plane` satisfy normals @ row = offsets."""

    normals: FloatMatrix
    offsets: FloatVector
    on_plane: BoolVector
    columns: list[str]


class Points(AnalysisResult):
    """Rows to draw, in the first two columns: all of a small table, an even selection of a large one."""

    rows: IntVector
    values: FloatMatrix


class Result(AnalysisResult):
    method: str
    columns: list[str]
    location: FloatVector
    scatter: FloatMatrix
    correlation: FloatMatrix
    distances: FloatVector = Field(description="One per input row; null if left out, or off an exact fit.")
    classical_distances: FloatVector
    cutoff: float
    outliers: BoolVector = Field(description="One per input row.")
    outlier_rows: IntVector = Field(description="Their numbers, counting from 1.")
    oddest_columns: list[str] = Field(
        description="For each outlier, the column that the others explain least."
    )
    rank: int
    exact_fit: Plane | None
    objective: float | None
    summary: Summary
    points: Points
    left_out: IntVector = Field(description="The numbers of the rows with a missing cell.")
    notes: list[str]


def work(data: Data, options: Options) -> float:
    from depthwatch.depth import costs

    n, p = len(data.table), len(options.names(data))
    passes = {"classical": 5, "bacon": 10, "mcd": 25}.get(options.method, 100)
    seconds = 1e-9 * n * p * (200 + passes * (1 + 0.05 * p))
    if options.method in ("mcd", "mve", "s"):
        seconds += 5e-10 * options.starts * (p + 5) ** 2 * (min(n, max(600, 10 * p)) + 3 * p + n / 50)
    return seconds + (costs.seconds(options.depth, n, max(n, 1), p) if options.method == "depth" else 0.0)


def run(data: Data, options: Options) -> Result:
    from depthwatch.scatter import robust_scatter, summarise_columns

    names = options.names(data)
    x = data.table.matrix(names)
    settings = options.model_dump(include={"method", "level", "support", "depth", "calibrate", "starts"})
    fit = robust_scatter(x, columns=names, rng=options.seed, **settings)
    drawn = np.arange(0, len(x), -(-len(x) // _PLOTTED_ROWS))
    return model_of(
        Result,
        fit,
        outlier_rows=fit.outlier_rows,
        oddest_columns=[names[j] for j in fit.oddest_columns.tolist()],
        exact_fit=fit.exact_fit and model_of(Plane, fit.exact_fit),
        summary=model_of(Summary, summarise_columns(x, trim=options.trim, qn=options.qn, columns=names)),
        points=Points(rows=drawn + 1, values=x[drawn, :2]),
    )


def text(result: Result) -> TextBlocks:
    judged, count, summary = (
        len(result.outliers) - len(result.left_out),
        len(result.outlier_rows),
        result.summary,
    )
    yield (
        f"Outliers by {result.method}: {count:,} of {judged:,} rows ({count / judged:.1%}), "
        f"at distances above {result.cutoff:.3g}."
    )
    yield from result.notes
    if count:
        # Rows off an exact fit are all infinitely far, so the classical distance has to rank them.
        ranking = (
            result.distances
            if np.isfinite(result.distances[result.outliers]).all()
            else result.classical_distances
        )
        oddest = dict(zip(result.outlier_rows.tolist(), result.oddest_columns, strict=True))
        rows = [
            (
                i + 1,
                result.distances[i] if np.isfinite(result.distances[i]) else "off the plane",
                oddest[i + 1],
            )
            for i in largest(ranking, result.outliers)
        ]
        title = "Outliers" if count == len(rows) else f"The {len(rows)} furthest outliers"
        yield TextTable(title, ("row", "distance", "oddest column"), rows)
    figures = {
        "location": result.location,
        "deviation": np.sqrt(result.scatter.diagonal()),
        "median": summary.median,
        "MAD": summary.mad,
        "IQR": summary.iqr,
        **({} if summary.qn is None else {"Qn": summary.qn}),
        "trimmed": summary.trimmed_mean,
        "winsorised": summary.winsorised_mean,
        "mean": summary.mean,
    }
    yield TextTable(
        "Columns", ("column", *figures), list(zip(result.columns, *figures.values(), strict=True))
    )
    if 1 < len(result.columns) <= _CORRELATIONS_SHOWN:
        lines = [(name, *row.round(2)) for name, row in zip(result.columns, result.correlation, strict=True)]
        yield TextTable("Correlation", ("", *result.columns), lines)


def csv(result: Result) -> CsvColumns:
    oddest = np.full(len(result.outliers), None, dtype=object)
    oddest[result.outliers] = result.oddest_columns
    return numbered(
        len(oddest),
        distance=result.distances,
        classical_distance=result.classical_distances,
        outlier=flags(result.outliers, result.left_out),
        oddest_column=oddest,
    )


ANALYSIS = Analysis(
    description=(
        "Estimate the centre and the covariance of the bulk of the rows, and flag the rows that lie far from "
        "it. Rows with a missing cell are left out and listed."
    ),
    options=Options,
    result=Result,
    work=work,
    run=run,
    text=text,
    csv=csv,
    example={"data": EXAMPLE_TABLE},
    variations=[{"method": "depth", "qn": True}],
)
