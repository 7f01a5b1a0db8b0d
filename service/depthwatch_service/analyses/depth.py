"""The depth of each row, with the median, regions, curves and pictures that follow from it."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from depthwatch.errors import InputError
from depthwatch_service.analyses.base import (
    Analysis,
    AnalysisResult,
    BoolVector,
    CsvColumns,
    Data,
    FloatMatrix,
    FloatVector,
    IntVector,
    SecondTable,
    TextBlocks,
    TextTable,
)
from depthwatch_service.analyses.multivariate import (
    EXAMPLE_TABLE,
    DepthKind,
    TableOptions,
    largest,
    model_of,
    numbered,
)


class Options(TableOptions):
    kind: DepthKind = Field("projection", description="The kind of depth.")
    exact: bool | None = Field(None, description="By default, exact where that is quick.")
    directions: int | None = Field(None, ge=1, le=100_000, description="Sample this many directions.")
    whiten: Literal["classical", "mcd"] | None = Field(
        None, description="The scatter for mahalanobis and spatial depth."
    )
    median: bool = Field(False, description="Also find the deepest point.")
    region: float | None = Field(
        None, gt=0, le=1, description="Also find the deepest such share of the rows."
    )
    curves: bool = Field(False, description="Also give the scale, skewness and kurtosis curves.")
    contours: list[float] = Field(
        [],
        max_length=100,
        description="Also outline these shares of the rows, such as 0.5,0.9 (two columns).",
    )
    bagplot: bool = Field(False, description="Also give the bagplot (two columns).")


class Median(AnalysisResult):
    location: FloatVector
    depth: float
    exact: bool


class Region(AnalysisResult):
    inside: BoolVector
    depth: float
    share: float
    lower: FloatVector
    upper: FloatVector
    volume: float


class Curves(AnalysisResult):
    shares: FloatVector
    volume: FloatVector
    skewness: FloatVector
    kurtosis: FloatVector
    volume_of: str


class Contour(AnalysisResult):
    depth: float
    share: float
    vertices: FloatMatrix
    area: float
    exact: bool


class Bagplot(AnalysisResult):
    median: FloatVector
    bag: FloatMatrix
    fence: FloatMatrix
    loop: FloatMatrix
    outliers: BoolVector
    exact: bool


class Result(AnalysisResult):
    """The median, region, curves, contours and bagplot describe the reference, if there is one."""

    kind: str
    columns: list[str]
    depth: FloatVector = Field(description="One per input row; null if left out.")
    exact: bool
    computed: str
    n_reference: int
    points: FloatMatrix | None = Field(description="The rows themselves, if there are two columns.")
    median: Median | None
    region: Region | None
    curves: Curves | None
    contours: list[Contour]
    bagplot: Bagplot | None
    left_out: IntVector = Field(description="The numbers of the rows with a missing cell.")
    left_out_of_reference: IntVector
    notes: list[str]


def work(data: Data, options: Options) -> float:
    from depthwatch.depth import costs

    m, p = len(data.table), len(options.names(data))
    n = max(1, m if data.second is None else len(data.second))
    seconds = costs.seconds(options.kind, m, n, p, options.exact, options.directions)
    extras = options.median + (options.region is not None) + 3 * options.curves + options.bagplot
    extra = costs.seconds(options.kind, n + 1_200 * len(options.contours), n, p) + 1e-6 * n * p + 2e-3 * p * p
    # The library names the cause when no exact way exists.
    return 0.0 if np.isinf(seconds) else seconds + (extras + bool(options.contours)) * extra


def run(data: Data, options: Options) -> Result:
    from depthwatch import depth

    names = options.names(data)
    x = data.table.matrix(names)
    sample = x if data.second is None else data.second.matrix_like(names)
    if options.whiten and (options.median or options.region or options.curves or options.contours):
        raise InputError("whiten applies to the rows' depth only; ask for the other parts without it")
    common: dict[str, Any] = {"kind": options.kind, "columns": names, "rng": options.seed}
    settings = options.model_dump(include={"exact", "directions", "whiten"})
    result = depth.data_depth(x, None if sample is x else sample, **settings, **common)
    outlines = depth.depth_contours(sample, shares=options.contours, **common) if options.contours else ()
    return model_of(
        Result,
        result,
        points=x if len(names) == 2 else None,
        median=model_of(Median, depth.depth_median(sample, **common)) if options.median else None,
        region=options.region
        and model_of(Region, depth.central_region(sample, share=options.region, **common)),
        curves=model_of(Curves, depth.depth_curves(sample, **common)) if options.curves else None,
        contours=[model_of(Contour, outline) for outline in outlines],
        bagplot=model_of(Bagplot, depth.bagplot(sample, columns=names)) if options.bagplot else None,
    )


def text(result: Result) -> TextBlocks:
    yield f"{result.kind.capitalize()} depth among {result.n_reference:,} rows, {result.computed}."
    for place in largest(result.depth)[:1]:
        yield f"The deepest row is {place + 1}, at {result.depth[place]:.3g}."
    shallowest = [(i + 1, result.depth[i]) for i in largest(-result.depth)]
    yield TextTable("The least deep rows", ("row", "depth"), shallowest)
    if median := result.median:
        rows = list(zip(result.columns, median.location, strict=True))
        yield TextTable(f"The median, at depth {median.depth:.3g}", ("column", "value"), rows)
    if region := result.region:
        title = f"The deepest {region.share:.0%} of the rows fill a volume of {region.volume:.4g}"
        ranges = list(zip(result.columns, region.lower, region.upper, strict=True))
        yield TextTable(title, ("column", "from", "to"), ranges)
    if curves := result.curves:
        points = list(zip(curves.shares, curves.volume, curves.skewness, curves.kurtosis, strict=True))
        yield TextTable("Central regions", ("share", "volume", "skewness", "kurtosis"), points[1::2])
    if result.contours:
        yield TextTable(
            "Contours", ("share", "depth", "area"), [(c.share, c.depth, c.area) for c in result.contours]
        )
    if result.bagplot:
        numbers = np.flatnonzero(result.bagplot.outliers) + 1
        listed = ", ".join(map(str, numbers[:20])) + (", ..." if len(numbers) > 20 else "")
        yield f"Rows beyond the bagplot's fence: {len(numbers):,}" + (f" ({listed})." if listed else ".")
    yield from result.notes


def csv(result: Result) -> CsvColumns:
    return numbered(len(result.depth), depth=result.depth)


ANALYSIS = Analysis(
    description=(
        "Measure how central each row is, among the table's own rows or a reference's: high at the centre, "
        "near 0 far outside. Can also give the depth median, central regions, contours and the bagplot."
    ),
    options=Options,
    result=Result,
    work=work,
    run=run,
    text=text,
    csv=csv,
    example={"data": EXAMPLE_TABLE, "median": True, "bagplot": True},
    variations=[
        {"kind": kind, "median": False, "bagplot": False, "exact": exact}
        for kind in ("zonoid", "spatial", "oja")
        for exact in (True, False)
    ],
    second=SecondTable("reference", "The sample in which depth is measured; by default the table itself."),
)
