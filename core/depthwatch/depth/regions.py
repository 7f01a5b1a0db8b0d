"""Central regions in any dimension, and the scale, skewness and kurtosis curves that they trace."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import lgamma

import numpy as np
from numpy.typing import ArrayLike

from depthwatch._inputs import Bools, Floats, Ints, Seed, as_generator
from depthwatch.depth._frame import Frame, classical_root
from depthwatch.depth._measure import MAX_COLUMNS_OTHERWISE, Measure, prepare
from depthwatch.depth.medians import deepest_point
from depthwatch.errors import InputError
from depthwatch.scatter._sample import Sample

HULL_DIMENSIONS = 4  # above this, hulls have too many faces
CURVE_STEPS = 20


@dataclass(frozen=True, slots=True, eq=False)
class CentralRegion:
    """The deepest rows, ties included, with their range in each column and the volume that they fill."""

    inside: Bools
    depth: float
    share: float
    lower: Floats
    upper: Floats
    volume: float
    columns: tuple[str, ...]
    left_out: Ints
    notes: tuple[str, ...]


@dataclass(frozen=True, slots=True, eq=False)
class DepthCurves:
    """How the central regions grow, at `shares` of 0.05, 0.1, ... 1 of the rows.

    `volume` is the scale curve. `skewness` is how far a region's mean lies from the depth median, in the
    region's own standard deviations. With V the volume, `kurtosis` at the share r is
    (V(1/2 + r/2) + V(1/2 - r/2) - 2 V(1/2)) / (V(1/2 + r/2) - V(1/2 - r/2)): 0 if uniform, 1 at most.
    """

    shares: Floats
    volume: Floats
    skewness: Floats
    kurtosis: Floats
    volume_of: str  # "convex hull", or "ellipsoid" above four dimensions
    columns: tuple[str, ...]
    left_out: Ints
    notes: tuple[str, ...]


def check_shares(shares: Sequence[float], name: str, most: int = 1) -> None:
    if not 1 <= len(shares) <= most or not all(0 < share <= 1 for share in shares):
        count = f"1 to {most} numbers " if most > 1 else ""
        raise InputError(f"{name} must be {count}above 0 and at most 1")


def depth_of_share(depth: Floats, share: float) -> float:
    """Return the greatest depth that at least `share` of the rows reach."""
    place = len(depth) - max(1, int(np.ceil(share * len(depth) - 1e-9)))
    return float(np.partition(depth, place)[place])


def reaches(depth: Floats, level: float) -> Bools:
    return depth >= level * (1 - 1e-9)


def central_region(
    x: ArrayLike,
    *,
    share: float = 0.5,
    kind: str = "projection",
    columns: Sequence[str] | None = None,
    rng: Seed = None,
) -> CentralRegion:
    """Find the deepest `share` of the rows."""
    check_shares([share], "share")
    measure, frame = _measure_and_frame(x, kind, columns, as_generator(rng))
    sample = measure.sample
    depth = measure(sample.values)
    level = depth_of_share(depth, share)
    inside = reaches(depth, level)
    return CentralRegion(
        inside=sample.spread_out(inside, False),
        depth=level,
        share=float(inside.mean()),
        lower=sample.values[inside].min(axis=0),
        upper=sample.values[inside].max(axis=0),
        volume=_volume(frame.rows[:, inside[frame.order]]) * frame.unit_volume(),
        columns=sample.columns,
        left_out=sample.left_out,
        notes=sample.notes() + measure.notes(),
    )


def depth_curves(
    x: ArrayLike, *, kind: str = "projection", columns: Sequence[str] | None = None, rng: Seed = None
) -> DepthCurves:
    """Describe the spread, the asymmetry and the tails of a sample by its nested central regions."""
    generator = as_generator(rng)
    measure, frame = _measure_and_frame(x, kind, columns, generator)
    sample = measure.sample
    depth = measure(sample.values)[frame.order]
    median = frame.to_round(deepest_point(measure, generator)[0][None])[:, 0]
    volumes, skewness = np.zeros(2 * CURVE_STEPS + 1), np.zeros(2 * CURVE_STEPS + 1)
    for step in range(1, len(volumes)):
        rows = frame.rows[:, reaches(depth, depth_of_share(depth, step / (2 * CURVE_STEPS)))]
        volumes[step] = max(volumes[step - 1], _volume(rows))  # unlike hulls, ellipsoids need not nest
        if step % 2 == 0 and not _is_flat(rows):
            mean, root = classical_root(rows)
            skewness[step] = np.linalg.norm(np.linalg.solve(root, mean - median))
    larger, smaller = volumes[CURVE_STEPS + 1 :], volumes[CURVE_STEPS - 1 :: -1]
    bend, rise = larger + smaller - 2 * volumes[CURVE_STEPS], larger - smaller
    return DepthCurves(
        shares=np.arange(1, CURVE_STEPS + 1) / CURVE_STEPS,
        volume=volumes[2::2] * frame.unit_volume(),
        skewness=skewness[2::2],
        kurtosis=np.divide(bend, rise, out=np.zeros(CURVE_STEPS), where=rise > 0),
        volume_of="convex hull" if frame.rank <= HULL_DIMENSIONS else "ellipsoid",
        columns=sample.columns,
        left_out=sample.left_out,
        notes=sample.notes() + measure.notes(),
    )


def _measure_and_frame(
    x: ArrayLike, kind: str, columns: Sequence[str] | None, rng: np.random.Generator
) -> tuple[Measure, Frame]:
    sample = Sample.read(x, name="x", columns=columns, least_rows=3)
    if len(sample.columns) > MAX_COLUMNS_OTHERWISE:
        raise InputError(f"x has {len(sample.columns)} columns; the limit is {MAX_COLUMNS_OTHERWISE}")
    measure = prepare(sample, kind, len(sample.values), rng)
    frame = measure.frame or Frame.of(sample.values)
    if not frame.rank:
        raise InputError("every column is constant, so there are no regions to measure")
    return measure, frame


def _is_flat(rows: Floats) -> bool:
    return rows.shape[1] <= len(rows) or bool(np.abs(classical_root(rows)[1].diagonal()).min() < 1e-9)


def _volume(rows: Floats) -> float:
    """Return the volume of the rows' hull, or of the ellipsoid of their covariance that just holds them."""
    p = len(rows)
    if _is_flat(rows):
        return 0.0
    if p == 1:
        return float(np.ptp(rows))
    mean, root = classical_root(rows)
    white = np.linalg.inv(root) @ (rows - mean[:, None])
    log_scale = float(np.log(np.abs(root.diagonal())).sum())
    if p <= HULL_DIMENSIONS:
        from scipy.spatial import ConvexHull

        log_volume = np.log(ConvexHull(white.T, qhull_options="QJ").volume)  # joggled: ties cannot stop it
    else:
        log_volume = p / 2 * np.log(np.pi * np.einsum("ji,ji->i", white, white).max()) - lgamma(p / 2 + 1)
    return float(np.exp(min(log_scale + log_volume, 700.0)))
