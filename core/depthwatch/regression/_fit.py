"""The public functions: options are checked here, and estimates are put into the user's units."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from depthwatch._inputs import Floats, Seed, as_generator, as_vector, check_choice
from depthwatch.errors import InputError
from depthwatch.regression._deepest import depth_of
from depthwatch.regression._estimators import ESTIMATORS, OUTLIER_CUTOFF, Estimate, Settings
from depthwatch.regression._predictors import read_rows
from depthwatch.regression._problem import Problem, from_numbers, prepare
from depthwatch.regression._results import (
    INTERCEPT,
    Comparison,
    RegressionDepth,
    RegressionResult,
    SensitivityCurve,
)
from depthwatch.regression._search import default_starts
from depthwatch.regression._steps import residuals_of, weighted_fit

METHODS = tuple(ESTIMATORS)
MAX_STARTS = 100_000


def robust_regression(
    x: Any,
    y: ArrayLike,
    *,
    method: str = "mm",
    columns: Sequence[str] | None = None,
    categorical: Sequence[str] = (),
    efficiency: float = 0.95,
    h: int | None = None,
    starts: int | None = None,
    rng: Seed = None,
) -> RegressionResult:
    """Fit a linear model with an intercept, in a way that outliers cannot spoil.

    Parameters
    ----------
    x : array_like of shape (n, m), data frame or mapping of names to columns
        The predictors. Text columns become dummies. Rows with a missing cell are left out.
    y : array_like of shape (n,)
        The response.
    method : {"mm", "s", "lts", "lms", "gm", "huber", "bisquare", "deepest", "ls"}
        The first four withstand any outliers in up to half of the rows.
    columns : sequence of str, optional
        Names for the predictors.
    categorical : sequence of str
        Predictors whose numbers are codes for levels.
    efficiency : float
        Of `mm`, `gm`, `huber` and `bisquare` under normal errors, from 0.7 to 0.99. Less gives less bias.
    h : int, optional
        The rows that `lts` and `lms` fit, from (n + p + 1) // 2, the default, to n.
    starts : int, optional
        Random starts of the search; 500 for up to 30 coefficients.
    rng : int or numpy.random.Generator, optional
        Without it the same input always gives the same fit.
    """
    check_choice(method, METHODS, name="method")
    problem = prepare(x, y, columns=columns, categorical=categorical)
    return _fit(problem, method, _settings(problem, efficiency, h, starts, rng))


def compare_regressions(
    x: Any,
    y: ArrayLike,
    *,
    methods: Sequence[str] = ("ls", "huber", "lts", "mm"),
    columns: Sequence[str] | None = None,
    categorical: Sequence[str] = (),
    efficiency: float = 0.95,
    h: int | None = None,
    starts: int | None = None,
    rng: Seed = None,
) -> Comparison:
    """Fit several methods to the same rows. Each fit is the one that `robust_regression` gives."""
    if isinstance(methods, str) or not len(methods):
        raise InputError("methods must be a list of at least one method")
    for method in methods:
        check_choice(method, METHODS, name="method")
    problem = prepare(x, y, columns=columns, categorical=categorical)
    settings = _settings(problem, efficiency, h, starts, rng)
    return Comparison(
        {method: _fit(problem, method, deepcopy(settings)) for method in dict.fromkeys(methods)}
    )


def sensitivity_curve(
    x: Any,
    y: ArrayLike,
    added_x: Any,
    added_y: ArrayLike,
    *,
    method: str = "mm",
    columns: Sequence[str] | None = None,
    categorical: Sequence[str] = (),
    efficiency: float = 0.95,
    h: int | None = None,
    starts: int | None = None,
    rng: Seed = None,
) -> SensitivityCurve:
    """Measure how far one more row would move the coefficients, by refitting with each added row in turn.

    A single row in `added_x`, or a single value in `added_y`, is paired with each of the other's.
    The options are those of `robust_regression`.
    """
    check_choice(method, METHODS, name="method")
    encoding, predictors, response = read_rows(x, y, columns=columns, categorical=categorical)
    rows, values = encoding.encode(added_x), as_vector(added_y, name="added_y")
    if np.isnan(rows).any():
        raise InputError("added_x has a missing cell")
    if len(rows) != len(values) and 1 not in (len(rows), len(values)):
        raise InputError(f"added_x has {len(rows):,} rows and added_y has {len(values):,}")

    def coef_of(problem: Problem) -> Floats:
        kept = None if h is None else h + problem.design.n - n  # as many rows are trimmed as before
        return _fit(problem, method, _settings(problem, efficiency, kept, starts, deepcopy(rng))).coef

    original = from_numbers(encoding, predictors, response)
    n = original.design.n
    before = coef_of(original)
    change = np.empty((len(values) if len(rows) == 1 else len(rows), len(before)))
    for i in range(len(change)):
        more = np.vstack([predictors, rows[i % len(rows)]]), np.append(response, values[i % len(values)])
        change[i] = (n + 1) * (coef_of(from_numbers(encoding, *more)) - before)
    return SensitivityCurve(method, (INTERCEPT, *encoding.terms), change)


def regression_depth(
    x: Any,
    y: ArrayLike,
    coef: ArrayLike,
    *,
    columns: Sequence[str] | None = None,
    categorical: Sequence[str] = (),
    rng: Seed = None,
) -> RegressionDepth:
    """Count the rows that must be removed before the fit `coef`, intercept first, can be tilted to vertical.

    The depth is 0 for a fit that the data do not support at all, and about n / 2 for a central one. It is
    exact for one predictor, and for two with up to 150 rows; otherwise it is an upper bound.
    """
    design = prepare(x, y, columns=columns, categorical=categorical).design
    given = as_vector(coef, name="coef")
    if len(given) != design.p:
        raise InputError(f"coef must hold {design.p} values, the intercept first, not {len(given)}")
    standard = given * design.spread[:-1] / design.unit
    standard[0] += (given[1:] @ design.centre[1:-1] - design.centre[-1]) / design.unit
    rounding = design.unconditioned().rounding_by_row(standard)
    depth, exact = depth_of(
        design.standard, residuals_of(design.standard, standard), rounding, as_generator(rng)
    )
    return RegressionDepth(depth, design.n, exact)


def _settings(problem: Problem, efficiency: float, h: int | None, starts: int | None, rng: Seed) -> Settings:
    n, p = problem.design.n, problem.design.p
    if not isinstance(efficiency, Real) or not 0.7 <= efficiency <= 0.99:
        raise InputError(f"efficiency must lie between 0.7 and 0.99, not {efficiency!r}")
    least = (n + p + 1) // 2
    return Settings(
        efficiency=float(efficiency),
        h=least if h is None else _whole(h, "h", least, n),
        starts=default_starts(p) if starts is None else _whole(starts, "starts", 1, MAX_STARTS),
        seed=rng,
    )


def _whole(value: object, name: str, least: int, most: int) -> int:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least:,} to {most:,}, not {value!r}")
    return int(value)


def _fit(problem: Problem, method: str, settings: Settings) -> RegressionResult:
    estimate = ESTIMATORS[method](problem, settings)
    notes = [*problem.notes, *estimate.notes]
    exact = estimate.is_exact
    if exact:
        estimate = _on_its_plane(estimate, objective=estimate.objective if method == "deepest" else 0.0)
        outliers = estimate.weights == 0
        on_plane = f"{len(outliers) - int(outliers.sum()):,} of {len(outliers):,} rows"
        notes.append(
            f"Exact fit: {on_plane} lie on one plane, so the scale is 0 and any other row is an outlier."
        )
    else:
        outliers = np.abs(estimate.residuals) > OUTLIER_CUTOFF * estimate.scale
    if not estimate.converged:
        notes.append(f"The {method} iterations did not converge; the fit is the last of them.")
    design, root = estimate.design, None
    if (covariance := estimate.covariance) is not None:
        if np.isfinite(covariance).all() and covariance.diagonal().min() > 0:
            errors = np.sqrt(covariance.diagonal())  # eigenvalues keep their digits only on a common scale
            variances, axes = np.linalg.eigh(covariance / errors / errors[:, None])
            root = design.to_original() * errors @ (axes * np.sqrt(np.abs(variances)))
        else:
            notes.append(f"The rows that {method} trusts do not determine the standard errors.")
    fitted = estimate.coef @ design.data[:-1] * design.unit + design.centre[-1]
    return RegressionResult(
        method=method,
        names=(INTERCEPT, *design.terms),
        coef=design.original_coef(estimate.coef),
        scale=estimate.scale * design.unit,
        objective=estimate.objective,
        fitted=problem.on_input_rows(fitted, np.nan),
        residuals=problem.on_input_rows(estimate.residuals * design.unit, np.nan),
        weights=problem.on_input_rows(estimate.weights, 0.0),
        outliers=problem.on_input_rows(outliers, False),
        raw_coef=None if estimate.raw is None else design.original_coef(estimate.raw[0]),
        raw_scale=None if estimate.raw is None else estimate.raw[1] * design.unit,
        exact_fit=exact,
        converged=estimate.converged,
        notes=tuple(notes),
        _root=root,
        _problem=problem,
    )


def _on_its_plane(estimate: Estimate, *, objective: float) -> Estimate:
    """Refit an exact fit on the rows that it holds, and give the others weight 0."""
    design, coef, residuals = estimate.design, estimate.coef, estimate.residuals
    for _ in range(2):
        rounding = design.rounding_by_row(coef)
        weights = (np.abs(residuals) <= 4 * rounding).astype(np.float64)
        coef = weighted_fit(design.data, weights * (rounding.min() / rounding) ** 2, coef)
        residuals = residuals_of(design.data, coef)
    raw = None if estimate.raw is None else (coef, 0.0)
    return replace(
        estimate,
        coef=coef,
        residuals=residuals,
        scale=0.0,
        objective=objective,
        weights=weights,
        covariance=None,
        raw=raw,
        converged=True,
    )
