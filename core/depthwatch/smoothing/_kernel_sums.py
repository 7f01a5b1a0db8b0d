"""Exact sums of the Epanechnikov kernel and of its integral over sorted points, at O(1) a query.

Within one bandwidth of a query both are polynomials, so three power sums of the points there are enough.
Running sums over the whole sample would cancel catastrophically beside an outlier. They therefore restart
in blocks one bandwidth wide, measured from the block's first point, and a query meets at most three blocks.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from depthwatch._compile import kernel, summing_kernel
from depthwatch._inputs import Floats, Ints

Parts: TypeAlias = tuple[Floats, Floats, Floats]  # pseudo-points below, the values, pseudo-points above


class PowerSums(NamedTuple):
    """For each point, where its block starts and the block's sums of u, u² and u³ up to it."""

    points: Floats
    bandwidth: float
    block_start: Ints
    sums: Floats


class Scaling(NamedTuple):
    """Turns the integral G(x - origin) into a probability: its rise by `span` covers `n_inner` values."""

    origin: float
    base: float
    span: float
    n_lower: int
    n_inner: int
    n: int


def power_sums(points: Floats, bandwidth: float) -> PowerSums:
    """Prepare ascending points for queries."""
    table = PowerSums(points, bandwidth, np.empty(len(points), np.int64), np.empty((len(points), 3)))
    _accumulate(table)
    return table


@kernel
def _accumulate(table: PowerSums) -> None:
    points, bandwidth, block_start, sums = table
    per_unit = 1.0 / bandwidth
    start = 0
    first = second = third = 0.0
    for i in range(len(points)):
        u = (points[i] - points[start]) * per_unit
        if u > 1.0:
            start = i
            u = first = second = third = 0.0
        first += u
        second += u * u
        third += u * u * u
        block_start[i] = start
        sums[i, 0] = first
        sums[i, 1] = second
        sums[i, 2] = third


@kernel
def _advance(points: Floats, index: int, x: float, gap: float) -> int:
    """Return the first position from `index` on whose point is less than `gap` below x."""
    # Differences are compared, since x - gap rounds to x at a far outlier.
    # Dense queries move by 0, 1 or 2 at random: adding booleans spares a branch that cannot be predicted.
    if index + 2 <= len(points):
        index += (x - points[index] >= gap) + (x - points[index + 1] >= gap)
    step = 1
    while index + step <= len(points) and x - points[index + step - 1] >= gap:
        index += step
        step *= 2
    while step > 1:
        step //= 2
        if index + step <= len(points) and x - points[index + step - 1] >= gap:
            index += step
    return index


@kernel
def _sums_at(table: PowerSums, x: float, left: int, right: int) -> tuple[float, float, int, int]:
    """Return the sums of the integral and of the kernel at x, and x's window, given an earlier window."""
    points, bandwidth, block_start, sums = table
    left = _advance(points, left, x, bandwidth)
    right = _advance(points, right, x, -bandwidth)
    integral = height = 0.0
    end = right
    while end > left:
        start = block_start[end - 1]
        first, second, third = sums[end - 1, 0], sums[end - 1, 1], sums[end - 1, 2]
        if start < left:
            first -= sums[left - 1, 0]
            second -= sums[left - 1, 1]
            third -= sums[left - 1, 2]
        count = end - max(start, left)
        v = (x - points[start]) / bandwidth
        cubes = ((count * v - 3.0 * first) * v + 3.0 * second) * v - third
        integral += 0.5 * count + 0.75 * (count * v - first) - 0.25 * cubes
        height += 0.75 * (count - (count * v - 2.0 * first) * v - second)
        end = start
    return left + min(max(integral, 0.0), right - left), max(height, 0.0), left, right


@kernel
def _inner_count(scaling: Scaling, integral: float) -> float:
    """Return how many of the smoothed values the integral stands for, exactly at both ends."""
    if integral - scaling.base >= scaling.span:
        return float(scaling.n_inner)
    return min(max(integral - scaling.base, 0.0) * (scaling.n_inner / scaling.span), scaling.n_inner)


@kernel
def evaluate(table: PowerSums, scaling: Scaling, queries: Floats, counts: Floats, slopes: Floats) -> None:
    """Fill in the smoothed number of inner values up to each ascending query, and its derivative."""
    per_height = scaling.n_inner / scaling.span / table.bandwidth
    left = right = 0
    for i in range(len(queries)):
        integral, height, left, right = _sums_at(table, queries[i] - scaling.origin, left, right)
        counts[i] = _inner_count(scaling, integral)
        slopes[i] = height * per_height


@kernel
def find_stray(table: PowerSums, scaling: Scaling, values: Floats) -> int:
    """Return the place of a value where the estimate is about furthest from the data; -1 if all is near.

    Near is within 0.5 (4m(1 - m))^¼ / √n of a value's midrank share m. The estimate never falls, so its
    values at the ends of a run bound those within. Runs grow while that settles the question.
    """
    n = len(values)
    left = right = start = 0
    known, stride = 0.0, 1
    stray, tolerance = -1, 1.0
    while start < n:
        last = min(start + stride, n) - 1
        end = _advance(values, last + 1, values[last], 0.0)  # past its ties
        integral, _, next_left, next_right = _sums_at(table, values[last] - scaling.origin, left, right)
        count = _inner_count(scaling, integral)
        if values[start] == values[last]:
            while _is_far((count - 0.5 * (start + end)) / tolerance, 0.5 * (start + end), n):
                stray, tolerance = start, 1.5 * tolerance
        elif _is_far(max(count - start, end - known) / tolerance, min(start, n - end), n):
            stride //= 2
            continue
        left, right, start, known = next_left, next_right, end, count
        stride += 1 + stride // 8
    return stray


@kernel
def surely_strays(parts: Parts, bandwidth: float, lower: float, upper: float, place: int) -> bool:
    """Tell whether the estimate is far from the data at one value, from the points near it and the bounds."""
    values = parts[1]
    x, n = values[place], len(values)
    rank = 0.5 * (np.searchsorted(values, x, "left") + np.searchsorted(values, x, "right"))
    base = _integral(parts, bandwidth, lower)
    count = n * (_integral(parts, bandwidth, x) - base) / (_integral(parts, bandwidth, upper) - base)
    return _is_far(0.999 * (count - rank), rank, n)  # a close call is left to `find_stray`


@summing_kernel
def _integral(parts: Parts, bandwidth: float, x: float) -> float:
    total, per_unit = 0.0, 1.0 / bandwidth
    for points in parts:
        left = _advance(points, 0, x, bandwidth)
        total += left
        near = points[left : _advance(points, left, x, -bandwidth)]
        for i in range(len(near)):
            u = (x - near[i]) * per_unit
            total += 0.5 + u * (0.75 - 0.25 * u * u)
    return total


@kernel
def _is_far(gap: float, rank: float, n: int) -> bool:
    """The test of `find_stray`, in counts and without roots."""
    return 4.0 * (gap * gap) ** 2 > rank * (n - rank)


@kernel
def invert(
    table: PowerSums, scaling: Scaling, levels: Floats, lowest: float, highest: float, out: Floats
) -> None:
    """Fill `out` with the smallest float above `lowest` at which the probability reaches each level."""
    for i in range(len(levels)):
        low, high = lowest, highest
        left = right = 0
        middle = 0.5 * low + 0.5 * high
        while low < middle < high:
            integral, _, next_left, next_right = _sums_at(table, middle - scaling.origin, left, right)
            if (scaling.n_lower + _inner_count(scaling, integral)) / scaling.n >= levels[i]:
                high = middle
            else:
                low, left, right = middle, next_left, next_right
            middle = 0.5 * low + 0.5 * high
        out[i] = high
