"""Spatial depth and the spatial median. Data are [axis][row]."""

import numpy as np

from depthwatch._compile import summing_kernel
from depthwatch._inputs import Floats

BLOCK = 256


def spatial_depth(reference: Floats, points: Floats) -> Floats:
    reference, queries = np.ascontiguousarray(reference), np.array(points.T, order="C")
    pulls = np.zeros_like(queries)
    _sum_unit_vectors(reference, queries, pulls, np.empty(BLOCK))
    depth: Floats = np.maximum(0.0, 1.0 - np.linalg.norm(pulls, axis=1) / reference.shape[1])
    return depth


@summing_kernel
def _sum_unit_vectors(reference: Floats, queries: Floats, pulls: Floats, inverse: Floats) -> None:
    p, n = reference.shape
    for start in range(0, n, BLOCK):
        size = min(BLOCK, n - start)
        for query in range(len(queries)):
            for i in range(size):
                inverse[i] = 0.0
            for j in range(p):
                column, at = reference[j, start : start + size], queries[query, j]
                for i in range(size):
                    inverse[i] += (column[i] - at) ** 2
            for i in range(size):  # a row at the point, up to rounding, has no direction
                inverse[i] = 1.0 / np.sqrt(inverse[i]) if inverse[i] > 1e-26 else 0.0
            for j in range(p):
                column, at, total = reference[j, start : start + size], queries[query, j], 0.0
                for i in range(size):
                    total += (column[i] - at) * inverse[i]
                pulls[query, j] += total


def spatial_median(rows: Floats) -> Floats:
    """Minimise the sum of distances by Weiszfeld's steps, or Newton's where they gain more."""
    p = len(rows)
    centre: Floats = np.median(rows, axis=1)
    for _ in range(500):
        offsets = rows - centre[:, None]
        distances = _lengths(offsets)
        nearest = rows[:, distances.argmin()]
        if _is_median(rows, nearest):  # the steps would only creep towards a row
            return nearest.copy()
        inverse = np.divide(1.0, distances, out=np.zeros_like(distances), where=distances > 0)
        units = offsets * inverse
        pull = units.sum(axis=1)
        strength = float(np.linalg.norm(pull))
        if strength < 1e-11 * len(distances):
            break
        at_centre = int((distances == 0).sum())
        step = pull / inverse.sum() * (1.0 - at_centre / strength)
        if p <= 200:
            newton = np.linalg.solve(
                (1 + 1e-9) * inverse.sum() * np.eye(p) - (units * inverse) @ units.T, pull
            )
            if _change(offsets, distances, newton) < _change(offsets, distances, step):
                step = newton
        centre = centre + step
    return centre


def _lengths(offsets: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("ji,ji->i", offsets, offsets))
    return lengths


def _change(offsets: Floats, distances: Floats, step: Floats) -> float:
    """Return the change in the sum of distances, in a form that a far row cannot drown."""
    after = _lengths(offsets - step[:, None])
    return float(((step @ step - 2 * step @ offsets) / np.maximum(after + distances, 1e-300)).sum())


def _is_median(rows: Floats, row: Floats) -> bool:
    offsets = rows - row[:, None]
    distances = _lengths(offsets)
    pull = offsets @ np.divide(1.0, distances, out=np.zeros_like(distances), where=distances > 0)
    return bool(np.linalg.norm(pull) < (distances == 0).sum() - 1e-9)
