"""Pictures of depth in the plane: contours and the bagplot."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from depthwatch._inputs import Bools, Floats, Ints, Seed, as_generator
from depthwatch.depth import _polygons, costs
from depthwatch.depth._frame import Frame
from depthwatch.depth._measure import Measure, prepare
from depthwatch.depth._slabs import Slabs
from depthwatch.depth.medians import deepest_point
from depthwatch.depth.regions import check_shares, depth_of_share, reaches
from depthwatch.errors import InputError
from depthwatch.scatter._sample import Sample

RAYS = 72
HALVINGS = 14
MAX_CONTOURS = 100


@dataclass(frozen=True, slots=True, eq=False)
class Contour:
    """The outline of the points of at least this `depth`, and the `share` of the rows that are among them."""

    depth: float
    share: float
    vertices: Floats  # one to a row; none if no point is so deep
    area: float
    exact: bool


@dataclass(frozen=True, slots=True, eq=False)
class Bagplot:
    """The box plot of the plane. The bag holds half of the rows; rows beyond the fence are outliers."""

    median: Floats
    bag: Floats
    fence: Floats
    loop: Floats  # the hull of the bag and of the rows within the fence
    outliers: Bools
    exact: bool
    columns: tuple[str, ...]
    left_out: Ints
    notes: tuple[str, ...]


def depth_contours(
    x: ArrayLike,
    *,
    kind: str = "halfspace",
    shares: Sequence[float] = (0.25, 0.5, 0.75, 0.9),
    depths: Sequence[float] | None = None,
    columns: Sequence[str] | None = None,
    rng: Seed = None,
) -> tuple[Contour, ...]:
    """Outline, for two columns, the regions that hold the deepest `shares` of the rows, or reach `depths`."""
    check_shares(shares if depths is None else depths, "shares" if depths is None else "depths", MAX_CONTOURS)
    sample, frame = _plane(x, columns)
    generator = as_generator(rng)
    queries = len(sample.values) + (
        0 if kind in costs.BY_DIRECTIONS else RAYS * HALVINGS * len(depths or shares)
    )
    measure = prepare(sample, kind, queries, generator, frame=frame)
    row_depths = measure(sample.values)
    levels = [depth_of_share(row_depths, share) for share in shares] if depths is None else list(depths)
    if min(levels) <= 0:
        raise InputError(f"so many rows have {kind} depth 0 that their region is the whole plane")
    if kind in costs.BY_DIRECTIONS:
        slabs = Slabs.of(kind, frame.rows, generator)
        outlines, exact = [slabs.polygon(level) for level in levels], slabs.exact
    else:
        outlines, exact = list(_along_rays(measure, frame, np.array(levels), generator)), False
    return tuple(
        Contour(
            depth=level,
            share=float(reaches(row_depths, level).mean()),
            vertices=frame.to_own_units(outline.T),
            area=_polygons.area(outline) * frame.unit_volume(),
            exact=exact,
        )
        for level, outline in zip(levels, outlines, strict=True)
    )


def _plane(x: ArrayLike, columns: Sequence[str] | None) -> tuple[Sample, Frame]:
    sample = Sample.read(x, name="x", columns=columns, least_rows=3)
    if len(sample.columns) != 2:
        raise InputError(f"contours and bagplots need two columns, not {len(sample.columns)}")
    frame = Frame.of(sample.values)
    if len(frame.fixed):
        column = sample.columns[frame.fixed[0]]
        raise InputError(
            f"the rows lie on a line: {column!r} is constant or fixed by the other", column=column
        )
    return sample, frame


def _along_rays(measure: Measure, frame: Frame, levels: Floats, rng: np.random.Generator) -> list[Floats]:
    """Find, by bisection, where the depth falls to each level along rays from the median."""
    median = deepest_point(measure, rng)[0][None]
    centre = frame.to_round(median)
    angles = np.tile(np.linspace(0, 2 * np.pi, RAYS, endpoint=False), len(levels))
    rays, wanted = np.array([np.cos(angles), np.sin(angles)]), np.repeat(levels, RAYS)

    def inside(radii: Floats) -> Bools:
        return measure(frame.to_own_units(centre + rays * radii)) >= wanted

    low, high = np.zeros(len(wanted)), np.full(len(wanted), 4.0)
    while (short := inside(high)).any() and high.max() < 1e30:
        low, high = np.where(short, high, low), np.where(short, 8 * high, high)
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        deep = inside(middle)
        low, high = np.where(deep, middle, low), np.where(deep, high, middle)
    outlines = (centre + rays * low).T.reshape(len(levels), RAYS, 2)
    deepest = measure(median)[0]
    return [
        outline if deepest >= level else outline[:0] for level, outline in zip(levels, outlines, strict=True)
    ]


def bagplot(x: ArrayLike, *, factor: float = 3.0, columns: Sequence[str] | None = None) -> Bagplot:
    """Draw the bagplot of two columns. The fence is the bag grown `factor` times about the median."""
    if not 1 <= factor <= 100:
        raise InputError(f"factor must be between 1 and 100, not {factor}")
    sample, frame = _plane(x, columns)
    n, generator = len(sample.values), as_generator(None)
    slabs = Slabs.of("halfspace", frame.rows, generator)
    measure = prepare(sample, "halfspace", n, generator, frame=frame, exact=slabs.exact, size=500)
    row_depths, median = measure(sample.values), deepest_point(measure, generator, slabs)[0]
    centre = frame.to_round(median[None])[:, 0]

    # The bag lies between the last region with more than half of the rows and the next one.
    level = float(np.sort(row_depths)[n - 1 - n // 2])
    outer, inner = slabs.polygon(level), slabs.polygon(level + 1 / n)
    if not len(outer) or _polygons.is_flat(outer):
        raise InputError("the deeper half of the rows lie on a line or a point, so the bag has no area")
    if np.abs(outer).max() > 1e7:
        raise InputError("gross outliers reach into the bag: there are too many, or too few other rows")
    in_outer, in_inner = (int(reaches(row_depths, depth).sum()) for depth in (level, level + 1 / n))
    bag = _blend(outer, inner, centre, max(n // 2 - in_inner, 0.5) / (in_outer - in_inner))
    points = frame.to_round(sample.values).T
    outliers = _polygons.gauge(bag, centre, points) > factor * (1 + 1e-9)
    return Bagplot(
        median=median,
        bag=frame.to_own_units(bag.T),
        fence=frame.to_own_units((centre + factor * (bag - centre)).T),
        loop=frame.to_own_units(_polygons.hull(np.vstack([bag, points[~outliers]])).T),
        outliers=sample.spread_out(outliers, False),
        exact=slabs.exact,
        columns=sample.columns,
        left_out=sample.left_out,
        notes=sample.notes(),
    )


def _blend(outer: Floats, inner: Floats, centre: Floats, outer_share: float) -> Floats:
    """Interpolate between two nested polygons along the rays from `centre` through their vertices."""
    if not len(inner) or _polygons.is_flat(inner):
        return outer
    spokes = np.vstack([outer, inner]) - centre
    spokes = spokes[np.abs(spokes).max(axis=1) > 1e-8]
    far, near = (1.0 / _polygons.gauge(polygon, centre, centre + spokes) for polygon in (outer, inner))
    return _polygons.hull(centre + spokes * (outer_share * far + (1 - outer_share) * near)[:, None])
