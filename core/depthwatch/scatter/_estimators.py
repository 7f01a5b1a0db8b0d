"""The estimators, each from standardised rows of full rank, in canonical order, to a weight for every row."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.special import chdtr, chdtrc

from depthwatch._inputs import Floats
from depthwatch.errors import InputError
from depthwatch.scatter._depth_weights import fill_stahel_donoho, full_weight_outlyingness
from depthwatch.scatter._ellipsoid import Ellipsoid, Weighting, chi2_quantile, nearest, trimming_factor
from depthwatch.scatter._search import Found, evenly_thinned, search

T_DEGREES = 3.0
RIM_ROWS = 1_000
OVERRULED = (
    "A subset that joins a tight cluster to some of the other rows has a lower determinant. "
    "It was turned down, and the cluster counts as outliers."
)


@dataclass(frozen=True, slots=True, eq=False)
class Options:
    h: int
    starts: int
    rng: np.random.Generator
    depth: str = "projection"
    spread: Floats | None = None  # of the columns, for the one method that works in their own units


def classical(z: Floats, options: Options) -> Weighting:
    return Weighting.of_subset(np.ones(z.shape[1], dtype=np.bool_))


def mcd(z: Floats, options: Options) -> Weighting:
    """The raw minimum covariance determinant; its objective is that log determinant."""
    p, n = z.shape
    found = search(z, options.h, options.starts, options.rng)
    chosen = np.zeros(n, dtype=np.bool_)
    chosen[found.rows] = True
    subset = Weighting.of_subset(chosen, trimming_factor(p, options.h / n))
    objective = Ellipsoid.of_rows(z, found.rows).log_determinant()
    return replace(subset, objective=objective, notes=(OVERRULED,) if found.overruled else ())


def mve(z: Floats, options: Options) -> Weighting:
    """The raw minimum volume ellipsoid; its objective is twice the log volume, less a constant."""
    return _best_descent(
        z, options, lambda start: _shrink(z, start, options.h), max(3, options.starts // 100)
    )


def s_estimate(z: Floats, options: Options) -> Weighting:
    """The bisquare S-estimate with half breakdown; its objective is the log determinant."""
    p, n = z.shape
    if n < 3 * p:  # any p rows lie on a plane, and the estimate collapses onto one as they near half
        raise InputError(f"s needs at least {3 * p} rows for {p} columns, and there are {n}; use mcd")
    return _best_descent(z, options, lambda start: _s_descent(z, start), max(3, options.starts // 100))


def _best_descent(
    z: Floats, options: Options, descend: Callable[[Ellipsoid], Weighting], count: int
) -> Weighting:
    """Descend from the best subsets of the determinant search, and keep the lowest objective."""
    found: Found = search(z, options.h, options.starts, options.rng)
    first = Ellipsoid.of_rows(z, found.rows)
    if len(first.flat_columns()):
        return Weighting.of_subset(np.isin(np.arange(z.shape[1]), found.rows))
    starts = [first, *found.runners_up][: count if z.shape[1] <= 2_000 else 1]
    best = min(map(descend, starts), key=lambda result: result.objective or 0.0)
    return replace(best, notes=(OVERRULED,) if found.overruled else ())


def _shrink(z: Floats, fit: Ellipsoid, h: int) -> Weighting:
    """Alternate between the smallest ellipsoid around the covered rows and covering the nearest."""
    p, n = z.shape
    best = Weighting(np.ones(n), 1.0, np.inf)
    distances = fit.squared_distances(z)
    for _ in range(20):
        covered = nearest(distances, h)
        rim = covered[nearest(-distances[covered], min(h, max(RIM_ROWS, 10 * p)))]
        weights = np.zeros(n)
        weights[rim], fit = _enclose(z.take(rim, axis=1))
        distances = fit.squared_distances(z)
        radius = max(float(np.partition(distances, h - 1)[h - 1]), 1e-300)
        objective = fit.log_determinant() + p * np.log(radius)
        if best.objective is not None and objective > best.objective - 1e-4:
            break
        best = Weighting(weights, radius / chi2_quantile(p, min(h, n - 0.5) / n), float(objective))
    return best


def _enclose(z: Floats) -> tuple[Floats, Ellipsoid]:
    """Return the weights whose moments give the smallest ellipsoid around all rows, to about 1%."""
    p, n = z.shape
    weights = np.ones(n)
    for _ in range(60):
        fit = Ellipsoid.of_weights(z, weights)
        growth = (1.0 + fit.squared_distances(z)) / (p + 1)
        if growth.max() < 1.01:
            break
        weights = weights * growth**1.5  # the power 1 is sure to converge; this takes a third fewer steps
    else:
        fit = Ellipsoid.of_weights(z, weights)
    return weights / weights.max(), fit


@cache
def bisquare_constant(p: int) -> float:
    """Return c squared, for which the bisquare loss of normal rows averages one half."""
    low, high = float(p), 20.0 + 8.0 * p
    for _ in range(60):
        c2 = (low + high) / 2
        m1, m2, m3 = (np.prod(p + 2.0 * np.arange(k)) * chdtr(p + 2 * k, c2) / c2**k for k in (1, 2, 3))
        low, high = (c2, high) if 3 * m1 - 3 * m2 + m3 + chdtrc(p, c2) > 0.5 else (low, c2)
    return low


def _m_scale(distances: Floats, reach: float) -> tuple[float, Floats]:
    """Return the squared distance at which the loss must level off to average one half, and the weights."""
    for _ in range(100):
        inside = np.maximum(1.0 - distances / reach, 0.0)
        weights = inside * inside
        cubes = float(weights @ inside)
        excess, slope = len(distances) / 2 - cubes, 3 * (float(weights.sum()) - cubes)
        if abs(excess) < 1e-10 * len(distances):
            break
        reach *= np.exp(min(1.0, max(-1.0, excess / max(slope, 1e-300))))  # Newton's step on the log
    return reach, weights


def _s_descent(z: Floats, fit: Ellipsoid) -> Weighting:
    p, n = z.shape
    c2 = bisquare_constant(p)
    if n > 20_000:  # most steps can be taken on a part of the rows
        some = evenly_thinned(z, 10_000)
        fit = _s_descent(some, fit).fit(some)
    distances = fit.squared_distances(z)
    reach, weights = _m_scale(distances, 4 * max(float(np.median(distances)), 1e-300))
    objective = np.inf
    for _ in range(500):
        used, fit = weights, Ellipsoid.of_weights(z, weights)
        reach, weights = _m_scale(fit.squared_distances(z), reach)
        previous, objective = objective, fit.log_determinant() + p * np.log(reach / c2)
        if previous - objective < 1e-11 or len(fit.flat_columns()):
            break
    return Weighting(used, reach / c2, float(objective))


def m_estimate(z: Floats, options: Options) -> Weighting:
    """Maximum likelihood for a t distribution with three degrees of freedom."""
    p = len(z)
    distances = np.einsum("ji,ji->i", z, z)
    weights = (T_DEGREES + p) / (T_DEGREES + distances)
    for _ in range(2_000):
        # At the solution the weights average 1, and dividing by their sum gets there sooner.
        fit = Ellipsoid.of_weights(z, weights)
        previous, weights = weights, (T_DEGREES + p) / (T_DEGREES + fit.squared_distances(z))
        if np.abs(weights - previous).max() < 1e-9:
            break
    return Weighting(weights / weights.max(), 1.0)


def bacon(z: Floats, options: Options) -> Weighting:
    """Grow a clean subset from the rows nearest the median, until it repeats."""
    p, n = z.shape
    if n <= 3 * p + 1:
        raise InputError(f"bacon needs more than {3 * p + 1} rows for {p} columns, and there are {n}")
    spread = np.ones(p) if options.spread is None else options.spread / options.spread.max()
    order = np.argsort(np.einsum("ji,ji,j->i", z, z, spread**2), kind="stable")
    size = min(4 * p, n // 2)
    while size < n and len(Ellipsoid.of_rows(z, order[:size]).flat_columns()):
        size += max(1, size // 50)
    chosen = np.zeros(n, dtype=np.bool_)
    chosen[order[:size]] = True
    half, quantile = (n + p + 1) // 2, chi2_quantile(p, 1 - 0.05 / n)
    for _ in range(100):
        rows = np.flatnonzero(chosen)
        widening = (
            1 + (p + 1) / (n - p) + 2 / (n - 1 - 3 * p) + max(0, (half - len(rows)) / (half + len(rows)))
        )
        limit = widening**2 * quantile
        distances = Ellipsoid.of_rows(z, rows).squared_distances(z)
        previous, chosen = chosen, distances < limit
        if np.array_equal(previous, chosen):
            if len(rows) >= half:
                break
            chosen[nearest(distances, half)] = True  # a few rows that happen to lie close are not the bulk
    return replace(Weighting.of_subset(chosen), squared_cutoff=limit)


def depth_weighted(z: Floats, options: Options) -> Weighting:
    """Stahel-Donoho weights for projection depth. For the others, weights that fall with a row's rank."""
    from depthwatch.depth import data_depth  # which in turn whitens its data with this package

    p, n = z.shape
    depth = data_depth(z.T, kind=options.depth, rng=options.rng).depth
    if not depth.any():
        raise InputError("every row has depth 0, as several lines each hold most of the rows; use mcd")
    if options.depth == "projection":
        weights = np.empty(n)
        with np.errstate(divide="ignore", over="ignore"):
            fill_stahel_donoho(1.0 / depth - 1.0, full_weight_outlyingness(p), weights)
        return Weighting(weights, 1.0)
    # The deeper half counts fully, and the shallowest tenth not at all, however far out it lies.
    ordered = np.sort(depth)
    if ordered[0] >= ordered[n // 2] * (1 - 1e-9):
        raise InputError(f"{options.depth} depth ties most of these rows at its lowest value; use projection")
    ranks = np.searchsorted(ordered, depth * (1 + 1e-9), side="right") / n
    ranks[ranks == ranks.min()] = 0.0  # rows on the hull tie, near and far alike
    return Weighting(np.clip((ranks - 0.1) / 0.4, 0.0, 1.0) ** 2, 1.0)


ESTIMATORS: dict[str, Callable[[Floats, Options], Weighting]] = {
    "mcd": mcd,
    "mve": mve,
    "s": s_estimate,
    "m": m_estimate,
    "depth": depth_weighted,
    "bacon": bacon,
    "classical": classical,
}
REWEIGHTED = ("mcd", "mve")


def reweighted(z: Floats, raw_distances: Floats, widening: float) -> Weighting:
    """Keep the rows within the raw fit's 97.5% ellipsoid, its squared radius multiplied by `widening`."""
    p = len(z)
    return Weighting.of_subset(raw_distances <= widening * chi2_quantile(p, 0.975), trimming_factor(p, 0.975))
