"""Multivariate medians: the points of greatest depth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from depthwatch._inputs import Floats, Ints, Seed, as_generator
from depthwatch.depth import _hinge, _simplices, _spatial
from depthwatch.depth._measure import Measure, common_units, prepare
from depthwatch.depth._slabs import Slabs
from depthwatch.errors import InputError
from depthwatch.scatter._sample import Sample
from depthwatch.scatter._search import evenly_thinned

OJA_SIMPLICES = 50_000
SIMPLICIAL_CANDIDATES = 500


@dataclass(frozen=True, slots=True, eq=False)
class DepthMedian:
    """The deepest point and its depth. It is `exact` unless found among sampled directions or rows."""

    location: Floats
    depth: float
    kind: str
    exact: bool
    columns: tuple[str, ...]
    left_out: Ints
    notes: tuple[str, ...]


def depth_median(
    x: ArrayLike, *, kind: str = "projection", columns: Sequence[str] | None = None, rng: Seed = None
) -> DepthMedian:
    """Find the point of greatest depth.

    For halfspace depth this is the centroid of the deepest region; for simplicial depth, the deepest
    row. For zonoid, Mahalanobis and Euclidean depth it is the mean, which is not robust.
    """
    sample = Sample.read(x, name="x", columns=columns, least_rows=2)
    generator = as_generator(rng)
    measure = prepare(sample, kind, SIMPLICIAL_CANDIDATES if kind == "simplicial" else 1, generator)
    frame, slabs = measure.frame, None
    if kind == "halfspace" and frame is not None and frame.rank == 2:
        slabs = Slabs.of(kind, frame.rows, generator)
    location, exact = deepest_point(measure, generator, slabs)
    depth = float(measure(location[None])[0])
    if frame is not None and slabs is not None and exact:  # the deepest region can be a single point
        depth = slabs.depth_at(frame.to_round(location[None])[:, 0])
    notes = sample.notes() + measure.notes()
    return DepthMedian(location, depth, kind, exact, sample.columns, sample.left_out, notes)


def deepest_point(
    measure: Measure, rng: np.random.Generator, slabs: Slabs | None = None
) -> tuple[Floats, bool]:
    """Return the deepest point in the columns' own units, and whether it is exact."""
    kind, frame, values = measure.kind, measure.frame, measure.sample.values
    if kind in ("zonoid", "mahalanobis", "euclidean"):
        return (values / len(values)).sum(axis=0), True
    if frame is None:
        coordinates, unit = common_units(values)
        return np.median(values, axis=0) + unit * _spatial.spatial_median(coordinates(values)), True
    rows = frame.rows
    if frame.rank < 2:
        return np.median(values, axis=0), True
    if kind == "simplicial":
        central = np.argsort(np.einsum("ji,ji->i", rows, rows))[
            : max(SIMPLICIAL_CANDIDATES, len(values) // 20)
        ]
        candidates = evenly_thinned(values[frame.order[central]].T, SIMPLICIAL_CANDIDATES).T
        depth = measure(candidates)
        return candidates[depth == depth.max()].mean(axis=0), False
    if kind == "oja":
        forms = np.vstack(list(_simplices.volume_forms(rows, OJA_SIMPLICES, int(rng.integers(2**32)))))
        return frame.to_own_units(_hinge.least_absolute_sum(forms)[:, None])[0], len(forms) < OJA_SIMPLICES
    slabs = slabs or Slabs.of(kind, rows, rng)
    centre = slabs.deepest()
    if centre is None:
        raise InputError(f"{kind} depth is 0 everywhere, as several lines each hold most of the rows")
    gaps = np.abs(rows - centre[:, None]).max(axis=0)
    if gaps.min() < 1e-8:
        return values[frame.order[gaps.argmin()]].copy(), slabs.exact
    return frame.to_own_units(centre[:, None])[0], slabs.exact
