"""Simplicial and Oja depth in any dimension, over all subsets of the rows or a random draw of them."""

from collections.abc import Iterator
from itertools import chain, combinations, islice
from math import comb, factorial

import numpy as np

from depthwatch._inputs import Bools, Floats, Ints
from depthwatch.scatter._starts import random_subsets

BLOCK_VALUES = 200_000
ROUNDING = 1e-10


def subsets(n: int, size: int, draws: int | None, seed: int, step: int) -> Iterator[Ints]:
    """Yield, `step` at a time, all subsets of `size` rows, or `draws` random ones."""
    if draws is None or draws >= comb(n, size):
        remaining = combinations(range(n), size)
        while len(block := np.fromiter(chain.from_iterable(islice(remaining, step)), dtype=np.int64)):
            yield block.reshape(-1, size)
    else:
        drawn = random_subsets(n, size, draws, np.random.default_rng(seed))
        yield from (drawn[start : start + step] for start in range(0, draws, step))


def _homogeneous(rows: Floats) -> Floats:
    return np.vstack([rows, np.ones(rows.shape[1])])


def simplicial_depth(reference: Floats, points: Floats, corners: int, draws: int | None, seed: int) -> Floats:
    # As unit vectors one dimension up, a simplex is a cone and far rows lose no precision.
    rays, queries = _homogeneous(reference), _homogeneous(points)
    rays, queries = (rays / np.linalg.norm(rays, axis=0)).T, queries / np.linalg.norm(queries, axis=0)
    counts, total = np.zeros(points.shape[1], dtype=np.int64), 0
    step = max(1, BLOCK_VALUES // (corners * max(corners, points.shape[1])))
    for block in subsets(len(rays), corners, draws, seed, step):
        cones = rays[block].transpose(0, 2, 1)
        solid = np.zeros(len(block), dtype=np.bool_)
        if corners == len(queries):
            solid = np.abs(np.linalg.det(cones)) > 1e-12
            inverses = np.linalg.inv(cones[solid]).transpose(1, 0, 2).reshape(-1, corners)
            shares = (inverses @ queries).reshape(corners, -1, points.shape[1])
            counts += (shares.min(axis=0) >= -ROUNDING).sum(axis=0)
        if not solid.all():
            counts += _flat_cones_hold(cones[~solid], queries).sum(axis=0)
        total += len(block)
    return counts / total


def slowdown(reference: Floats, corners: int) -> float:
    """Return about how many times as long simplicial depth takes as it would if no simplex were flat."""
    rays = _homogeneous(reference)
    rays = (rays / np.linalg.norm(rays, axis=0)).T
    ranks = np.linalg.matrix_rank(rays[next(subsets(len(rays), corners, 100, 0, 100))], tol=1e-12)
    return float(np.mean([1 if rank == corners else 5 * comb(corners, rank) for rank in ranks]))


def _flat_cones_hold(cones: Floats, queries: Floats) -> Bools:
    """A flat cone holds a ray just if a part of it, with as many corners as it has dimensions, does."""
    ranks = np.linalg.matrix_rank(cones, tol=1e-12)
    holds = np.zeros((len(cones), queries.shape[1]), dtype=np.bool_)
    for rank in np.unique(ranks):
        for corners in combinations(range(cones.shape[2]), rank):
            parts = cones[ranks == rank][:, :, corners]
            shares = np.linalg.pinv(parts, rcond=1e-12) @ queries
            misses = np.abs(parts @ shares - queries).max(axis=1)
            holds[ranks == rank] |= (shares.min(axis=1) >= -ROUNDING) & (misses <= ROUNDING)
    return holds


def volume_forms(reference: Floats, draws: int | None, seed: int) -> Iterator[Floats]:
    """Yield rows (a, b), one for each set of p rows, whose simplex with x has the volume |a x + b|."""
    p, n = reference.shape
    rows = _homogeneous(reference).T
    for block in subsets(n, p, draws, seed, max(1, BLOCK_VALUES // (p + 1) ** 2)):
        bases, triangles = np.linalg.qr(rows[block].transpose(0, 2, 1), mode="complete")
        sizes = triangles.diagonal(axis1=1, axis2=2).prod(axis=1) / factorial(p)
        yield bases[:, :, -1] * sizes[:, None]


def mean_simplex_volume(reference: Floats, points: Floats, draws: int | None, seed: int) -> Floats:
    queries = _homogeneous(points)
    totals, count = np.zeros(points.shape[1]), 0
    for forms in volume_forms(reference, draws, seed):
        step = max(1, BLOCK_VALUES // len(forms))
        for start in range(0, len(totals), step):
            volumes = forms @ queries[:, start : start + step]
            totals[start : start + step] += np.abs(volumes, out=volumes).sum(axis=0)
        count += len(forms)
    return totals / count
