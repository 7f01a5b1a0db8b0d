"""The nine methods, each from a prepared problem to an estimate in standardised units."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import sqrt

import numpy as np
from scipy.special import chdtri

from depthwatch._inputs import Floats, Seed, as_generator
from depthwatch.regression import _covariance
from depthwatch.regression._deepest import EXACT_LINE_ROWS, deepest_line, depth_of, median_sweep
from depthwatch.regression._descent import S_TUNING, s_scale
from depthwatch.regression._design import Design
from depthwatch.regression._lms import least_median
from depthwatch.regression._problem import Problem
from depthwatch.regression._reweighting import (
    NORMAL_MAD,
    bisquare_loss,
    bisquare_weights,
    huber_weights,
    m_estimate,
    tuning_constant,
)
from depthwatch.regression._search import search
from depthwatch.regression._steps import residuals_of, weighted_fit
from depthwatch.scatter._ellipsoid import trimming_factor

OUTLIER_CUTOFF = 2.5
_LTS_CUTOFF = 2.241403  # the square root of chi-square(1)'s 0.975 quantile


@dataclass(frozen=True, slots=True)
class Settings:
    """The options of a fit, checked and with their defaults filled in."""

    efficiency: float
    h: int
    starts: int
    seed: Seed


@dataclass(frozen=True, slots=True, eq=False)
class Estimate:
    """A fit in the basis of `design.data`. Only `objective` is already in the user's units."""

    design: Design
    coef: Floats
    residuals: Floats
    scale: float
    objective: float
    weights: Floats
    covariance: Floats | None = None
    raw: tuple[Floats, float] | None = None
    converged: bool = True
    notes: tuple[str, ...] = ()

    @property
    def is_exact(self) -> bool:
        """Whether the scale is no more than rounding."""
        return self.scale <= self.design.rounding(self.coef)


def _least_squares(problem: Problem, settings: Settings) -> Estimate:
    design = problem.design.for_equal_weights()
    coef = weighted_fit(design.data, design.data[0])
    residuals = residuals_of(design.data, coef)
    squares = float(residuals @ residuals)
    scale = sqrt(squares / (design.n - design.p))
    objective = squares * design.unit * design.unit
    return Estimate(
        design, coef, residuals, scale, objective, np.ones(design.n), _covariance.classical(design, scale)
    )


def _m(problem: Problem, settings: Settings, *, bisquare: bool) -> Estimate:
    design = problem.design.for_equal_weights()
    tuning = tuning_constant(settings.efficiency, bisquare=bisquare)
    start = weighted_fit(design.data, design.data[0], passes=1)
    coef, scale, converged = m_estimate(design.data, start, tuning=tuning, bisquare=bisquare)
    residuals = residuals_of(design.data, coef)
    u = residuals / scale
    weights = (bisquare_weights if bisquare else huber_weights)(u, tuning)
    loss = bisquare_loss(u, tuning) if bisquare else _huber_loss(u, tuning)
    covariance = _covariance.huber_corrected(design, u, scale, tuning, bisquare=bisquare)
    return Estimate(
        design, coef, residuals, scale, float(loss.sum()), weights, covariance, converged=converged
    )


def _huber_loss(u: Floats, tuning: float) -> Floats:
    psi = np.clip(u, -tuning, tuning)
    return psi * (u - psi / 2)


def _s(problem: Problem, settings: Settings) -> Estimate:
    design = problem.design
    found = search(design, h=0, starts=settings.starts, rng=as_generator(settings.seed))
    residuals = residuals_of(design.data, found.coef)
    weights = bisquare_weights(residuals / found.scale, S_TUNING)
    return Estimate(
        design, found.coef, residuals, found.scale, found.scale * design.unit, weights, notes=found.notes
    )


def _mm(problem: Problem, settings: Settings) -> Estimate:
    start = _s(problem, settings)
    if start.is_exact:
        return start
    design, scale = start.design, start.scale
    tuning = tuning_constant(settings.efficiency, bisquare=True)
    coef, _, converged = m_estimate(design.data, start.coef, tuning=tuning, bisquare=True, scale=scale)
    residuals = residuals_of(design.data, coef)
    u = residuals / scale
    return replace(
        start,
        coef=coef,
        residuals=residuals,
        covariance=_covariance.mm_sandwich(design, u, start.residuals / scale, scale, tuning),
        objective=float(bisquare_loss(u, tuning).sum()),
        weights=bisquare_weights(u, tuning),
        raw=(start.coef, scale),
        converged=converged,
    )


def _mallows(problem: Problem, settings: Settings) -> Estimate:
    start = _s(problem, settings)
    if start.is_exact:
        return start
    leverage = problem.leverage(calibrate=False)
    bound = float(chdtri(max(len(leverage.columns), 1), 0.05))
    row_weights = bound / np.maximum(leverage.distances**2, bound)
    tuning = tuning_constant(settings.efficiency, bisquare=False)
    return replace(mallows_fit(start, row_weights, tuning), notes=start.notes + leverage.notes)


def mallows_fit(start: Estimate, row_weights: Floats, tuning: float) -> Estimate:
    """Solve the Mallows equations for given weights on the rows, at the scale of `start`."""
    design, scale = start.design, start.scale
    coef, _, converged = m_estimate(
        design.data, start.coef, tuning=tuning, scale=scale, row_weights=row_weights
    )
    residuals = residuals_of(design.data, coef)
    u = residuals / scale
    objective = float(row_weights @ _huber_loss(u, tuning))
    weights = row_weights * huber_weights(u, tuning)
    covariance = _covariance.mallows_sandwich(design, u, scale, tuning, row_weights)
    return Estimate(design, coef, residuals, scale, objective, weights, covariance, converged=converged)


def _least_trimmed(problem: Problem, settings: Settings) -> Estimate:
    design, h = problem.design, settings.h
    found = search(design, h=h, starts=settings.starts, rng=as_generator(settings.seed))
    residuals = residuals_of(design.data, found.coef)
    raw_scale = found.scale * sqrt(trimming_factor(1, h / design.n))
    root_mean_square = found.scale * design.unit
    weights = (np.abs(residuals) <= _LTS_CUTOFF * raw_scale).astype(np.float64)
    objective = h * root_mean_square * root_mean_square
    raw = Estimate(design, found.coef, residuals, raw_scale, objective, weights, notes=found.notes)
    if raw.is_exact:
        return raw
    coef = weighted_fit(design.data, weights, found.coef)
    residuals, kept = residuals_of(design.data, coef), weights.sum()
    scale = sqrt((weights * residuals) @ residuals / (kept - 1) * trimming_factor(1, kept / design.n))
    return replace(raw, coef=coef, residuals=residuals, scale=scale, raw=(found.coef, raw_scale))


def _least_median(problem: Problem, settings: Settings) -> Estimate:
    design, h = problem.design, settings.h
    coef = least_median(design, h=h, starts=settings.starts, rng=as_generator(settings.seed))
    residuals = residuals_of(design.data, coef)
    width = float(np.partition(np.abs(residuals), h - 1)[h - 1])
    scale = s_scale(residuals, design.p, width, 1e-10)  # the band itself is too narrow, having been minimised
    weights = (np.abs(residuals) <= OUTLIER_CUTOFF * scale).astype(np.float64)
    return Estimate(design, coef, residuals, scale, width * design.unit * width * design.unit, weights)


def _deepest(problem: Problem, settings: Settings) -> Estimate:
    design = problem.design.unconditioned()
    coef, notes = median_sweep(design.data), []
    if design.p == 2 and design.n <= EXACT_LINE_ROWS:
        coef, depth = deepest_line(design.data, coef, design.rounding(coef))
    else:
        depth, exact = depth_of(
            design.data,
            residuals_of(design.data, coef),
            design.rounding_by_row(coef),
            as_generator(settings.seed),
        )
        notes.append("The deepest fit is approximate, found by the median sweep.")
        if not exact:
            notes.append("Its depth, the objective, is an upper bound from sampled directions.")
    residuals = residuals_of(design.data, coef)
    middle = (design.n + design.p - 1) // 2  # the median, leaving out the p rows on the fit
    scale = float(np.partition(np.abs(residuals), middle)[middle]) / NORMAL_MAD
    weights = (np.abs(residuals) <= OUTLIER_CUTOFF * scale).astype(np.float64)
    return Estimate(design, coef, residuals, scale, float(depth), weights, notes=tuple(notes))


ESTIMATORS: dict[str, Callable[[Problem, Settings], Estimate]] = {
    "ls": _least_squares,
    "huber": partial(_m, bisquare=False),
    "bisquare": partial(_m, bisquare=True),
    "gm": _mallows,
    "s": _s,
    "lms": _least_median,
    "lts": _least_trimmed,
    "mm": _mm,
    "deepest": _deepest,
}
