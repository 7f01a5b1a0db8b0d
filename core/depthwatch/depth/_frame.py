"""Coordinates in which a sample is round, chosen so that they do not depend on its axes or row order."""

from dataclasses import dataclass

import numpy as np

from depthwatch._inputs import Bools, Floats, Ints
from depthwatch.scatter._calibration import factors
from depthwatch.scatter._ellipsoid import Ellipsoid
from depthwatch.scatter._estimators import Options, mcd, reweighted
from depthwatch.scatter._exact_fit import plane_equations, rows_on_plane
from depthwatch.scatter._sample import Scaling, canonical_order, tamed_fit
from depthwatch.scatter._search import evenly_thinned


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """An affine map from the plane that holds a sample to round coordinates, laid out [axis][row]."""

    scaling: Scaling
    plane: Ellipsoid
    free: Ints  # the columns that fix the others
    order: Ints  # of the sample's rows; canonical
    centre: Floats
    matrix: Floats
    rows: Floats  # the sample itself, in these coordinates and in that order

    @classmethod
    def of(cls, values: Floats) -> "Frame":
        scaling = Scaling.of(values)
        z = scaling.apply(values)
        plane = tamed_fit(z)
        free = np.delete(np.arange(len(z)), plane.flat_columns())
        z = z if len(free) == len(z) else z[free]
        if len(free) < 2:
            order, centre, matrix = np.argsort(z.sum(axis=0)), np.zeros(len(free)), np.eye(len(free))
            return cls(scaling, plane, free, order, centre, matrix, z.take(order, axis=1))
        order = canonical_order(z)
        z = z.take(order, axis=1)
        fit = _rough_fit(evenly_thinned(z, max(590, 10 * len(z))))
        z -= fit.location[:, None]
        # Whitening leaves a rotation open. Rows picked in canonical order settle it.
        rotation, triangle = np.linalg.qr(fit.whitener() @ evenly_thinned(z, len(z)))
        matrix = (rotation * np.where(triangle.diagonal() < 0, -1.0, 1.0)).T @ fit.whitener()
        return cls(scaling, plane, free, order, fit.location, matrix, matrix @ z)

    @property
    def rank(self) -> int:
        return len(self.free)

    @property
    def fixed(self) -> Ints:
        return np.delete(np.arange(len(self.scaling.centre)), self.free)

    def to_round(self, values: Floats) -> Floats:
        return self.matrix @ (self.scaling.apply(values)[self.free] - self.centre[:, None])

    def to_own_units(self, points: Floats) -> Floats:
        """Map [axis][row] coordinates back to rows of the original columns."""
        z = np.zeros((len(self.scaling.centre), points.shape[1]))
        z[self.free] = np.linalg.solve(self.matrix, points) + self.centre[:, None]
        if len(self.fixed):
            normals = plane_equations(self.plane, self.fixed)
            z[self.fixed] = -normals @ (z - self.plane.location[:, None])
        values: Floats = self.scaling.centre + z.T * self.scaling.spread
        return values

    def holds(self, values: Floats) -> Bools:
        """Mark the rows that lie in the sample's plane."""
        if not len(self.fixed):
            return np.ones(len(values), dtype=np.bool_)
        return rows_on_plane(self.scaling.apply(values), self.plane, self.fixed)

    def unit_volume(self) -> float:
        """Return the volume, in the free columns' own units, of a unit cube."""
        return float(np.exp(np.log(self.scaling.spread[self.free]).sum() - np.linalg.slogdet(self.matrix)[1]))


def _rough_fit(z: Floats) -> Ellipsoid:
    """A quick MCD: after classical whitening, few directions would show a cluster of outliers."""
    p, n = z.shape
    if n > p + 1:
        h = (n + p + 1) // 2
        fit = mcd(z, Options(h, 40, np.random.default_rng(0))).fit(z)
        if not len(fit.flat_columns()):
            widening = factors("mcd", "", n, p, h).reweighting
            fit = reweighted(z, fit.squared_distances(z), widening).fit(z)
        if not len(fit.flat_columns()):
            return fit
    fit = tamed_fit(z)
    return Ellipsoid(fit.location, np.eye(p)) if len(fit.flat_columns()) else fit


def classical_root(rows: Floats) -> tuple[Floats, Floats]:
    """Return the mean of [axis][row] data, and the lower triangular root of their covariance.

    Factorising the rows, not the covariance, keeps its digits beside a gross outlier.
    """
    p, n = rows.shape
    mean = rows.mean(axis=1)
    stacked = np.hstack([rows - mean[:, None], 1e-10 * np.eye(p)])
    return mean, np.asarray(np.linalg.qr(stacked.T, mode="r")).T / np.sqrt(max(n - 1, 1))
