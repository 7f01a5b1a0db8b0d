"""Projection pursuit: the directions along which whitened data look least like one normal cloud.

An index takes scores laid out [direction][row], and returns its values and their slopes in each score.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import TypeAlias

import numpy as np

from depthwatch._inputs import Floats
from depthwatch.errors import InputError
from depthwatch.scatter._ellipsoid import Ellipsoid
from depthwatch.scatter._sample import Scaling, canonical_order, independent_columns
from depthwatch.scatter._search import evenly_thinned

Index: TypeAlias = Callable[[Floats], tuple[Floats, Floats]]

SEARCH_ROWS = 2_000
POLISH_ROWS = 20_000
GRID = np.linspace(-6.0, 6.0, 161)
STEP = float(GRID[1] - GRID[0])
NORMAL = np.exp(-(GRID**2) / 2) / np.sqrt(2 * np.pi)


@lru_cache(maxsize=8)
def _smoother(n: int) -> Floats:
    bandwidth = max(0.9 * n**-0.2, 1.5 * STEP)
    gaps = (GRID - GRID[:, None]) / bandwidth
    matrix: Floats = np.exp(-np.minimum(gaps**2 / 2, 100.0)) / (bandwidth * np.sqrt(2 * np.pi))
    return matrix


def _density_index(scores: Floats, target: Floats | float, weight: Floats | float) -> tuple[Floats, Floats]:
    """The integral of weight (f - target)^2, where f is a kernel density of linearly binned scores."""
    count, n = scores.shape
    places = np.clip((scores - GRID[0]) / STEP, 0.0, len(GRID) - 1.001)
    bins = places.astype(np.int64)
    upper = (places - bins).ravel()
    bins += len(GRID) * np.arange(count)[:, None]
    moved = np.bincount(bins.ravel(), upper, count * len(GRID))
    masses = np.bincount(bins.ravel(), minlength=count * len(GRID)) - moved + np.roll(moved, 1)
    gap = masses.reshape(count, -1) @ _smoother(n) / n - target
    rises = np.diff(2 * (weight * gap) @ _smoother(n) / n, axis=1, append=0.0)
    rises[:, [0, -2]] = 0.0  # scores beyond the grid sit at its ends
    return STEP * (weight * gap**2).sum(axis=1), rises.ravel()[bins]


def _neighbour_index(scores: Floats) -> tuple[Floats, Floats]:
    """The mean distance between rows over the mean distance to the nearest one."""
    count, n = scores.shape
    order = np.argsort(scores, axis=1)
    ordered = np.take_along_axis(scores, order, axis=1)
    pair_slopes = (2 * np.arange(n) - n + 1) * 2 / (n * (n - 1))
    gaps = np.pad(np.diff(ordered, axis=1), ((0, 0), (1, 1)), constant_values=np.inf)
    looks_up = gaps[:, 1:] < gaps[:, :-1]
    # The floor keeps the index finite where every row has a twin, as with coded columns.
    near = np.minimum(gaps[:, 1:], gaps[:, :-1]).mean(axis=1) + 1e-9 / n
    uses = np.pad(looks_up[:, :-1].astype(np.float64) + ~looks_up[:, 1:], ((0, 0), (1, 1)))
    values = ordered @ pair_slopes / near
    slopes = np.empty((count, n))
    np.put_along_axis(
        slopes, order, (pair_slopes + values[:, None] * np.diff(uses, axis=1) / n) / near[:, None], 1
    )
    return values, slopes


INDICES: dict[str, Index] = {
    "non_normality": partial(_density_index, target=NORMAL, weight=NORMAL),
    "density": partial(_density_index, target=0.0, weight=1.0),
    "neighbours": _neighbour_index,
}


def pursue(x: Floats, count: int, index: str, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Return loadings, one to a row, that give uncorrelated scores of unit variance, and their indices."""
    scaling = Scaling.of(x)
    z = scaling.apply(x)
    free = independent_columns(z)
    z = z[free]
    if len(free) < count or z.shape[1] <= 2 * len(free):
        raise InputError(
            f"pursuit of {count} components needs as many independent columns, and over two rows for each "
            f"column; there are {len(free)} such columns and {z.shape[1]} rows"
        )
    z = z.take(canonical_order(z), axis=1)
    fit = Ellipsoid.of_rows(z, np.arange(z.shape[1]))
    if len(fit.flat_columns()):
        raise InputError("some rows are so extreme that whitening loses the others; use transform='rank'")
    white = fit.whitener() @ evenly_thinned(z - fit.location[:, None], POLISH_ROWS)
    # Axes of kurtosis do not depend on the columns' own, and clusters often lie along the flattest.
    basis = np.linalg.eigh((white * np.einsum("ji,ji->i", white, white)) @ white.T)[1].T
    basis *= np.where(((basis @ white) ** 3).sum(axis=1) < 0, -1.0, 1.0)[:, None]
    found, values = np.zeros((0, len(z))), np.zeros(0)
    for _ in range(count):
        direction, value = _best_direction(basis @ white, index, rng)
        found, values = np.vstack([found, direction @ basis]), np.append(values, value)
        basis = np.linalg.svd(direction[None])[2][1:] @ basis
    order = np.argsort(values)[::-1]
    loadings = np.zeros((count, x.shape[1]))
    loadings[:, free] = found[order] @ fit.whitener() / scaling.spread[free]
    return loadings, values[order]


def _best_direction(white: Floats, index: str, rng: np.random.Generator) -> tuple[Floats, float]:
    p = len(white)
    some = evenly_thinned(white, SEARCH_ROWS)
    directions = _unit(np.vstack([np.eye(p)[:10], rng.standard_normal((min(20 + 4 * p, 100), p))]))
    if index == "neighbours":  # too rough to climb from afar, so a smooth index leads the way
        directions = np.vstack([directions, _climb(some, directions, INDICES["non_normality"], 25)[0]])
    directions, values = _climb(some, directions, INDICES[index], 25)
    directions, values = _climb(white, directions[np.argsort(-values)[:4]], INDICES[index], 40)
    return directions[values.argmax()], float(values.max())


def _climb(white: Floats, directions: Floats, index: Index, steps: int) -> tuple[Floats, Floats]:
    """Follow the slope over the sphere from every direction at once, each with a stride of its own."""
    values, slopes = index(directions @ white)
    gradients, strides = slopes @ white.T, np.full((len(directions), 1), 0.3)
    for _ in range(steps if len(white) > 1 else 0):
        uphill = _unit(gradients - (gradients * directions).sum(axis=1)[:, None] * directions)
        tried = _unit(directions + strides * uphill)
        new_values, slopes = index(tried @ white)
        better = (new_values > values)[:, None]
        directions, gradients = (
            np.where(better, tried, directions),
            np.where(better, slopes @ white.T, gradients),
        )
        values, strides = (
            np.maximum(values, new_values),
            np.minimum(strides * np.where(better, 1.4, 0.5), 1.0),
        )
        if strides.max() < 1e-4:
            break
    return directions, values


def _unit(vectors: Floats) -> Floats:
    units: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=1), 1e-300)[:, None]
    return units
