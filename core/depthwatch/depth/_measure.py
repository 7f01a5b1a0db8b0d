"""One kind of depth, set up for one sample: its coordinates, and the way to compute it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from depthwatch._inputs import Floats, as_matrix, check_choice
from depthwatch.depth import _hinge, _sampled, _simplices, _spatial, _sweeps, costs
from depthwatch.depth._directions import unit_directions
from depthwatch.depth._frame import Frame, classical_root
from depthwatch.errors import InputError
from depthwatch.scatter import robust_scatter
from depthwatch.scatter._sample import LARGEST_SCORE, Sample, Scaling
from depthwatch.scatter._search import evenly_thinned

DepthFunction: TypeAlias = Callable[[Floats, Floats], Floats]  # of (reference, points), both [axis][row]

MAX_COLUMNS = {"simplicial": 8, "oja": 20, "euclidean": 10_000, "spatial": 10_000}
MAX_COLUMNS_OTHERWISE = 200
MAX_DIRECTIONS = 100_000
MAX_EXACT_SECONDS = 3_600.0
_OVER_DIRECTIONS = {
    "projection": _sampled.projection_depth,
    "halfspace": _sampled.halfspace_depth,
    "zonoid": _sampled.zonoid_depth,
}


@dataclass(frozen=True, slots=True, eq=False)
class Measure:
    """`function(rows, coordinates(points))` is the points' depth in the sample."""

    kind: str
    sample: Sample
    order: np.ndarray  # in which `rows` holds the sample's rows
    rows: Floats
    coordinates: Callable[[Floats], Floats]
    function: DepthFunction
    frame: Frame | None = None  # where the depth is taken within the sample's own plane
    size: int | None = None  # the number of directions, subsets or rows sampled; None if exact

    def __call__(self, points: Floats) -> Floats:
        depth = np.zeros(len(points))
        if points is self.sample.values:
            depth[self.order] = self.function(self.rows, self.rows)
        elif len(points):
            inside = np.ones(len(points), dtype=np.bool_) if self.frame is None else self.frame.holds(points)
            depth = np.where(inside, self.function(self.rows, self.coordinates(points)), 0.0)
        return depth

    @property
    def directions(self) -> Floats | None:
        """The directions, as columns, if the depth is taken over a fixed set."""
        return self.function.keywords.get("directions") if isinstance(self.function, partial) else None

    @property
    def computed(self) -> str:
        if self.size is None:
            return "exact"
        unit = {"spatial": "rows", "oja": "simplices", "simplicial": "simplices"}.get(self.kind, "directions")
        return f"sampled over {self.size:,} {unit}"

    def notes(self) -> tuple[str, ...]:
        if self.frame is None or not len(self.frame.fixed):
            return ()
        names = ", ".join(repr(self.sample.columns[j]) for j in self.frame.fixed[:10])
        more = " and more" if len(self.frame.fixed) > 10 else ""
        return (
            f"Constant, or fixed by the other columns: {names}{more}. Depth is taken within the "
            f"{self.frame.rank} dimensions that remain, and is 0 outside them.",
        )


def prepare(
    sample: Sample,
    kind: str,
    n_points: int,
    rng: np.random.Generator,
    *,
    exact: bool | None = None,
    directions: int | ArrayLike | None = None,
    whiten: str | None = None,
    frame: Frame | None = None,
    size: int | None = None,
) -> Measure:
    """Check the options and choose the way. `size` sets how much is sampled, should sampling be chosen."""
    _check(sample, kind, exact, directions, whiten)
    n = len(sample.values)
    if directions is not None and not isinstance(directions, Integral):
        return _over_given_directions(sample, kind, directions)
    if kind == "euclidean" or (kind == "spatial" and whiten is None):
        return _in_own_units(sample, kind, n_points, exact, size)

    frame = frame or Frame.of(sample.values)
    p = len(sample.columns) if kind == "simplicial" and frame.rank else frame.rank
    make = partial(Measure, kind, sample, frame.order, frame=frame)
    if p == 0:
        return make(frame.rows, frame.to_round, lambda _, points: np.ones(points.shape[1]))
    if directions is not None:
        exact, size = False, int(directions)
    if kind == "simplicial" and p > 2:
        slowdown = _simplices.slowdown(frame.rows, p + 1)
        size = max(100, int((size or costs.default_size(kind, n)) / max(1.0, slowdown / 10)))
        if exact is None and slowdown > 1:
            exact = slowdown * costs.exact_seconds(kind, n_points, n, p) <= costs.EXACT_BY_DEFAULT
    size = _sample_size(kind, n_points, n, p, exact, size)
    if size is None and (kind == "halfspace" or (kind == "simplicial" and p <= 2)):
        used = frame.free if kind == "halfspace" else np.arange(p)
        scales = _sweeps.decimal_scales(sample.values[:, used], frame.scaling.spread[used])

        def on_lattice(values: Floats) -> Floats:
            return _sweeps.on_lattice(values[:, used], *scales)

        sweep = _sweeps.halfspace_depth if kind == "halfspace" else _sweeps.simplicial_depth
        return make(on_lattice(sample.values[frame.order]), on_lattice, sweep)
    return make(frame.rows, frame.to_round, _function(kind, p, size, whiten, rng), size=size)


def _check(sample: Sample, kind: str, exact: bool | None, directions: object, whiten: str | None) -> None:
    check_choice(kind, costs.KINDS, name="kind")
    n, p = sample.values.shape
    limit = MAX_COLUMNS.get(kind, MAX_COLUMNS_OTHERWISE) if whiten is None else MAX_COLUMNS_OTHERWISE
    if p > limit:
        raise InputError(f"{kind} depth takes at most {limit} columns, not {p}")
    if kind in ("simplicial", "oja", "mahalanobis") and n <= p:
        raise InputError(f"too few rows: {kind} depth in {p} columns needs {p + 1} complete rows, not {n}")
    if whiten is not None:
        check_choice(whiten, ("classical", "mcd"), name="whiten")
        if kind not in ("spatial", "mahalanobis"):
            raise InputError(f"whiten applies to spatial and mahalanobis depth, not to {kind}")
    if directions is not None:
        if kind not in costs.BY_DIRECTIONS:
            raise InputError(f"directions apply to {', '.join(costs.BY_DIRECTIONS)} depth, not to {kind}")
        if exact:
            raise InputError("give exact=True or directions, not both")
        if isinstance(directions, Integral) and not 1 <= int(directions) <= MAX_DIRECTIONS:
            raise InputError(f"directions must be between 1 and {MAX_DIRECTIONS}, not {directions}")


def _sample_size(kind: str, m: int, n: int, p: int, exact: bool | None, size: int | None) -> int | None:
    if kind in ("mahalanobis", "euclidean") or (p == 1 and kind != "spatial"):
        return None
    if exact and costs.exact_seconds(kind, m, n, p) > MAX_EXACT_SECONDS:
        raise InputError(
            f"exact {kind} depth is out of reach for {n} rows in {p} dimensions; leave exact unset"
        )
    size = size or costs.default_size(kind, n)
    if exact or (exact is None and costs.prefers_exact(kind, m, n, p)) or (kind == "spatial" and n <= size):
        return None
    return size


def _function(
    kind: str, p: int, size: int | None, whiten: str | None, rng: np.random.Generator
) -> DepthFunction:
    if kind in _OVER_DIRECTIONS and (size or p == 1):
        return partial(_OVER_DIRECTIONS[kind], directions=unit_directions(p, size or 1, rng))
    if kind == "projection":
        return lambda rows, points: _sampled.projection_depth(rows, points, _sweeps.turning_directions(rows))
    if kind == "zonoid":
        return _hinge.zonoid_depth
    seed = int(rng.integers(2**32))
    if kind == "simplicial":
        return partial(_simplices.simplicial_depth, corners=p + 1, draws=size, seed=seed)
    if kind == "oja":
        return partial(_oja_depth, draws=size, seed=seed)

    def whitened(rows: Floats, points: Floats) -> Floats:
        centre, root = _mcd_root(rows, seed) if whiten == "mcd" else classical_root(rows)
        inverse = np.linalg.inv(root)
        white = inverse @ (points - centre[:, None])
        if kind == "mahalanobis":
            return 1.0 / (1.0 + (white * white).sum(axis=0))  # type: ignore[no-any-return]
        return _spatial_depth(inverse @ (rows - centre[:, None]), white, size)

    return whitened


def _mcd_root(rows: Floats, seed: int) -> tuple[Floats, Floats]:
    fit = robust_scatter(rows.T, rng=seed)
    if fit.exact_fit is not None:
        raise InputError("more than half of the rows lie on a plane, so the MCD cannot whiten them")
    return fit.location, np.linalg.cholesky(fit.scatter).astype(np.float64)


def _oja_depth(rows: Floats, points: Floats, draws: int | None, seed: int) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        if draws is None and len(rows) <= 2:
            volumes = _sweeps.mean_simplex_volume(rows, points)
        else:
            volumes = _simplices.mean_simplex_volume(rows, points, draws, seed)
        depth: Floats = 1.0 / (1.0 + volumes / np.abs(classical_root(rows)[1].diagonal().prod()))
    if np.isnan(depth).any():
        raise InputError("some rows are so extreme that the volumes of Oja depth overflow")
    return depth


def _spatial_depth(rows: Floats, points: Floats, size: int | None) -> Floats:
    return _spatial.spatial_depth(evenly_thinned(rows, size or rows.shape[1]), points)


def _in_own_units(sample: Sample, kind: str, m: int, exact: bool | None, size: int | None) -> Measure:
    n, p = sample.values.shape
    coordinates, unit = common_units(sample.values)
    rows = coordinates(sample.values)
    order = np.argsort(np.einsum("ji,ji->i", rows, rows))
    rows = rows.take(order, axis=1)
    if kind == "euclidean":

        def euclidean(rows: Floats, points: Floats) -> Floats:
            with np.errstate(over="ignore"):
                squares: Floats = (((points - rows.mean(axis=1)[:, None]) * unit) ** 2).sum(axis=0)
            return 1.0 / (1.0 + squares)

        return Measure(kind, sample, order, rows, coordinates, euclidean)
    size = _sample_size(kind, m, n, p, exact, size)
    return Measure(kind, sample, order, rows, coordinates, partial(_spatial_depth, size=size), size=size)


def common_units(values: Floats) -> tuple[Callable[[Floats], Floats], float]:
    """Return a map to [column][row] coordinates that shifts and scales all columns alike, and its unit."""
    centre = np.median(values, axis=0)
    sizes = np.abs(values - centre).max(axis=1)
    unit = float(np.median(sizes[sizes > 0])) if sizes.any() else 1.0

    def coordinates(points: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.ascontiguousarray(np.clip((points - centre) / unit, -LARGEST_SCORE, LARGEST_SCORE).T)

    return coordinates, unit


def _over_given_directions(sample: Sample, kind: str, directions: ArrayLike) -> Measure:
    given = as_matrix(directions, name="directions", n_columns=len(sample.columns))
    if not 1 <= len(given) <= MAX_DIRECTIONS or not given.any(axis=1).all():
        raise InputError(f"directions must have 1 to {MAX_DIRECTIONS} rows, none of them all zeros")
    scaling = Scaling.of(sample.values)
    units = given * scaling.spread
    units /= np.abs(units).max(axis=1)[:, None]
    function = partial(_OVER_DIRECTIONS[kind], directions=units.T)
    rows = scaling.apply(sample.values)
    order = np.argsort(np.einsum("ji,ji->i", rows, rows))
    return Measure(kind, sample, order, rows.take(order, axis=1), scaling.apply, function, size=len(given))
