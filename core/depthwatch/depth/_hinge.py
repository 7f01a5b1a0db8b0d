"""The linear programme behind zonoid depth and the Oja median: minimise the sum of max(0, c - u v) over u."""

import numpy as np

from depthwatch._compile import kernel, summing_kernel
from depthwatch._inputs import Floats, Ints


def zonoid_depth(reference: Floats, points: Floats) -> Floats:
    """That minimum is dual to the largest sum of weights in [0, 1] that balance the rows about a point."""
    n = reference.shape[1]
    targets = 1.0 + _jitter(n)
    depth = np.empty(points.shape[1])
    for i, point in enumerate(points.T):
        vectors = reference - point[:, None]
        depth[i] = np.maximum(1.0 - _solve(vectors, targets) @ vectors, 0.0).sum() / n
    return np.minimum(depth, 1.0)


def least_absolute_sum(forms: Floats) -> Floats:
    """Return the x that minimises the sum of |a x + b| over the rows (a, b) of `forms`."""
    both = np.vstack([forms, -forms]) / np.median(np.abs(forms[forms.any(axis=1)]).max(axis=1))
    return _solve(np.ascontiguousarray(both[:, :-1].T), _jitter(len(both)) - both[:, -1])


def _jitter(count: int) -> Floats:
    """Tiny unequal amounts. They break the ties on which the simplex method could circle."""
    return 1e-9 * np.random.default_rng(0).uniform(0.1, 1.0, count)


@summing_kernel
def _solve(vectors: Floats, targets: Floats) -> Floats:
    """Move from vertex to vertex, each time as far along an edge as the sum keeps falling."""
    p, n = vectors.shape
    u, pull, basis, edges = np.zeros(p), np.empty(p), np.empty(p, dtype=np.int64), np.zeros((p, p))
    residuals, rates, active = np.empty(n), np.empty(n), np.empty(n)
    in_basis, candidates, reach = np.zeros(n), np.empty(n + 1, dtype=np.int64), np.empty(n)
    for j in range(p):
        basis[j], edges[j, j] = -1, 1.0  # the coordinate axes stand in until rows replace them
    for i in range(n):
        residuals[i], active[i] = targets[i], targets[i] > 0.0
    for _ in range(1_000 + 100 * p):
        for j in range(p):
            total = 0.0
            for i in range(n):
                total += active[i] * vectors[j, i]
            pull[j] = total
        steepest, leaving, sign, slope, length = 0.0, -1, 1.0, 0.0, 1.0
        for j in range(p):
            weight = size = 0.0
            for k in range(p):
                weight += pull[k] * edges[j, k]
                size += edges[j, k] ** 2
            fall = weight if weight > 0.0 else -weight - (basis[j] >= 0)
            if fall > 1e-9 and fall / np.sqrt(size) > steepest:
                steepest, leaving, slope, length = fall / np.sqrt(size), j, fall, np.sqrt(size)
                sign = 1.0 if weight > 0.0 else -1.0
        if leaving < 0:
            break
        for i in range(n):
            rates[i] = 0.0
        for j in range(p):
            part = sign * edges[leaving, j]
            for i in range(n):
                rates[i] += part * vectors[j, i]
        count = 0
        for i in range(n):
            reach[i] = residuals[i] / rates[i]
        for i in range(n):
            candidates[count] = i
            count += (in_basis[i] == 0.0) & (rates[i] * (2.0 * active[i] - 1.0) > 1e-11 * length)
        entering = _pass_kinks(candidates, count, reach, rates, active, slope)
        if entering < 0:
            break
        step = reach[entering]
        for i in range(n):
            residuals[i] -= step * rates[i]
        if basis[leaving] >= 0:
            in_basis[basis[leaving]], active[basis[leaving]] = 0.0, sign < 0.0
        basis[leaving], in_basis[entering], active[entering], residuals[entering] = entering, 1.0, 0.0, 0.0
        for k in range(p):
            u[k] += step * sign * edges[leaving, k]
            edges[leaving, k] *= sign / rates[entering]
        for j in range(p):
            if j != leaving:
                overlap = 0.0
                for k in range(p):
                    overlap += edges[j, k] * vectors[k, entering]
                for k in range(p):
                    edges[j, k] -= overlap * edges[leaving, k]
    return u


@kernel
def _pass_kinks(
    candidates: Ints, count: int, reach: Floats, rates: Floats, active: Floats, slope: float
) -> int:
    """Return the row at whose kink the fall ends, by weighted selection; switch the rows passed."""
    last = -1
    while count:
        pivot = candidates[count // 2]
        limit, before = reach[pivot], 0.0
        for k in range(count):
            row = candidates[k]
            before += abs(rates[row]) * (reach[row] < limit)
        kept = 0
        if before >= slope:
            for k in range(count):
                candidates[kept] = row = candidates[k]
                kept += reach[row] < limit
        else:
            for k in range(count):
                candidates[kept] = row = candidates[k]
                passed = reach[row] < limit
                active[row] = abs(active[row] - passed)
                kept += (not passed) & (row != pivot)
            slope -= before + abs(rates[pivot])
            if slope <= 1e-12:
                return int(pivot)
            active[pivot], last = 1.0 - active[pivot], pivot
        count = kept
    return last
