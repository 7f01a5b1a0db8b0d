"""A location with a scatter matrix, and the normal theory that scales one."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtr, chdtri

from depthwatch._inputs import Floats, Ints
from depthwatch.scatter import _kernels


@dataclass(frozen=True, slots=True, eq=False)
class Ellipsoid:
    """A fit to data laid out [column][row]."""

    location: Floats
    scatter: Floats

    @classmethod
    def of_rows(cls, z: Floats, rows: Ints) -> "Ellipsoid":
        """Return the mean and the covariance of the given rows."""
        p = len(z)
        mean, covariance = np.empty(p), np.empty((p, p))
        _kernels.subset_moments(z, rows.astype(np.uint32), mean, covariance, _kernels.workspace(p)[1])
        return cls(mean, covariance)

    @classmethod
    def of_weights(cls, z: Floats, weights: Floats, factor: float = 1.0) -> "Ellipsoid":
        """Return the weighted mean, and `factor` times the weighted covariance with divisor sum(weights)."""
        shares = weights / weights.sum()
        mean = z @ shares
        scatter, step = np.zeros((len(z), len(z))), 4_096  # a block of rows stays in the cache
        for start in range(0, len(shares), step):
            centred = z[:, start : start + step] - mean[:, None]
            centred *= np.sqrt(shares[start : start + step])
            scatter += centred @ centred.T
        return cls(mean, factor * scatter)

    def within(self, columns: Ints) -> "Ellipsoid":
        return Ellipsoid(self.location[columns], self.scatter[np.ix_(columns, columns)].copy())

    def log_determinant(self) -> float:
        return _kernels.inverse_root(self.scatter, np.zeros_like(self.scatter))

    def whitener(self) -> Floats:
        """Return the lower triangular W for which W scatter W' is the identity."""
        root = np.zeros_like(self.scatter)
        _kernels.inverse_root(self.scatter, root)
        return root

    def squared_distances(self, z: Floats) -> Floats:
        root, block = _kernels.workspace(len(z))
        _kernels.inverse_root(self.scatter, root)
        distances = np.empty(z.shape[1])
        _kernels.squared_distances(z, self.location, root, distances, block)
        return distances

    def flat_columns(self) -> Ints:
        """Return the columns that, under this fit, are constant or determined by the earlier ones."""
        floor = _kernels.RELATIVE_FLOOR * self.scatter.diagonal() + _kernels.ABSOLUTE_FLOOR
        return np.flatnonzero(self.whitener().diagonal() ** 2 * floor > 0.999)


@dataclass(frozen=True, slots=True, eq=False)
class Weighting:
    """What every estimator comes to: the weighted mean, and `factor` times the weighted covariance."""

    weights: Floats
    factor: float
    objective: float | None = None
    squared_cutoff: float | None = None  # where the method brings its own rule for outliers
    notes: tuple[str, ...] = ()

    @classmethod
    def of_subset(cls, chosen: np.ndarray, factor: float = 1.0) -> "Weighting":
        """Give the rows that a mask marks the weight 1, and their covariance the divisor rows - 1."""
        count = int(chosen.sum())
        return cls(chosen.astype(np.float64), factor * count / max(count - 1, 1))

    def fit(self, z: Floats) -> Ellipsoid:
        return Ellipsoid.of_weights(z, self.weights, self.factor)


def chi2_quantile(n_columns: int, probability: float) -> float:
    return float(chdtri(n_columns, 1.0 - probability))


def trimming_factor(n_columns: int, kept_share: float) -> float:
    """Return the factor that makes the covariance of the central `kept_share` of normal rows consistent."""
    return kept_share / float(chdtr(n_columns + 2, chi2_quantile(n_columns, kept_share)))


def nearest(distances: Floats, count: int) -> Ints:
    """Return the rows of the `count` least distances, in no set order."""
    return np.argpartition(distances, count - 1)[:count]
