"""Robust location, scatter and outlier flags."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from depthwatch._inputs import Bools, Floats, Ints, Seed, as_generator, check_choice
from depthwatch.errors import InputError
from depthwatch.scatter import _exact_fit
from depthwatch.scatter._calibration import Factors, factors
from depthwatch.scatter._ellipsoid import Ellipsoid, Weighting, chi2_quantile, nearest
from depthwatch.scatter._estimators import ESTIMATORS, REWEIGHTED, Options, reweighted
from depthwatch.scatter._sample import LARGEST_VALUE, Sample, Scaling, canonical_order, independent_columns
from depthwatch.scatter.results import RawFit, ScatterResult

METHODS = tuple(ESTIMATORS)
MAX_COLUMNS = 200
MAX_STARTS = 20_000


@dataclass(frozen=True, slots=True, eq=False)
class _Solution:
    """An estimate on the `rows` that lie on a plane in which the `free` columns fix the others."""

    method: str
    rows: Ints
    free: Ints
    final: Weighting
    raw: Weighting
    h: int
    cutoff_factor: float = 1.0


def robust_scatter(
    x: ArrayLike,
    *,
    method: str = "mcd",
    level: float = 0.975,
    support: float | None = None,
    depth: str = "projection",
    calibrate: bool = True,
    starts: int = 500,
    columns: Sequence[str] | None = None,
    rng: Seed = None,
) -> ScatterResult:
    """Estimate the centre and covariance of the bulk of the rows, and flag the rows that lie far from it.

    Parameters
    ----------
    x : array_like, shape (n, p)
        One observation per row. Rows with a missing cell are left out and reported.
    method : {"mcd", "mve", "s", "m", "depth", "bacon", "classical"}
    level : float
        The share of clean normal rows that should pass unflagged. BACON has a rule of its own.
    support : float, optional
        The share of rows, from 0.5 to 1, that "mcd" and "mve" cover. The default resists the most outliers.
    depth : str
        The kind of depth that weights the rows for ``method="depth"``; "projection" is Stahel-Donoho.
    calibrate : bool
        Correct the scatter and the cutoff for the sample's size. False gives the textbook estimator.
    starts : int
        The number of random starts for "mcd", "mve" and "s".
    """
    check_choice(method, METHODS, name="method")
    if not 0.5 <= level < 1:
        raise InputError(f"level must be at least 0.5 and below 1, not {level}")
    if support is not None and not 0.5 <= support <= 1:
        raise InputError(f"support must be between 0.5 and 1, not {support}")
    if support is not None and method not in REWEIGHTED:
        raise InputError(f"support applies to mcd and mve, not to {method}")
    if not 1 <= starts <= MAX_STARTS:
        raise InputError(f"starts must be between 1 and {MAX_STARTS}, not {starts}")
    sample = Sample.read(x, name="x", columns=columns, least_rows=3)
    n, p = sample.values.shape
    if p > MAX_COLUMNS:
        raise InputError(f"x has {p} columns; the limit is {MAX_COLUMNS}")
    if n <= p + 1:
        raise InputError(f"too few rows: {p} columns need at least {p + 2} complete rows, and x has {n}")

    scaling = Scaling.of(sample.values)
    z = scaling.apply(sample.values)
    options = Options(0, int(starts), as_generator(rng), depth)
    solution = _solve(z, scaling, method, options, support or 0.5, calibrate)
    return _report(sample, scaling, z, solution, method, level)


def _solve(
    z: Floats, scaling: Scaling, method: str, options: Options, support: float, calibrate: bool
) -> _Solution:
    """Fit; while the fit is singular, fit again within its plane."""
    rows, free = np.arange(z.shape[1]), independent_columns(z)
    h = max((len(rows) + len(free) + 1) // 2, int(np.ceil(support * len(rows) - 1e-9)))
    while len(free):
        part = z if len(free) == len(z) and len(rows) == z.shape[1] else z[np.ix_(free, rows)].copy()
        order = canonical_order(part)
        rows, part = rows[order], part.take(order, axis=1)
        p, n = part.shape
        options = replace(options, h=min(n, max(h, (n + p + 1) // 2)), spread=scaling.spread[free])
        final = raw = ESTIMATORS[method](part, options)
        fit = raw.fit(part)
        if not len(fixed := fit.flat_columns()):
            correction = factors(method, options.depth, n, p, options.h) if calibrate else Factors()
            if method in REWEIGHTED:
                final = reweighted(part, fit.squared_distances(part), correction.reweighting)
                # On coarse data reweighting can leave only a plane that holds too few rows to count.
                final = raw if len(final.fit(part).flat_columns()) else final
            final = replace(final, factor=final.factor * correction.scatter)
            return _Solution(method, rows, free, final, raw, options.h, correction.cutoff)
        on_plane = _exact_fit.rows_on_plane(part, fit, fixed)
        if on_plane.sum() >= h:
            rows, free = np.sort(rows[on_plane]), np.delete(free, fixed)
            free = free[independent_columns(z[np.ix_(free, rows)].copy())] if len(free) else free
        elif method in ("mcd", "classical"):
            raise InputError(f"some rows are so extreme that the {method} fit loses the others in rounding")
        # Only the MCD can be held to half of all the rows; the others would halve them again on each plane.
        method = "mcd" if on_plane.sum() < max(n, h) else method
    one_point = Weighting(np.ones(len(rows)), 1.0)
    return _Solution(method, rows, free, one_point, one_point, h)


def _report(
    sample: Sample, scaling: Scaling, z: Floats, solution: _Solution, method: str, level: float
) -> ScatterResult:
    p, n = z.shape
    rows, free, final, raw = solution.rows, solution.free, solution.final, solution.raw

    def per_row(values: np.ndarray, fill: float | bool) -> np.ndarray:
        full = np.full(n, fill, dtype=values.dtype)
        full[rows] = values
        return full

    weights = per_row(final.weights, 0.0)
    on_plane: Bools = per_row(np.ones(len(rows), dtype=np.bool_), False)
    fit = Ellipsoid.of_weights(z, weights, final.factor)
    distances = np.where(on_plane, _distances(fit, z, free), np.inf)
    if len(rows) < n:  # the plane has sorted the rows; on it, flag only what no clean sample would hold
        level **= 1 / len(rows)
    squared_cutoff = final.squared_cutoff or solution.cutoff_factor * chi2_quantile(max(len(free), 1), level)
    notes = [*sample.notes(), *raw.notes]
    if solution.method != method and len(free):
        notes.append(f"The {method} fit is singular on these rows, so the MCD took its place.")
    if n < 5 * p:
        notes.append(
            f"With {n} rows for {p} columns (under 5 to a column), only gross outliers can be found."
        )

    plane, objective, raw_fit = None, None, None
    if len(free) < p:
        fixed = np.delete(np.arange(p), free)
        plane = _exact_fit.exact_fit(fit, fixed, scaling, sample.spread_out(on_plane, False), sample.columns)
        notes.append(_exact_fit.describe(plane, sample.columns, n))
    elif raw.objective is not None:
        objective = (raw.objective + 2 * float(np.log(scaling.spread).sum())) / (
            2 if solution.method == "mve" else 1
        )
    if solution.method in REWEIGHTED and plane is None:
        first = Ellipsoid.of_weights(z, per_row(raw.weights, 0.0), raw.factor)
        subset = per_row(raw.weights > 0, False)
        if solution.method == "mve":  # its weights mark the rim only
            subset = np.isin(np.arange(n), nearest(first.squared_distances(z), solution.h))
        raw_fit = RawFit(*_in_own_units(first, scaling, sample), sample.spread_out(subset, False))

    location, scatter = _in_own_units(fit, scaling, sample)
    plain = Ellipsoid.of_rows(z, np.arange(n))
    outliers = distances > np.sqrt(squared_cutoff)
    return ScatterResult(
        method=method,
        columns=sample.columns,
        location=location,
        scatter=scatter,
        correlation=_correlation(fit.scatter),
        distances=sample.spread_out(distances),
        cutoff=float(np.sqrt(squared_cutoff)),
        outliers=sample.spread_out(outliers, False),
        oddest_columns=_oddest_columns(fit, z[:, outliers], free, on_plane[outliers]),
        weights=sample.spread_out(weights, 0.0),
        classical_distances=sample.spread_out(
            _distances(plain, z, np.delete(np.arange(p), plain.flat_columns()))
        ),
        rank=len(free),
        exact_fit=plane,
        objective=objective,
        raw=raw_fit,
        left_out=sample.left_out,
        notes=tuple(notes),
    )


def _distances(fit: Ellipsoid, z: Floats, free: Ints) -> Floats:
    return np.sqrt(fit.within(free).squared_distances(z if len(free) == len(z) else z[free]))


def _oddest_columns(fit: Ellipsoid, z: Floats, free: Ints, on_plane: Bools) -> Ints:
    """Return each row's column of largest standardised residual, given its other columns."""
    offsets, residuals = z - fit.location[:, None], np.zeros(z.shape)
    whitener = fit.within(free).whitener()
    precision = whitener.T @ whitener
    residuals[free] = precision / np.sqrt(precision.diagonal())[:, None] @ offsets[free] * on_plane
    fixed = np.delete(np.arange(len(z)), free)
    residuals[fixed] = _exact_fit.plane_equations(fit, fixed) @ offsets * ~on_plane
    oddest: Ints = np.abs(residuals).argmax(axis=0)
    return oddest


def _in_own_units(fit: Ellipsoid, scaling: Scaling, sample: Sample) -> tuple[Floats, Floats]:
    with np.errstate(over="ignore"):
        deviations = np.sqrt(fit.scatter.diagonal()) * scaling.spread
    unfit = (deviations > LARGEST_VALUE) | ((deviations > 0) & (deviations < 1 / LARGEST_VALUE))
    if unfit.any():
        column = sample.columns[int(unfit.argmax())]
        raise InputError(
            f"the variance of column {column!r} does not fit in a float; rescale it", column=column
        )
    scatter = fit.scatter * scaling.spread * scaling.spread[:, None]
    return scaling.centre + scaling.spread * fit.location, (scatter + scatter.T) / 2


def _correlation(scatter: Floats) -> Floats:
    """A constant column is given no correlation with the others."""
    deviations = np.sqrt(scatter.diagonal())
    deviations = np.where(deviations > 1e-12, deviations, np.inf)
    correlation: Floats = np.clip(scatter / np.outer(deviations, deviations), -1.0, 1.0)
    np.fill_diagonal(correlation, 1.0)
    return correlation
