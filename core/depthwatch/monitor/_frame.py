"""Set up depths for a reference: the points they are taken of, the directions and the reference window."""

from functools import lru_cache
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np

from depthwatch._compile import kernel
from depthwatch._inputs import Bools, Floats
from depthwatch.depth._directions import unit_directions
from depthwatch.monitor._filter import solve_among
from depthwatch.monitor._window import (
    HALFSPACE,
    OJA,
    PROJECTION,
    Frame,
    Window,
    fresh_window,
    judge,
    measure,
    push,
    summarise_sorted,
    weigh,
)
from depthwatch.monitor.settings import MonitorSettings
from depthwatch.scatter._depth_weights import full_weight_outlyingness

REFERENCE_WINDOW = 100
_RANK_BY = {"projection": PROJECTION, "halfspace": HALFSPACE, "oja": OJA}
# Oja depth is exact up to this many simplices (every pair of 100 rows); above, it uses a fixed sample.
_ALL_SIMPLICES, _SAMPLED_SIMPLICES = 5000, 512
_FLAT = 1e-8


class Lens(NamedTuple):
    """How scaled rows become the points whose depth is taken."""

    wandering: Bools  # these columns enter as their differences
    sparse: Bools  # these hold their last value
    origin: Floats
    precision: Floats
    stand_ins: Floats  # the reference window's points, from which missing cells are borrowed


def depth_name(settings: MonitorSettings, d: int) -> str:
    """Return the depth that D2 ranks by. Beyond three columns, halfspace depth is 0 for most new rows."""
    if settings.d2_depth != "auto":
        return settings.d2_depth
    return "halfspace" if d <= 3 else "projection"


def directions_for(settings: MonitorSettings, d: int, rng: np.random.Generator) -> Floats:
    """Return the unit directions, before whitening."""
    return unit_directions(d, settings.directions or int(np.clip(8 * d, 32, 256)), rng)


def fit_frame(
    mended: Floats,
    wandering: Bools,
    sparse: Bools,
    directions: Floats,
    settings: MonitorSettings,
    rng: np.random.Generator,
) -> tuple[Lens, Frame]:
    """Whiten by the reference, whose outliers are mended, and spread the reference window evenly over it."""
    points = np.where(wandering, np.diff(mended, axis=0, prepend=mended[:1]), mended)[int(wandering.any()) :]
    origin = points.mean(axis=0)
    points -= origin
    scale = np.maximum(points.std(axis=0), _FLAT)
    variances, axes = np.linalg.eigh((points / scale).T @ (points / scale) / len(points))
    # Along a flat axis only rounding is left, which must not be blown up into a spread.
    whitener = (axes / np.sqrt(np.maximum(variances, 1e-4))) @ axes.T / scale[:, None]
    picks = np.linspace(0, len(points) - 1, min(len(points), REFERENCE_WINDOW)).round().astype(int)
    sample = points[picks]
    rank_by = _RANK_BY[depth_name(settings, len(origin))]
    planes = _simplex_planes(sample, whitener, rng) if rank_by == OJA else np.zeros((len(origin) + 1, 0))
    frame = frame_of(sample, whitener @ directions, planes, rank_by, settings.d1_threshold)
    return Lens(wandering, sparse, origin, whitener @ whitener.T, sample), frame


def frame_of(sample: Floats, directions: Floats, planes: Floats, rank_by: int, threshold: float) -> Frame:
    """Return the frame whose reference window is `sample`."""
    m, k = len(sample), directions.shape[1]
    frame = Frame(
        directions=np.ascontiguousarray(directions),
        projections=np.zeros((m, k), np.float32),
        summary=np.zeros((2, k), np.float32),
        planes=np.ascontiguousarray(planes),
        depths=np.zeros(m, np.float32),
        ranking=np.zeros(m),
        own_ranks=0,
        rank_by=rank_by,
        threshold=threshold,
    )
    window = fresh_window(frame, 1)
    # The first pass finds the projections, against which the second can measure depths.
    _measure_own(frame, window, sample)
    summarise_sorted(
        np.sort(frame.projections, axis=0), frame.summary[0], frame.summary[1], window.scratch[0]
    )
    _measure_own(frame, window, sample)
    frame.ranking.sort()
    return frame._replace(own_ranks=int(np.searchsorted(frame.ranking, frame.ranking, side="right").sum()))


def window_of(frame: Frame, points: Floats) -> Window:
    """Return the window that holds `points`, in that order."""
    window = fresh_window(frame, len(points))
    _push_all(frame, window, points)
    return window


def dd_depths(lens: Lens, frame: Frame, rows: Floats) -> tuple[Floats, Floats, Bools]:
    """Return the depths in Y and in X of X's points and then Y's, and which are X's, for scaled rows X."""
    points = np.empty_like(rows)
    depth_points(lens, np.full(rows.shape[1], np.nan), rows, 0, points)
    window = window_of(frame, points)
    judge(frame, window)
    in_window = 1 / (1 + window.outlyingness.astype(np.float64))
    return window.depths.astype(np.float64), in_window, np.arange(len(in_window)) < len(rows)


@lru_cache(maxsize=64)
def unbiasing_factor(length: int, rank: int, count: int) -> float:
    """Return what makes a window's scatter unbiased on normal rows of this rank, by simulation."""
    rng = np.random.default_rng(0)
    directions = unit_directions(rank, count, rng)
    frame = frame_of(rng.standard_normal((2, rank)), directions, np.zeros((rank + 1, 0)), PROJECTION, 0.0)
    location, scatter = np.empty(rank), np.empty((rank, rank))
    plain = weighted = 0.0
    for _ in range(int(np.clip(40_000 // (length * rank), 2, 200))):
        points = rng.standard_normal((length, rank))
        window = window_of(frame, points)
        window.values[:] = points.T
        judge(frame, window)
        weigh(window, full_weight_outlyingness(rank), location, scatter)
        # The plain variance of the same rows is unbiased and shares most of the noise.
        plain += points.var(axis=0, ddof=1).sum()
        weighted += np.trace(scatter)
    return plain / weighted


@kernel
def depth_points(lens: Lens, previous: Floats, rows: Floats, count: int, out: Floats) -> None:
    """Write the rows as points; `count` rows came before them.

    Missing cells are borrowed from a reference point, moved as the present cells imply. Expected
    values alone would make the window look tighter than it is.
    """
    d = rows.shape[1]
    absent = np.empty(d, np.int64)
    for t in range(len(rows)):
        n_absent = 0
        for j in range(d):
            value = previous[j] if lens.sparse[j] and rows[t, j] != rows[t, j] else rows[t, j]
            out[t, j] = value - (previous[j] if lens.wandering[j] else 0.0) - lens.origin[j]
            previous[j] = value
            if out[t, j] != out[t, j]:
                absent[n_absent] = j
                n_absent += 1
        if n_absent:
            stand_in = lens.stand_ins[(count + t) % len(lens.stand_ins)]
            pull = np.zeros(n_absent)
            for i in range(n_absent):
                for j in range(d):
                    if out[t, j] == out[t, j]:
                        pull[i] -= lens.precision[absent[i], j] * (out[t, j] - stand_in[j])
            solve_among(lens.precision, absent[:n_absent], np.empty((n_absent, n_absent)), pull)
            for i in range(n_absent):
                out[t, absent[i]] = stand_in[absent[i]] + pull[i]


@kernel
def _measure_own(frame: Frame, window: Window, sample: Floats) -> None:
    for y in range(len(sample)):
        frame.depths[y], frame.ranking[y] = measure(
            frame, sample[y], window.exact, frame.projections[y], window.scratch[3:]
        )


@kernel
def _push_all(frame: Frame, window: Window, points: Floats) -> None:
    for slot in range(len(points)):
        push(frame, window, points[slot], slot)


def _simplex_planes(sample: Floats, whitener: Floats, rng: np.random.Generator) -> Floats:
    """Return planes through d points each, scaled so that their value at a point is a simplex's volume."""
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(sample @ whitener, rowvar=False)))
    # Volumes are taken within the space that the sample spans; outside it they are all zero.
    basis = (whitener @ axes)[:, -int(np.clip(np.sum(variances > 1e-3), 1, len(sample) // 2)) :]
    points = sample @ basis
    m, d = points.shape
    if comb(m, d) <= _ALL_SIMPLICES:
        corners = points[np.array(list(combinations(range(m), d)))]
    else:
        corners = points[rng.random((_SAMPLED_SIMPLICES, m)).argsort(axis=1)[:, :d]]
    frames, triangles = np.linalg.qr((corners[:, 1:] - corners[:, :1]).transpose(0, 2, 1), mode="complete")
    normals = frames[:, :, -1] * np.abs(np.prod(np.diagonal(triangles, axis1=1, axis2=2), axis=1))[:, None]
    return np.vstack([basis @ normals.T, np.sum(normals * corners[:, 0], axis=1)])
