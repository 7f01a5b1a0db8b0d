"""Factors that make an estimate unbiased, and its outlier flags honest, on normal samples of any size."""

import json
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from depthwatch._inputs import Floats
from depthwatch.errors import InputError
from depthwatch.scatter._ellipsoid import chi2_quantile
from depthwatch.scatter._estimators import ESTIMATORS, REWEIGHTED, Options, reweighted
from depthwatch.scatter._sample import Scaling, canonical_order

# Chi-square limits are widened only as far as needed to keep this share of clean rows.
KEPT_SHARE = 0.97


class Factors(NamedTuple):
    reweighting: float = 1.0  # on the squared radius within which rows are kept
    scatter: float = 1.0
    cutoff: float = 1.0  # on the squared distance beyond which rows are flagged


@lru_cache(maxsize=256)
def factors(method: str, depth: str, n: int, p: int, h: int) -> Factors:
    if method in ("bacon", "classical"):
        return Factors()
    if method == "depth" and depth != "projection":
        return _simulated_now(depth, min(n, max(300, 10 * p)), p)
    widths, tables = _table(method)
    excess = np.log((n - p) / p)
    at_width = [[np.interp(excess, table[:, 0], table[:, k]) for table in tables] for k in (1, 2, 3)]
    logs = np.array([np.interp(np.log(p), widths, values) for values in at_width])
    if method in REWEIGHTED:  # the table is for the smallest subset; with all rows nothing is left to mend
        logs *= (n - h) / max(1, n - (n + p + 1) // 2)
    return Factors(*np.exp(logs).tolist())


@cache
def _table(method: str) -> tuple[Floats, list[Floats]]:
    """Return log p and, for each p, rows of the logs of (n - p) / p and of the three factors."""
    stored = json.loads(files(__package__).joinpath("_factors.json").read_bytes())[method]
    tables = [np.log([[(n - int(p)) / int(p), *rest] for n, *rest in rows]) for p, rows in stored.items()]
    return np.log([int(p) for p in stored]), tables


@lru_cache(maxsize=256)
def _simulated_now(depth: str, n: int, p: int) -> Factors:
    return simulate("depth", n, p, runs=max(4, 3_000 // n), depth=depth)


def simulate(method: str, n: int, p: int, *, runs: int, depth: str = "projection") -> Factors:
    """Measure the factors on standard normal samples. benchmarks/scatter_factors.py tabulates this."""
    rng = np.random.default_rng([n, p])
    options = Options(h=(n + p + 1) // 2, starts=500, rng=rng, depth=depth)
    samples, scalings, weightings = [], [], []
    for values in rng.standard_normal((runs, n, p)):
        scaling = Scaling.of(values)
        z = scaling.apply(values)
        z = z.take(canonical_order(z), axis=1)
        try:
            weighting = ESTIMATORS[method](z, options)
        except InputError:
            continue  # so few rows that the depth ties them
        if not len(weighting.fit(z).flat_columns()) or method != "depth":
            samples.append(z)
            scalings.append(scaling)
            weightings.append(weighting)
    if not samples:
        raise InputError(f"{n} rows are too few for {depth} depth weights in {p} columns; use projection")

    def distances() -> list[Floats]:
        return [w.fit(z).squared_distances(z) for z, w in zip(samples, weightings, strict=True)]

    def widening(squared: Floats) -> float:
        return max(1.0, float(np.quantile(squared, KEPT_SHARE)) / chi2_quantile(p, 0.975))

    reweighting = 1.0
    if method in REWEIGHTED:
        raw = distances()
        reweighting = widening(np.array(raw))
        weightings = [reweighted(z, squared, reweighting) for z, squared in zip(samples, raw, strict=True)]
    # Dividing by the samples' own variance, whose mean is known to be 1, removes most of the noise.
    robust = plain = 0.0
    for z, scaling, weighting in zip(samples, scalings, weightings, strict=True):
        robust += float(weighting.fit(z).scatter.diagonal() @ scaling.spread**2)
        plain += float(z.var(axis=1, ddof=1) @ scaling.spread**2)
    return Factors(reweighting, plain / robust, widening(np.array(distances()) * robust / plain))
