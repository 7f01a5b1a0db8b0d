"""Depths that are the least of a one-dimensional depth over directions. Data are [axis][row]."""

from collections.abc import Iterable, Iterator

import numpy as np

from depthwatch._compile import kernel
from depthwatch._inputs import Floats
from depthwatch.depth._directions import fill_outlyingness
from depthwatch.scatter._sample import row_medians

BLOCK_VALUES = 100_000  # projections held at once, so that they stay in the cache
# In round coordinates, projections this close are equal: a matrix product may round equal rows differently.
TIE = 1e-11
_FLAT = 10 * TIE


def _projections(reference: Floats, points: Floats, directions: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Yield both sets' projections on a few directions at a time. The buffers are reused."""
    total = directions.shape[1]
    step = min(total, max(1, BLOCK_VALUES // max(reference.shape[1], points.shape[1])))
    batch = min(total, max(step, 16))  # so that a large table is not read again for every direction
    theirs = np.empty((batch, points.shape[1]))
    own = np.empty((step if points is reference else batch, reference.shape[1]))
    for start in range(0, total, batch):
        some = directions[:, start : start + batch].T
        np.matmul(some, points, out=theirs[: len(some)])
        if points is not reference:
            np.matmul(some, reference, out=own[: len(some)])
        for first in range(0, len(some), step):
            part = slice(first, min(first + step, len(some)))
            if points is reference:
                own[: part.stop - first] = theirs[part]
            yield own[: part.stop - first] if points is reference else own[part], theirs[part]


def _medians_and_mads(projections: Floats) -> tuple[Floats, Floats]:
    medians = row_medians(projections)
    projections -= medians[:, None]
    mads = row_medians(np.abs(projections, out=projections))
    mads[mads < _FLAT] = 0.0
    return medians, mads


def medians_and_mads(reference: Floats, directions: Floats) -> tuple[Floats, Floats]:
    parts = [_medians_and_mads(own) for own, _ in _projections(reference, reference[:, :1], directions)]
    medians, mads = np.concatenate(parts, axis=1)
    return medians, mads


def projection_depth(reference: Floats, points: Floats, directions: Floats) -> Floats:
    pairs = _projections(reference, points, directions)
    return depth_over_blocks(((theirs, *_medians_and_mads(own)) for own, theirs in pairs), points.shape[1])


def depth_over_blocks(blocks: Iterable[tuple[Floats, ...]], n_points: int) -> Floats:
    """Return projection depths from blocks of the points' projections, each with its medians and MADs."""
    worst, outlyingness = np.zeros(n_points), np.empty(n_points)
    for theirs, medians, mads in blocks:
        if (flat := mads < _FLAT).any():
            worst[(np.abs(theirs[flat] - medians[flat, None]) > 100 * TIE).any(axis=0)] = np.inf
            mads[flat] = np.inf
        fill_outlyingness(theirs, medians, 1.0 / mads, outlyingness)
        np.maximum(worst, outlyingness, out=worst)
    return 1.0 / (1.0 + worst)


def halfspace_depth(reference: Floats, points: Floats, directions: Floats) -> Floats:
    counts = np.full(points.shape[1], reference.shape[1])
    for own, theirs in _projections(reference, points, directions):
        own.sort(axis=1)
        _lower_counts(own, theirs, counts)
    return np.asarray(counts / reference.shape[1])


@kernel
def _lower_counts(ordered: Floats, projections: Floats, counts: np.ndarray) -> None:
    """Lower each point's count to the rows in its emptier closed half-line. Few points need a search."""
    n = ordered.shape[1]
    for k in range(len(ordered)):
        for i in range(len(counts)):
            count, value = counts[i], projections[k, i]
            if count == 0:
                continue
            slack = TIE * (1.0 + abs(value))
            if ordered[k, count - 1] > value + slack:
                low, high = 0, count - 1
                while low < high:
                    middle = (low + high) // 2
                    low, high = (low, middle) if ordered[k, middle] > value + slack else (middle + 1, high)
                count = low
            if count and ordered[k, n - count] < value - slack:
                low, high = 0, count - 1
                while low < high:
                    middle = (low + high) // 2
                    beyond = ordered[k, n - 1 - middle] < value - slack
                    low, high = (low, middle) if beyond else (middle + 1, high)
                count = low
            counts[i] = count


def zonoid_depth(reference: Floats, points: Floats, directions: Floats) -> Floats:
    n = reference.shape[1]
    masses = np.full(points.shape[1], float(n))
    for own, theirs in _projections(reference, points, directions):
        own.sort(axis=1)
        for ordered, values in ((own, theirs), (-own[:, ::-1], -theirs)):
            _lower_masses(np.ascontiguousarray(ordered), np.cumsum(ordered, axis=1), values, masses)
    return np.asarray(masses / n)


@kernel
def _lower_masses(ordered: Floats, sums: Floats, projections: Floats, masses: Floats) -> None:
    """Lower each point's mass to that of the lowest rows whose mean is the point."""
    for k in range(len(ordered)):
        for i in range(len(masses)):
            value = projections[k, i] + TIE * (1.0 + abs(projections[k, i]))
            low, high = 0, int(np.ceil(masses[i])) - 1
            if high < 0 or sums[k, high] <= (high + 1) * value:
                continue
            while low < high:
                middle = (low + high) // 2
                low, high = (low, middle) if sums[k, middle] > (middle + 1) * value else (middle + 1, high)
            mass = low + (low * value - sums[k, low - 1]) / (ordered[k, low] - value) if low else 0.0
            masses[i] = min(masses[i], mass)
