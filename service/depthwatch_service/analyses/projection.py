"""Many columns shown in few, or each row as a line."""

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
from depthwatch_service.analyses.multivariate import EXAMPLE_TABLE, TableOptions, flags, model_of, numbered

_LINES = ("andrews", "profiles")


class Options(TableOptions):
    method: Literal["pca", "robust_pca", "pursuit", "sammon", "andrews", "profiles"] = Field(
        "pca", description="The last two draw each row as a line."
    )
    components: int | None = Field(None, ge=1, description="How many coordinates; two by default.")
    estimator: Literal["auto", "mcd", "spherical", "pursuit"] = Field("auto", description="For robust_pca.")
    index: Literal["non_normality", "density", "neighbours"] = Field(
        "non_normality", description="What pursuit maximises."
    )
    transform: Literal["none", "log", "rank"] = Field("none", description="Applied to each column first.")
    center: bool = Field(True, description="Put the centre of the rows at the origin.")
    scale: Literal["none", "sd", "mad", "range"] | None = Field(
        None, description="Divide each column by this. By default mad for lines, and none otherwise."
    )


class OutlierMap(AnalysisResult):
    score_distances: FloatVector
    score_cutoff: float
    orthogonal_distances: FloatVector
    orthogonal_cutoff: float
    outliers: BoolVector


class Result(AnalysisResult):
    method: str
    columns: list[str]
    coordinates: FloatMatrix = Field(description="One list per input row; nulls if it was left out.")
    positions: FloatVector | None = Field(None, description="For lines: where each coordinate is drawn.")
    components: FloatMatrix | None = None
    center: FloatVector | None = None
    scale: FloatVector | None = None
    variances: FloatVector | None = None
    explained: FloatVector | None = None
    estimator: str | None = None
    outlier_map: OutlierMap | None = None
    index_values: FloatVector | None = None
    stress: float | None = None
    start_stress: float | None = None
    left_out: IntVector = Field(description="The numbers of the rows with a missing cell.")
    notes: list[str]


def work(data: Data, options: Options) -> float:
    n, p = len(data.table), len(options.names(data))
    count = min(options.components or 2, p)
    seconds = 1e-9 * n * p * (100 + min(n, p)) * (3 if options.method == "robust_pca" else 1)
    if options.method == "robust_pca" and options.estimator == "pursuit":
        return seconds + count * (0.3 + 1e-9 * min(n, p) ** 2 * p)
    extra = {"sammon": 2e-7 * min(n, 5_000) ** 2 * (1 + count), "pursuit": 0.5 * count, "andrews": 1e-5 * n}
    return seconds + extra.get(options.method, 0.0)


def run(data: Data, options: Options) -> Result:
    from depthwatch.projection import andrews_curves, profiles, project

    names = options.names(data)
    x = data.table.matrix(names)
    if options.method in _LINES:
        draw = andrews_curves if options.method == "andrews" else profiles
        center = "median" if options.center else "none"
        lines = draw(
            x, transform=options.transform, center=center, scale=options.scale or "mad", columns=names
        )
        return model_of(Result, lines, method=options.method, coordinates=lines.values)
    settings = options.model_dump(
        include={"method", "components", "estimator", "index", "transform", "center"}
    )
    result = project(x, scale=options.scale or "none", columns=names, rng=options.seed, **settings)
    return model_of(
        Result, result, outlier_map=result.outlier_map and model_of(OutlierMap, result.outlier_map)
    )


def _headings(result: Result) -> list[str]:
    if result.positions is None:
        return [f"component_{k + 1}" for k in range(result.coordinates.shape[1])]
    return result.columns if result.method == "profiles" else [f"t={t:.4f}" for t in result.positions]


def text(result: Result) -> TextBlocks:
    n, count = result.coordinates.shape
    way = f" ({result.estimator})" if result.method == "robust_pca" else ""
    placed = n - len(result.left_out)
    yield f"{result.method}{way}: {count} coordinates for each of {placed:,} rows, in the JSON or CSV."
    if result.components is not None:
        rows: list[tuple[object, ...]] = list(zip(result.columns, *result.components, strict=True))
        totals = {
            "variance": result.variances,
            "share explained": result.explained,
            "index": result.index_values,
        }
        summary = [(label, *values) for label, values in totals.items() if values is not None]
        yield TextTable("Components", ("", *_headings(result)), summary)
        yield TextTable("Loadings", ("column", *_headings(result)), rows)
    if result.stress is not None:
        yield f"The stress is {result.stress:.4g}, down from {result.start_stress:.4g} for classical scaling."
    if result.outlier_map is not None and result.method == "robust_pca":
        yield f"Rows far from the centre or the components' plane: {result.outlier_map.outliers.sum():,}."
    yield from result.notes


def csv(result: Result) -> CsvColumns:
    yield from numbered(len(result.coordinates))
    yield from zip(_headings(result), np.transpose(result.coordinates), strict=True)
    if outliers := result.outlier_map:
        yield "score_distance", outliers.score_distances
        yield "orthogonal_distance", outliers.orthogonal_distances
        yield "outlier", flags(outliers.outliers, result.left_out)


ANALYSIS = Analysis(
    description=(
        "Give each row a few coordinates that show the table's structure: principal components, classical "
        "or robust, projection pursuit or Sammon's mapping. Also gives Andrews curves and profiles."
    ),
    options=Options,
    result=Result,
    work=work,
    run=run,
    text=text,
    csv=csv,
    example={"data": EXAMPLE_TABLE, "method": "robust_pca"},
    variations=[{"method": "sammon"}],
)
