"""Exact depths in up to three dimensions, by sweeping a line around each point. Data are [axis][row]."""

from collections.abc import Iterator
from math import comb

import numpy as np

from depthwatch._compile import kernel
from depthwatch._inputs import Floats, Ints
from depthwatch.scatter._kernels import kth_smallest

BLOCK_VALUES = 30_000
ANGLE_UNITS = 2.0**50  # to a quarter turn
SAME_LINE = 64  # angles this many units apart differ by rounding alone
AT_THE_POINT = 2**62


def decimal_scales(values: Floats, spread: Floats) -> tuple[Floats, Floats]:
    """Return, per column, the power of ten that makes it whole (or 0), and a power of two near its spread.

    Rows typed as 0.1, 0.2, 0.3 lie on a line, though their floats do not.
    """
    tens = np.zeros(values.shape[1])
    for j, column in enumerate(values.T):
        for ten in 10.0 ** np.arange(10):
            if np.abs(column).max() < 1e13 / ten and all(
                _is_whole(part * ten).all() for part in (column[:20], column)
            ):
                tens[j] = ten
                break
    return tens, np.exp2(np.round(np.log2(spread * np.maximum(tens, 1.0))))


def on_lattice(values: Floats, tens: Floats, twos: Floats) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        scaled = values * np.maximum(tens, 1.0)
        whole = np.where((tens > 0) & _is_whole(scaled), np.rint(scaled), scaled)
        return np.ascontiguousarray(np.clip(whole / twos, -1e100, 1e100).T)


def _is_whole(values: Floats) -> np.ndarray:
    close: np.ndarray = np.abs(values - np.rint(values)) <= 5e-16 * np.abs(values)
    return close


def _offsets(reference: Floats, points: Floats) -> Iterator[tuple[slice, Floats, Floats]]:
    step = max(1, BLOCK_VALUES // reference.shape[1])
    for start in range(0, points.shape[1], step):
        some = slice(start, start + step)
        yield some, reference[0] - points[0, some, None], reference[1] - points[1, some, None]


def _sweep(across: Floats, up: Floats, triangles: bool) -> Ints:
    keys, counts = np.empty(across.shape, dtype=np.int64), np.empty(len(across), dtype=np.int64)
    _angle_keys(across.ravel(), up.ravel(), keys.ravel())
    keys.sort(axis=1)
    _count(keys, triangles, counts)
    return counts


@kernel
def _angle_keys(across: Floats, up: Floats, keys: Ints) -> None:
    """Key each vector by the line it spans, with the side in the lowest bit.

    The key is a ratio of the coordinates, so vectors on one line get the very same one.
    """
    for i in range(len(keys)):
        x, y = across[i], up[i]
        y = 0.0 if abs(y) < 3e-14 * abs(x) else y
        flipped = (y < 0.0) | ((y == 0.0) & (x < 0.0))
        size = abs(x) + abs(y)
        turn = 1.0 - (-x if flipped else x) / (size if size > 0.0 else 1.0)
        keys[i] = 2 * int(turn * ANGLE_UNITS) + flipped if size > 0.0 else AT_THE_POINT


@kernel
def _count(keys: Ints, triangles: bool, counts: Ints) -> None:
    """Write the fewest vectors in a closed half-plane, or the number of triples within an open one."""
    for query in range(len(keys)):
        row = keys[query]
        n = len(row)
        while n and row[n - 1] == AT_THE_POINT:
            n -= 1
        left = n  # the vectors on the left of the turning line, with those that it is about to meet
        for i in range(n):
            left -= row[i] & 1
        fewest, missing, ahead, behind = min(left, n - left), 0, 0, 0
        for i in range(n):
            behind += row[i] & 1
            ahead += 1 - (row[i] & 1)
            if i + 1 < n and row[i + 1] - row[i] <= 2 * SAME_LINE:
                continue
            if triangles:
                # Each triple is counted at its most clockwise ray.
                for on_ray, beyond in ((ahead, left - ahead), (behind, n - left - behind)):
                    pairs = on_ray * (on_ray - 1) // 2
                    missing += (
                        on_ray * (beyond * (beyond - 1) // 2) + pairs * beyond + pairs * (on_ray - 2) // 3
                    )
            left += behind - ahead
            fewest = min(fewest, left, n - left)
            ahead = behind = 0
        counts[query] = missing if triangles else fewest + len(row) - n


def _line_counts(reference: Floats, points: Floats) -> tuple[Ints, Ints]:
    ordered = np.sort(reference[0])
    return np.searchsorted(ordered, points[0]), len(ordered) - np.searchsorted(ordered, points[0], "right")


def halfspace_depth(reference: Floats, points: Floats) -> Floats:
    p, n = reference.shape
    counts = np.empty(points.shape[1], dtype=np.int64)
    if p == 1:
        counts = n - np.maximum(*_line_counts(reference, points))
    elif p == 2:
        for some, across, up in _offsets(reference, points):
            counts[some] = _sweep(across, up, False)
    else:
        counts[:] = [_count_in_space(reference - point[:, None]) for point in points.T]
    return np.asarray(counts / n)


def _count_in_space(vectors: Floats) -> int:
    """The emptiest halfspace can turn until it touches a row; seen along that row, it is a half-plane."""
    total = len(vectors[0])
    vectors = vectors[:, vectors.any(axis=0)]
    fewest = n = len(vectors[0])
    longest = np.abs(vectors).argmax(axis=0)
    step = max(1, BLOCK_VALUES // max(n, 1))
    for axis in range(3):
        main, first, second = vectors[axis], vectors[axis - 1], vectors[axis - 2]
        pivots = np.flatnonzero(longest == axis)
        for start in range(0, len(pivots), step):
            some = pivots[start : start + step, None]
            across, up = first * main[some] - main * first[some], second * main[some] - main * second[some]
            along = main * main[some]
            in_line = np.abs(across) + np.abs(up) <= 1e-14 * np.abs(along)
            across[in_line] = up[in_line] = 0.0
            # Of the rows on the line of sight, a slight tilt sheds those on one side.
            forwards = (in_line & (along > 0)).sum(axis=1)
            shed = np.maximum(forwards, in_line.sum(axis=1) - forwards)
            fewest = min(fewest, int((_sweep(across, up, False) - shed).min()))
            if not fewest:
                return total - n
    return fewest + total - n


def simplicial_depth(reference: Floats, points: Floats) -> Floats:
    p, n = reference.shape
    missing = np.empty(points.shape[1], dtype=np.int64)
    if p == 1:
        below, above = _line_counts(reference, points)
        missing = (below * (below - 1) + above * (above - 1)) // 2
    else:
        for some, across, up in _offsets(reference, points):
            missing[some] = _sweep(across, up, True)
    return (comb(n, p + 1) - missing) / comb(n, p + 1)


def mean_simplex_volume(reference: Floats, points: Floats) -> Floats:
    """Return the mean length (one dimension) or area (two) of the simplices that each point makes."""
    p, n = reference.shape
    if p == 1:
        ordered = np.sort(reference[0])
        below, sums = np.searchsorted(ordered, points[0]), np.append(0.0, np.cumsum(ordered))
        lengths: Floats = ((2 * below - n) * points[0] + sums[-1] - 2 * sums[below]) / n
        return lengths
    totals = np.empty(points.shape[1])
    for some, across, up in _offsets(reference, points):
        keys = np.empty(across.shape, dtype=np.int64)
        _angle_keys(across.ravel(), up.ravel(), keys.ravel())
        _sum_areas(across, up, keys, np.argsort(keys, axis=1), totals[some])
    return np.abs(totals) / (2 * comb(n, 2))


@kernel
def _sum_areas(across: Floats, up: Floats, keys: Ints, order: Ints, totals: Floats) -> None:
    """Folded into one half-plane and taken in angular order, all cross products are positive."""
    for query in range(len(order)):
        total = sum_x = sum_y = 0.0
        for i in order[query]:
            sign = 1.0 - 2.0 * (keys[query, i] & 1)
            x, y = sign * across[query, i], sign * up[query, i]
            total += sum_x * y - sum_y * x
            sum_x, sum_y = sum_x + x, sum_y + y
        totals[query] = total


def turning_directions(reference: Floats) -> Floats:
    """Return the directions in the plane at which the median or the MAD passes to other rows.

    Between two of them outlyingness is monotone, so its supremum is at one of them.
    """
    x, y = np.ascontiguousarray(reference)
    parts = [np.zeros(1)]
    while parts[-1][-1] < np.pi:
        angles = np.empty(4 * len(x) + 16)
        parts.append(angles[: _turn(x, y, float(parts[-1][-1]), angles)])
    angles = np.concatenate(parts)
    return np.array([np.cos(angles), np.sin(angles)])


@kernel
def _turn(x: Floats, y: Floats, angle: float, angles: Floats) -> int:
    n = len(x)
    values, scratch, marks = np.empty(n), np.empty(n), np.empty(4, dtype=np.int64)
    for found in range(len(angles)):
        angle += 1e-9  # just past the last change, where no two rows tie by accident
        cos, sin = np.cos(angle), np.sin(angle)
        centre_x = centre_y = 0.0
        for stage in range(2):  # the two middle rows, then the two of middle deviation
            for i in range(n):
                value = cos * (x[i] - centre_x) + sin * (y[i] - centre_y)
                values[i] = scratch[i] = abs(value) if stage else value
            for upper in range(2):
                if not upper or n % 2 == 0:
                    wanted, row = kth_smallest(scratch, (n - 1 + upper) // 2), 0
                    while values[row] != wanted:
                        row += 1
                marks[2 * stage + upper] = row
            centre_x, centre_y = (x[marks[0]] + x[marks[1]]) / 2, (y[marks[0]] + y[marks[1]]) / 2
        soonest = 1.0  # the tangent of the turn to the next change
        for target in range(0, 6, 1 + n % 2):
            # A change comes when a row passes a marked row, or a deviation row's mirror image.
            mark = marks[target if target < 4 else target - 2]
            to_x = x[mark] if target < 4 else 2 * centre_x - x[mark]
            to_y = y[mark] if target < 4 else 2 * centre_y - y[mark]
            for i in range(n):
                dx, dy = x[i] - to_x, y[i] - to_y
                values[i] = (cos * dx + sin * dy) / (sin * dx - cos * dy)
            for i in range(n):
                if abs(values[i]) < soonest and values[i] > 0.0:
                    soonest = values[i]
        angles[found] = angle = angle + np.arctan(soonest)
        if angle >= np.pi:
            return found + 1
    return len(angles)
