"""How central points are in a sample."""

from collections.abc import Sequence
from dataclasses import dataclass

from numpy.typing import ArrayLike

from depthwatch._inputs import Floats, Ints, Seed, as_generator
from depthwatch.depth._measure import prepare
from depthwatch.scatter._sample import Sample


@dataclass(frozen=True, slots=True, eq=False)
class DepthResult:
    """A depth between 0 and 1 for each point; NaN for a point left out for a missing cell."""

    depth: Floats
    kind: str
    exact: bool
    computed: str  # "exact", or what was sampled
    columns: tuple[str, ...]
    n_reference: int
    left_out: Ints  # row numbers of points, counting from 1
    left_out_of_reference: Ints
    notes: tuple[str, ...]


def data_depth(
    points: ArrayLike,
    reference: ArrayLike | None = None,
    *,
    kind: str = "projection",
    exact: bool | None = None,
    directions: int | ArrayLike | None = None,
    whiten: str | None = None,
    columns: Sequence[str] | None = None,
    rng: Seed = None,
) -> DepthResult:
    """Measure how central each point is in a reference sample: high at its centre, near 0 far outside.

    Parameters
    ----------
    points, reference : array_like, shapes (m, p) and (n, p)
        One observation per row. Without a reference, the points are their own.
    kind : {"projection", "halfspace", "oja", "simplicial", "spatial", "zonoid", "mahalanobis", "euclidean"}
    exact : bool, optional
        By default the depth is exact where that takes about two seconds or less, and sampled otherwise.
    directions : int or array_like of shape (k, p), optional
        Sample this many directions, or use just these (projection, halfspace and zonoid depth).
    whiten : {"classical", "mcd"}, optional
        The scatter for Mahalanobis depth (classical by default) and spatial depth (none by default).
    """
    if reference is None:
        sample = queries = Sample.read(points, name="points", columns=columns, least_rows=2)
        notes = sample.notes()
    else:
        sample = Sample.read(reference, name="reference", columns=columns, least_rows=2)
        queries = sample if points is reference else Sample.read_beside(points, sample, name="points")
        notes = queries.notes() + sample.notes("the reference")
    measure = prepare(
        sample,
        kind,
        len(queries.values),
        as_generator(rng),
        exact=exact,
        directions=directions,
        whiten=whiten,
    )
    return DepthResult(
        depth=queries.spread_out(measure(queries.values)),
        kind=kind,
        exact=measure.size is None,
        computed=measure.computed,
        columns=sample.columns,
        n_reference=len(sample.values),
        left_out=queries.left_out,
        left_out_of_reference=sample.left_out,
        notes=notes + measure.notes(),
    )
