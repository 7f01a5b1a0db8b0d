"""Robust regression of one column on others, with its outlier map."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from depthwatch._inputs import Floats
from depthwatch.errors import InputError
from depthwatch_service.analyses.base import (
    Analysis,
    AnalysisOptions,
    AnalysisResult,
    BoolVector,
    ColumnName,
    ColumnNames,
    CsvColumns,
    Data,
    FloatMatrix,
    FloatVector,
    IntVector,
    SecondTable,
    TextBlocks,
    TextTable,
    TextVector,
)
from depthwatch_service.tables import Table

if TYPE_CHECKING:
    from depthwatch.regression import RegressionResult

Method: TypeAlias = Literal["mm", "s", "lts", "lms", "gm", "huber", "bisquare", "deepest", "ls"]
_Columns: TypeAlias = dict[str, NDArray[Any]]

_OUTLIERS_SHOWN = 20
_SWEEP = np.linspace(-20.0, 20.0, 41)  # in robust standard deviations
_KIND_NAMES = {
    "vertical": "vertical outliers",
    "bad_leverage": "bad leverage points",
    "good_leverage": "good leverage points",
}


class Options(AnalysisOptions):
    y: ColumnName | None = Field(None, description="The response. By default, the last column of numbers.")
    x: ColumnNames | None = Field(
        None, description="The predictors. By default, all other columns but times and identifying text."
    )
    ignore: list[str] = Field([], description="Columns to leave out.")
    categorical: list[str] = Field([], description="Predictors whose numbers are codes for levels.")
    method: Method = Field("mm", description="The estimator.")
    compare: list[Method] = Field([], description="Further methods to show side by side.")
    level: float = Field(0.95, gt=0, lt=100, description="The intervals' level, like 0.95 or like 95.")
    efficiency: float = Field(
        0.95, ge=0.7, le=0.99, description="Of mm, gm, huber and bisquare under normal errors."
    )
    h: int | None = Field(None, description="The rows that lts and lms fit. By default, just over half.")
    starts: Annotated[int, Field(ge=1, le=100_000)] | None = Field(
        None, description="Random starts of the search. By default 500, or fewer beyond 30 coefficients."
    )
    calibrate: bool = Field(
        True,
        description="Correct the map's distances for the sample's size. If off, they are the textbook's.",
    )
    depth_of: list[float] | None = Field(
        None, description="Also give the regression depth of these coefficients, the intercept first."
    )
    sensitivity: str | None = Field(
        None, description="Also give sensitivity curves: a typical row is added and moved along this column."
    )
    seed: int = Field(0, ge=0, description="The seed of the random starts.")


class Fit(AnalysisResult):
    """One method's fit. Standard errors, limits and p-values are null where they are not valid."""

    method: str
    coefficients: dict[str, float]
    coef: FloatVector = Field(description="The same in the order of `names`, the intercept first.")
    standard_errors: FloatVector | None
    lower: FloatVector | None
    upper: FloatVector | None
    p_values: FloatVector | None
    scale: float
    objective: float
    raw_coef: FloatVector | None = Field(description="For lts, before reweighting; for mm, the S fit.")
    exact_fit: bool
    converged: bool
    outlier_rows: IntVector = Field(description="Rows whose residual exceeds 2.5 scales, counting from 1.")


class OutlierMap(AnalysisResult):
    standardised_residuals: FloatVector = Field(description="Null in missing rows and off an exact fit.")
    distances: FloatVector
    residual_cutoff: float
    distance_cutoff: float
    kinds: TextVector = Field(description="regular, vertical, good_leverage, bad_leverage or missing.")
    columns: list[str] = Field(description="The continuous predictors, in which distances are measured.")


class Prediction(AnalysisResult):
    """The fit at the rows of `predict`, with confidence limits for the fit, not for a single response."""

    values: FloatVector
    lower: FloatVector | None
    upper: FloatVector | None


class Depth(AnalysisResult):
    depth: int
    exact: bool = Field(description="If false, `depth` is an upper bound.")


class Sensitivity(AnalysisResult):
    column: str
    values: FloatVector = Field(description="The added row's values in `column`.")
    change: dict[str, FloatMatrix] = Field(
        description="By method, n + 1 times the change in the coefficients, with a row for each value."
    )


class Result(Fit):
    """Per-row vectors follow the input's rows, with null in those that were left out."""

    response: str
    predictors: list[str]
    names: list[str]
    levels: dict[str, list[str]] = Field(description="Of each categorical predictor, the baseline first.")
    level: float
    n_rows: int
    rows_left_out: IntVector
    x: FloatVector | None = Field(description="The predictor, if there is one and it holds numbers.")
    y: FloatVector
    fitted: FloatVector
    residuals: FloatVector
    weights: FloatVector
    outliers: BoolVector
    outlier_map: OutlierMap
    comparison: list[Fit] = Field(description="`method` and those of `compare`; empty without `compare`.")
    prediction: Prediction | None
    depth: Depth | None
    sensitivity: Sensitivity | None
    notes: list[str]


def _variables(table: Table, options: Options) -> tuple[str, list[str], list[str]]:
    """Return the names of the response, the predictors and the categorical ones among them."""
    coded = [table.find(name) for name in options.categorical]
    if options.y is not None:
        response = table.find(options.y)
    else:
        response = table.select(ignore=[*options.ignore, *(options.x or ()), *coded])[-1]
    if response in map(table.find, options.x or ()):
        raise InputError(f"column {response!r} cannot be both the response and a predictor", column=response)
    names = table.select(options.x, ignore=[*options.ignore, response], kinds=("number", "boolean", "text"))
    if not options.x:
        names = tuple(name for name in names if name in coded or not _identifies_rows(table, name))
    if not names:
        raise InputError(f"no column is left to predict {response!r} from")
    return response, list(names), [*coded, *(name for name in names if table.kind(name) == "text")]


def _identifies_rows(table: Table, name: str) -> bool:
    """Say whether a column is text whose values mostly differ, such as names or comments."""
    if table.kind(name) != "text":
        return False
    present = [cell for cell in table.columns[name].values if cell is not None]
    return 2 * len(set(present)) > len(present)


def _read(table: Table, names: list[str], categorical: list[str]) -> _Columns:
    own = table.names if not table.named and len(table.names) == len(names) else names
    return {
        name: table.labels(source) if name in categorical else table.numbers(source)
        for name, source in zip(names, own, strict=True)
    }


def work(data: Data, options: Options) -> float:
    _, names, categorical = _variables(data.table, options)
    levels = sum(len(set(data.table.labels(name))) - 2 for name in set(categorical))
    n, p = len(data.table), min(1 + len(names) + levels, 200)
    passes = 1e-8 * n * p * (5 + p / 4)
    search = (options.starts or max(50, min(500, 450_000 // p**2))) * (1e-5 + 1e-8 * max(p, 20) * p * p)
    costs = {"ls": passes / 5, "huber": passes, "bisquare": passes, "lms": 5 * (passes + search)}
    costs["deepest"] = 0.3 + 1e-6 * n * p
    fits = sum(costs.get(method, passes + search) for method in {options.method, *options.compare})
    outlier_map = passes + 2 * search
    return fits * (1 + len(_SWEEP) * (options.sensitivity is not None)) + outlier_map


def run(data: Data, options: Options) -> Result:
    from depthwatch.regression import compare_regressions, regression_depth

    response, names, categorical = _variables(data.table, options)
    x, y = _read(data.table, names, categorical), data.table.numbers(response)
    level = options.level / 100 if options.level >= 1 else options.level
    shared: dict[str, Any] = options.model_dump(include={"efficiency", "h", "starts"})
    shared |= {"categorical": categorical, "rng": options.seed}
    fits = compare_regressions(x, y, methods=[options.method, *options.compare], **shared).fits
    fit = fits[options.method]
    found = fit.outlier_map(calibrate=options.calibrate)
    notes = [*(note for one in fits.values() for note in one.notes), *found.notes]
    prediction = depth = sensitivity = None
    if data.second is not None:
        rows = _read(data.second, names, categorical)
        lower, upper = (None, None) if fit.standard_errors is None else fit.confidence_band(rows, level)
        prediction = Prediction(values=fit.predict(rows), lower=lower, upper=upper)
    if options.depth_of is not None:
        measured = regression_depth(x, y, options.depth_of, categorical=categorical, rng=options.seed)
        depth = Depth(depth=measured.depth, exact=measured.exact)
    if options.sensitivity is not None:
        sensitivity = _sensitivity(x, y, fits, data.table.find(options.sensitivity), response, shared)
    return Result(
        **dict(_fit(fit, level)),
        response=response,
        predictors=names,
        names=list(fit.names),
        levels={name: list(levels) for name, levels in fit.levels.items()},
        level=level,
        n_rows=fit.n_rows,
        rows_left_out=fit.rows_left_out,
        x=x[names[0]] if len(names) == 1 and not categorical else None,
        y=y,
        fitted=fit.fitted,
        residuals=fit.residuals,
        weights=fit.weights,
        outliers=fit.outliers,
        outlier_map=OutlierMap(**{name: getattr(found, name) for name in OutlierMap.model_fields}),
        comparison=[_fit(one, level) for one in fits.values()] if options.compare else [],
        prediction=prediction,
        depth=depth,
        sensitivity=sensitivity,
        notes=list(dict.fromkeys(notes)),
    )


def _fit(fit: "RegressionResult", level: float) -> Fit:
    lower, upper = (None, None) if fit.standard_errors is None else fit.interval(level)
    own = {"lower": lower, "upper": upper, "outlier_rows": np.flatnonzero(fit.outliers) + 1}
    return Fit(**{name: own[name] if name in own else getattr(fit, name) for name in Fit.model_fields})


def _sensitivity(
    x: _Columns, y: Floats, fits: Any, column: str, response: str, shared: dict[str, Any]
) -> Sensitivity:
    """Add the row at the predictors' medians and baseline levels that lies on the fit, and move it."""
    from depthwatch.regression import sensitivity_curve

    fit = next(iter(fits.values()))
    if column != response and (column not in x or column in fit.levels):
        raise InputError(f"sensitivity must name the response or a numeric predictor, not {column!r}")
    added: dict[str, Any] = {
        name: [fit.levels[name][0] if name in fit.levels else np.nanmedian(cells)]
        for name, cells in x.items()
    }
    added_y = fit.predict(added)
    if column == response:
        added_y = values = added_y + _SWEEP * (fit.scale or np.nanstd(y))
    else:
        spread = 1.4826 * np.nanmedian(np.abs(x[column] - added[column])) or np.nanstd(x[column])
        values = added[column] + _SWEEP * spread
        added = {name: cells * len(values) for name, cells in added.items()} | {column: values}
    change = {name: sensitivity_curve(x, y, added, added_y, method=name, **shared).change for name in fits}
    return Sensitivity(column=column, values=values, change=change)


def csv(result: Result) -> CsvColumns:
    if (prediction := result.prediction) is not None:
        yield "row", np.arange(1, len(prediction.values) + 1)
        yield "prediction", prediction.values
        if prediction.lower is not None and prediction.upper is not None:
            yield from (("lower", prediction.lower), ("upper", prediction.upper))
        return
    yield from (("row", np.arange(1, len(result.y) + 1)), ("observed", result.y), ("fitted", result.fitted))
    yield from (("residual", result.residuals), ("weight", result.weights))
    yield "standardised_residual", result.outlier_map.standardised_residuals
    yield from (("distance", result.outlier_map.distances), ("kind", result.outlier_map.kinds))


def text(result: Result) -> TextBlocks:
    columns: dict[str, Any] = {"": result.names, "estimate": result.coef}
    if result.standard_errors is not None:
        columns |= {"std. error": result.standard_errors, f"{100 * result.level:g}% from": result.lower}
        columns |= {"to": result.upper, "p": result.p_values}
    yield _table(f"Regression of {result.response} by {result.method}, on {result.n_rows:,} rows", columns)
    yield from (f"The baseline of {name} is {levels[0]}." for name, levels in result.levels.items())
    found = result.outlier_map
    counts = (f"{words} {np.count_nonzero(found.kinds == kind):,}" for kind, words in _KIND_NAMES.items())
    yield f"Scale {result.scale:.5g}; {', '.join(counts)}."
    if len(flagged := result.outlier_rows - 1):
        worst = flagged[np.argsort(-np.abs(result.residuals[flagged]), kind="stable")[:_OUTLIERS_SHOWN]]
        columns = {"row": worst + 1, "observed": result.y[worst], "fitted": result.fitted[worst]}
        columns |= {"scales off": found.standardised_residuals[worst], "distance": found.distances[worst]}
        title = "Outliers" if len(worst) == len(flagged) else f"The {len(worst)} largest outliers"
        yield _table(title, columns | {"kind": [kind.replace("_", " ") for kind in found.kinds[worst]]})
    if result.comparison:
        columns = {fit.method: [*fit.coef, fit.scale, len(fit.outlier_rows)] for fit in result.comparison}
        yield _table("Methods side by side", {"": [*result.names, "scale", "outliers"]} | columns)
    if result.depth is not None:
        bound = "" if result.depth.exact else "at most "
        yield f"The regression depth of the given fit is {bound}{result.depth.depth:,}."
    if result.sensitivity is not None:
        for method, change in result.sensitivity.change.items():
            title = f"Sensitivity of {method} to a row moved along {result.sensitivity.column}"
            columns = dict(zip(result.names, change[::4].T, strict=True))
            yield _table(title, {"": result.sensitivity.values[::4]} | columns)
    if result.prediction is not None:
        yield _table("Predictions", dict(csv(result)))
    yield from result.notes


def _table(title: str, columns: dict[str, Any]) -> TextTable:
    return TextTable(title, list(columns), list(zip(*columns.values(), strict=True)))


ANALYSIS = Analysis(
    description=(
        "Fit a linear model that outliers cannot bend. Gives the coefficients with their intervals, and "
        "classes each row as regular, a vertical outlier, or a good or bad leverage point. Text columns "
        "become dummies, and rows with missing cells are left out."
    ),
    options=Options,
    result=Result,
    work=work,
    run=run,
    text=text,
    csv=csv,
    second=SecondTable("predict", "New rows of the predictors, at which to evaluate the fit."),
    example={
        "data": {
            "load": [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 30],
            "power": [5.1, 6.8, 9.3, 10.9, 13.2, 35.0, 16.7, 19.1, 21.4, 22.8, 25.1, 12.0],
        },
        "y": "power",
        "compare": ["ls", "lms", "deepest"],
    },
)
