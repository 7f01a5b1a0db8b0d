"""The sliding window: D1, D2, location and scatter, kept up to date row by row.

Each direction's projections stay sorted, laid out [position][direction], so that the
processor's vector lanes run across directions and no step needs a branch.
"""

from typing import NamedTuple

import numpy as np

from depthwatch._compile import kernel, summing_kernel
from depthwatch._inputs import Bools, Floats, Ints
from depthwatch._memory import aligned_zeros
from depthwatch.depth._directions import fill_outlyingness, project_row
from depthwatch.monitor._scores import Singles
from depthwatch.scatter._depth_weights import fill_stahel_donoho, weighted_moments

PROJECTION, HALFSPACE, OJA = range(3)
_PASS = 4


class Frame(NamedTuple):
    """The reference window Y, and the directions that depths are taken over."""

    directions: Floats  # [column][direction]
    projections: Singles  # of Y, [row][direction]
    summary: Singles  # [0] their medians and [1] inverse MADs
    planes: Floats  # for Oja depth, [column, then offset][simplex]: the signed volume that a point adds
    depths: Singles  # the projection depth of each row of Y in Y
    ranking: Floats  # the depths by which D2 ranks, of Y in Y, in order
    own_ranks: int  # what Y's own rows add to D2
    rank_by: int
    threshold: float


class Window(NamedTuple):
    """The last n rows X, in rings. `both` and `depths` hold X and then Y."""

    ordered: Singles  # [position][direction], padded with infinities
    both: Singles  # [direction][row]
    depths: Singles  # projection depth in Y
    ranks: Ints  # how many rows of Y are at least as deep in Y
    points: Floats  # [row][column], as depths see them
    values: Floats  # [column][row], as they came
    wild: Bools
    held: Singles  # the statistics of its charts, from one judging to the next
    outlyingness: Singles  # in X, as of the last `judge`
    scratch: Singles
    exact: Floats


def fresh_window(frame: Frame, length: int) -> Window:
    """Return a window of `length` rows of zeros, which the first rows push out."""
    (d, k), m = frame.directions.shape, len(frame.depths)
    ordered = aligned_zeros((-(-length // _PASS) * _PASS + 1, k), np.float32)
    ordered[length:] = np.inf
    return Window(
        ordered=ordered,
        both=np.ascontiguousarray(np.hstack([np.zeros((k, length), np.float32), frame.projections.T])),
        depths=np.concatenate([np.zeros(length, np.float32), frame.depths]),
        ranks=np.zeros(length, np.int64),
        points=np.zeros((length, d)),
        values=np.zeros((d, length)),
        wild=np.zeros(length, np.bool_),
        held=np.zeros(3, np.float32),
        outlyingness=np.zeros(length + m, np.float32),
        scratch=aligned_zeros((5, k), np.float32),
        exact=np.zeros(max(k, frame.planes.shape[1], length)),
    )


@kernel
def push(frame: Frame, window: Window, point: Floats, slot: int) -> None:
    """Put `point` in the place of the ring's row `slot`."""
    new, old, scratch = window.scratch[0], window.scratch[1], window.scratch[2]
    window.depths[slot], depth = measure(frame, point, window.exact, new, window.scratch[3:])
    rank = 0
    for y in range(len(frame.ranking)):
        rank += frame.ranking[y] >= depth
    window.ranks[slot] = rank
    for j in range(len(point)):
        window.points[slot, j] = point[j]
    for k in range(len(new)):
        old[k] = window.both[k, slot]
        window.both[k, slot] = new[k]
    replace_sorted(window.ordered, old, new, scratch)


@kernel
def judge(frame: Frame, window: Window) -> tuple[int, int]:
    """Return D1 and D2, and leave every row's outlyingness in X in the window."""
    medians, inverse_mads = window.scratch[0], window.scratch[1]
    summarise_sorted(window.ordered[: len(window.ranks)], medians, inverse_mads, window.scratch[2])
    fill_outlyingness(window.both, medians, inverse_mads, window.outlyingness)
    one, threshold = np.float32(1.0), np.float32(frame.threshold)
    d1, d2 = 0, frame.own_ranks
    for i in range(len(window.depths)):
        d1 += abs(one / (one + window.outlyingness[i]) - window.depths[i]) > threshold
    for i in range(len(window.ranks)):
        d2 += window.ranks[i]
    return d1, d2


@kernel
def weigh(window: Window, full_weight: float, location: Floats, scatter: Floats) -> None:
    """Write the depth-weighted moments of a window that was just judged."""
    weights = window.exact[: len(window.ranks)]
    fill_stahel_donoho(window.outlyingness, full_weight, weights)
    for i in range(len(weights)):
        # With most rows tied on each direction all may be infinitely outlying; then they count alike.
        weights[i] = max(weights[i], 1e-60)
    weighted_moments(window.values, weights, location, scatter)


@summing_kernel
def measure(
    frame: Frame, point: Floats, exact: Floats, projections: Singles, counts: Singles
) -> tuple[float, float]:
    """Project a point, and return its projection depth in Y and the depth by which D2 ranks it."""
    count = len(projections)
    project_row(point, frame.directions, exact[:count])
    zero, one = np.float32(0.0), np.float32(1.0)
    for k in range(count):
        projections[k] = exact[k]
        distance = abs(projections[k] - frame.summary[0, k]) * frame.summary[1, k]
        counts[0, k] = distance if distance > zero else zero
    farthest = zero
    for k in range(count):
        farthest = max(farthest, counts[0, k])
    depth = np.float64(one / (one + farthest))
    if frame.rank_by == HALFSPACE:
        below, above = counts[0], counts[1]
        for k in range(count):
            below[k] = above[k] = zero
        for y in range(len(frame.projections)):
            for k in range(count):
                below[k] += one if frame.projections[y, k] <= projections[k] else zero
                above[k] += one if frame.projections[y, k] >= projections[k] else zero
        fewest = np.float32(np.inf)
        for k in range(count):
            fewest = min(fewest, min(below[k], above[k]))
        return depth, np.float64(fewest)
    if frame.rank_by == OJA:
        volumes = exact[: frame.planes.shape[1]]
        project_row(point, frame.planes[:-1], volumes)
        total = 0.0
        for k in range(len(volumes)):
            total += abs(volumes[k] - frame.planes[-1, k])
        # Single precision, so that equal volumes tie whatever order they were added in.
        return depth, np.float64(np.float32(-total))
    return depth, depth


@kernel
def replace_sorted(ordered: Singles, old: Singles, new: Singles, carried: Singles) -> None:
    """Take `old` out of each direction's sorted values and put `new` in.

    Without `old`, position i holds its own value if that is smaller and otherwise the next one;
    `new` is then clamped between neighbours. Taking four positions a pass is eight times as fast as one.
    """
    for k in range(len(new)):
        carried[k] = -np.inf
    for i in range(0, len(ordered) - 1, _PASS):
        s0, s1, s2, s3, s4 = ordered[i], ordered[i + 1], ordered[i + 2], ordered[i + 3], ordered[i + 4]
        for k in range(len(new)):
            v0, v1, v2, v3, v4, leaving, entering = s0[k], s1[k], s2[k], s3[k], s4[k], old[k], new[k]
            c0, c1 = v0 if v0 < leaving else v1, v1 if v1 < leaving else v2
            c2, c3 = v2 if v2 < leaving else v3, v3 if v3 < leaving else v4
            s0[k] = _clamp(entering, carried[k], c0)
            s1[k] = _clamp(entering, c0, c1)
            s2[k] = _clamp(entering, c1, c2)
            s3[k] = _clamp(entering, c2, c3)
            carried[k] = c3


@kernel
def _clamp(value: np.float32, low: np.float32, high: np.float32) -> np.float32:
    capped = high if high < value else value
    return low if low > capped else capped


@kernel
def summarise_sorted(ordered: Singles, medians: Singles, inverse_mads: Singles, scratch: Singles) -> None:
    """Write each direction's median and 1 / MAD.

    The j-th smallest deviation is the half-width of the narrowest interval about the median that
    holds j consecutive values.
    """
    n, half = len(ordered), np.float32(0.5)
    for k in range(len(medians)):
        medians[k] = half * (ordered[(n - 1) // 2, k] + ordered[n // 2, k])
        inverse_mads[k] = 0.0
    for reach in ((n - 1) // 2, n // 2):
        for k in range(len(medians)):
            scratch[k] = np.inf
        for i in range(n - reach):
            for k in range(len(medians)):
                below, above = medians[k] - ordered[i, k], ordered[i + reach, k] - medians[k]
                width = below if below > above else above
                scratch[k] = width if width < scratch[k] else scratch[k]
        for k in range(len(medians)):
            inverse_mads[k] += half * scratch[k]
    for k in range(len(medians)):
        inverse_mads[k] = np.float32(1.0) / abs(inverse_mads[k])
