"""Two samples compared by depth."""

import numpy as np
from pydantic import Field

from depthwatch_service.analyses.base import (
    Analysis,
    AnalysisResult,
    BoolVector,
    CsvColumns,
    Data,
    FloatVector,
    IntVector,
    SecondTable,
    TextBlocks,
    TextTable,
)
from depthwatch_service.analyses.multivariate import EXAMPLE_TABLE, DepthKind, TableOptions, model_of


class Options(TableOptions):
    kind: DepthKind = Field(
        "projection", description="The depth for the DD-plot, D1 and the Liu-Singh index."
    )
    d2_kind: DepthKind | None = Field(
        None, description="The depth for D2; by default halfspace up to three columns, projection above."
    )
    threshold: float = Field(0.03, ge=0, lt=1, description="D1 counts rows whose depths differ by more.")
    permutations: int | None = Field(
        None, ge=0, le=100_000, description="999 by default, 199 for large samples; 0 skips these tests."
    )
    directions: int | None = Field(None, ge=1, le=100_000, description="Sample this many directions.")


class Result(AnalysisResult):
    """The DD-plot has the complete rows of the sample, then those of the reference."""

    d1: int
    d2: int
    liu_singh: float
    rank_sum: float
    p_values: dict[str, float] = Field(description="For each statistic. They assume independent rows.")
    permutations: int
    kind: str
    d2_kind: str
    threshold: float
    exact: bool
    columns: list[str]
    depth_in_sample: FloatVector
    depth_in_reference: FloatVector
    from_sample: BoolVector
    rows: IntVector = Field(description="Each point's number in its own table.")
    left_out: IntVector
    left_out_of_reference: IntVector
    notes: list[str]


def work(data: Data, options: Options) -> float:
    from depthwatch.depth import costs
    from depthwatch.depth.compare import TEST_SECONDS

    n, p = max(1, len(data.table) + len(data.second or ())), len(options.names(data))
    once = sum(
        costs.seconds(kind, n, n, p, size=options.directions)
        for kind in (options.kind, options.d2_kind)
        if kind
    )
    return 3 * once + min(TEST_SECONDS / 199, 2 * once) * (
        199 if options.permutations is None else options.permutations
    )


def run(data: Data, options: Options) -> Result:
    from depthwatch.depth import compare_samples

    assert data.second is not None
    names = options.names(data)
    settings = options.model_dump(include={"kind", "d2_kind", "threshold", "permutations", "directions"})
    samples = data.table.matrix(names), data.second.matrix_like(names)
    return model_of(Result, compare_samples(*samples, columns=names, rng=options.seed, **settings))


def text(result: Result) -> TextBlocks:
    n = int(result.from_sample.sum())
    yield f"{n:,} rows against a reference of {len(result.rows) - n:,}, by {result.kind} depth."
    statistics = (
        ("d1", "D1", "location and spread"),
        ("d2", f"D2 ({result.d2_kind})", "high if wider or moved, low if tighter"),
        ("liu_singh", "Liu-Singh index", "low if wider or moved, high if tighter"),
        ("rank_sum", "Rank sum", "spread only"),
    )
    rows = [(label, getattr(result, key), result.p_values.get(key), sees) for key, label, sees in statistics]
    yield TextTable("Do they differ?", ("statistic", "value", "p-value", "responds to"), rows)
    yield "A small p-value says that they do. It assumes independent rows; for a time series, use scan."
    yield from result.notes


def csv(result: Result) -> CsvColumns:
    yield "table", np.where(result.from_sample, "sample", "reference").astype(object)
    yield "row", result.rows
    yield "depth_in_sample", result.depth_in_sample
    yield "depth_in_reference", result.depth_in_reference


ANALYSIS = Analysis(
    description=(
        "Test whether a sample and a reference come from one law: the DD-plot, D1, D2 and the Liu-Singh "
        "index, with permutation p-values."
    ),
    options=Options,
    result=Result,
    work=work,
    run=run,
    text=text,
    csv=csv,
    example={
        "data": {name: [round(1.1 * value, 2) for value in values] for name, values in EXAMPLE_TABLE.items()},
        "reference": EXAMPLE_TABLE,
    },
    second=SecondTable("reference", "The sample to compare with.", required=True),
)
