"""Depth regions as intersections of slabs: along each direction, a region spans an interval."""

from dataclasses import dataclass

import numpy as np

from depthwatch._inputs import Floats
from depthwatch.depth import _polygons, _sampled, _sweeps
from depthwatch.depth._directions import unit_directions
from depthwatch.scatter._search import evenly_thinned

EXACT_ROWS = {"halfspace": 300, "zonoid": 300, "projection": 1_000}
MAX_ROWS = 20_000  # a region of more rows is drawn from an even selection of them
DIRECTIONS = 500


@dataclass(frozen=True, slots=True, eq=False)
class Slabs:
    """The regions of halfspace, zonoid or projection depth, in round coordinates."""

    kind: str
    directions: Floats
    table: Floats  # [direction][...]: sorted projections, or the median and the MAD
    exact: bool

    @classmethod
    def of(cls, kind: str, rows: Floats, rng: np.random.Generator) -> "Slabs":
        p, n = rows.shape
        exact = p == 1 or (p == 2 and n <= EXACT_ROWS[kind])
        if not exact or p == 1:
            directions = unit_directions(p, max(DIRECTIONS, 10 * p), rng)
        else:
            directions = _sweeps.turning_directions(rows) if kind == "projection" else _pair_normals(rows)
        if kind == "projection":
            return cls(kind, directions, np.column_stack(_sampled.medians_and_mads(rows, directions)), exact)
        table = directions.T @ (rows if exact else evenly_thinned(rows, MAX_ROWS))
        table.sort(axis=1)
        return cls(kind, directions, table, exact)

    def bounds(self, depth: float) -> tuple[Floats, Floats]:
        """Return, for each direction, the ends of the region of at least this depth."""
        if self.kind == "projection":
            reach = (1.0 / depth - 1.0) * self.table[:, 1]
            return self.table[:, 0] - reach, self.table[:, 0] + reach
        mass = depth * self.table.shape[1]
        count = max(1, int(np.ceil(mass - 1e-7)))
        if self.kind == "halfspace":
            return self.table[:, count - 1], self.table[:, -count]
        shares = np.minimum(1.0, mass - np.arange(count)) / mass
        return self.table[:, :count] @ shares, self.table[:, -count:] @ shares[::-1]

    def polygon(self, depth: float) -> Floats:
        return _polygons.between(self.directions, *self.bounds(depth))

    def deepest(self) -> Floats | None:
        """Return the centre of the deepest region, or None where the depth is 0 everywhere."""
        if self.kind == "projection":
            medians, mads = self.table.T
            return _least_excess(self.directions, medians, medians, mads + 1e-10, limit=1e6)
        n = self.table.shape[1]
        low, high, centre = 0, n, None
        while low < high:
            count = (low + high + 1) // 2
            found = self._centre(*self.bounds(count / n))
            low, high, centre = (low, count - 1, centre) if found is None else (count, high, found)
            if not self.exact and high - low < n // 2_000:
                break
        return centre

    def depth_at(self, point: Floats) -> float:
        """Return a point's halfspace depth, giving it the benefit of rounding on a region's edge."""
        scores = (point @ self.directions)[:, None]
        below, above = (self.table <= scores + 1e-8).sum(axis=1), (self.table >= scores - 1e-8).sum(axis=1)
        return float(min(below.min(), above.min()) / self.table.shape[1])

    def _centre(self, lower: Floats, upper: Floats) -> Floats | None:
        if (lower > upper + _polygons.SLACK * (1 + np.abs(upper))).any():
            return None
        if len(self.directions) == 1:
            return (lower + upper) / 2
        if len(self.directions) == 2:
            polygon = _polygons.between(self.directions, lower, upper)
            return _polygons.centroid(polygon) if len(polygon) else None
        return _least_excess(self.directions, lower, upper, np.ones(len(lower)), limit=1e-9)


def _pair_normals(rows: Floats) -> Floats:
    """Return the only directions at which the order of the projections changes, and the axes."""
    first, second = np.triu_indices(rows.shape[1], 1)
    gaps = rows[:, first] - rows[:, second]
    lengths = np.hypot(*gaps)
    gaps = gaps[:, lengths > 1e-12] / lengths[lengths > 1e-12]
    return np.hstack([np.array([-gaps[1], gaps[0]]), np.eye(2)])


def _least_excess(
    directions: Floats, lower: Floats, upper: Floats, units: Floats, limit: float
) -> Floats | None:
    """Return the point that overshoots the bounds least, counted in `units`, unless that is over `limit`."""
    from scipy.optimize import linprog

    p = len(directions)
    constraints = np.column_stack([np.hstack([directions, -directions]).T, -np.tile(units, 2)])
    limits = np.clip(np.append(upper, -lower), -1e9, 1e9)
    solution = linprog(np.eye(p + 1)[p], A_ub=constraints, b_ub=limits, bounds=(None, None))
    if solution.x is None or solution.x[p] > limit:
        return None
    return np.asarray(solution.x[:p], dtype=np.float64)
