"""Sammon's mapping: few coordinates that keep the distances between rows, the short ones above all."""

import numpy as np

from depthwatch._compile import summing_kernel
from depthwatch._inputs import Floats
from depthwatch.errors import InputError
from depthwatch.projection._principal import classical, oriented

MAX_ROWS = 5_000


def sammon(x: Floats, count: int, rng: np.random.Generator) -> tuple[Floats, float, float]:
    """Return the coordinates, their stress, and the stress of classical scaling, from which they start."""
    from scipy.optimize import minimize
    from scipy.spatial.distance import pdist

    distinct, places = np.unique(x, axis=0, return_inverse=True)
    n = len(distinct)
    if not count < n <= MAX_ROWS:
        raise InputError(f"Sammon's mapping takes {count + 1} to {MAX_ROWS:,} distinct rows, and x has {n:,}")
    distinct -= distinct.mean(axis=0)
    unit = float(np.abs(distinct).max())
    distinct /= unit
    # Rows that differ by rounding alone would otherwise outweigh all the others.
    targets = np.maximum(pdist(distinct), 1e-9)
    total = float(targets.sum())
    start = oriented(classical(distinct, count, rng).components) @ distinct.T

    stiffness = np.zeros(n)
    _sum_weights(targets, stiffness)
    # Moves are measured against each row's stiffness, which spares most of the iterations.
    stride = np.sqrt(total / np.minimum(stiffness, 100 * np.median(stiffness)))

    def stress(flat: Floats) -> tuple[float, Floats]:
        slopes = np.zeros((count, n))
        value = _stress(flat.reshape(count, n) * stride, targets, slopes, np.empty(n))
        return value / total, (slopes * stride / total).ravel()

    start_stress = stress((start / stride).ravel())[0]
    if start_stress > 1e-12:  # rows that start on one spot have no slope to part them
        start = start + 1e-6 * np.median(targets[:100_000]) * rng.standard_normal(start.shape)
    options = {"maxiter": 500, "ftol": 1e-7 * start_stress, "gtol": 1e-9}
    found = minimize(stress, (start / stride).ravel(), jac=True, method="L-BFGS-B", options=options)  # type: ignore[call-overload]
    return unit * (found.x.reshape(count, n) * stride).T[places.ravel()], float(found.fun), start_stress


@summing_kernel
def _sum_weights(targets: Floats, sums: Floats) -> None:
    pair = 0
    for i in range(len(sums)):
        for j in range(i + 1, len(sums)):
            weight = 1.0 / targets[pair]
            sums[i] += weight
            sums[j] += weight
            pair += 1


@summing_kernel
def _stress(points: Floats, targets: Floats, slopes: Floats, pulls: Floats) -> float:
    """Return the sum of (D - E)^2 / D over pairs, and add its gradient to `slopes`."""
    count, n = points.shape
    total, first = 0.0, 0
    for i in range(n - 1):
        size = n - 1 - i
        wanted = targets[first : first + size]
        first += size
        for j in range(size):
            pulls[j] = 1e-60
        for axis in range(count):
            others, own = points[axis, i + 1 :], points[axis, i]
            for j in range(size):
                pulls[j] += (others[j] - own) ** 2
        for j in range(size):
            actual = np.sqrt(pulls[j])
            pulls[j] = 2.0 * (actual - wanted[j]) / (wanted[j] * actual)
            total += 0.5 * pulls[j] * actual * (actual - wanted[j])
        for axis in range(count):
            others, own, theirs, back = points[axis, i + 1 :], points[axis, i], slopes[axis, i + 1 :], 0.0
            for j in range(size):
                force = pulls[j] * (others[j] - own)
                theirs[j] += force
                back += force
            slopes[axis, i] -= back
    return total
