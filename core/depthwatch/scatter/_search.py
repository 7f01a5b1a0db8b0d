"""The search for the h rows whose covariance has the least determinant."""

from dataclasses import dataclass

import numpy as np

from depthwatch._inputs import Floats, Ints
from depthwatch.scatter import _kernels
from depthwatch.scatter._ellipsoid import Ellipsoid, nearest
from depthwatch.scatter._starts import bridges_groups, informed_subsets, random_subsets, tightest_run

GROUP_ROWS = 300
GROUPS = 5
MIDDLE_ROWS = 20_000
SMALL_ROWS = 2_000  # up to here, every finalist is run to the end
STEP_LIMIT = 200
# Informed starts depend on the axes. Asking them for a real gain (in log determinant per column) keeps the
# result affine equivariant whenever the random search works.
INFORMED_MARGIN = 0.02


@dataclass(frozen=True, slots=True, eq=False)
class Fits:
    """A stack of candidate fits."""

    means: Floats
    covariances: Floats
    objectives: Floats

    @classmethod
    def of(cls, fits: list[Ellipsoid]) -> "Fits":
        means, covariances = np.array([f.location for f in fits]), np.array([f.scatter for f in fits])
        return cls(means, covariances, np.zeros(len(fits)))

    @classmethod
    def of_small_subsets(cls, z: Floats, subsets: Ints) -> "Fits":
        rows = z.T[subsets]
        means = rows.mean(axis=1)
        rows -= means[:, None]
        return cls(means, rows.transpose(0, 2, 1) @ rows, np.zeros(len(subsets)))

    def ellipsoids(self) -> list[Ellipsoid]:
        return [Ellipsoid(*pair) for pair in zip(self.means, self.covariances, strict=True)]

    def best(self, count: int) -> "Fits":
        """Return the best distinct fits, the very best first."""
        order = np.argsort(self.objectives, kind="stable")
        order = order[np.diff(self.objectives[order], prepend=-np.inf) > 1e-9][:count]
        return Fits(self.means[order], self.covariances[order], self.objectives[order])

    def concentrated(self, z: Floats, share: float, steps: int | None = None) -> "Fits":
        """Refit each fit, in place, on the `share` of the rows that are nearest to it.

        Without a number of steps it goes on to the end, and on all but large tables swaps single rows too.
        """
        p, n = z.shape
        rows = np.empty(_subset_size(z, share), dtype=np.uint32)
        work = (*_kernels.workspace(p), np.empty(n), np.empty(n))
        thorough = steps is None and n <= MIDDLE_ROWS
        fits = (self.means, self.covariances, self.objectives)
        _kernels.concentrate(z, fits, rows, work, steps or STEP_LIMIT, 1e-11 if thorough else 3e-6, thorough)
        return self


@dataclass(frozen=True, slots=True, eq=False)
class Found:
    """The chosen subset, other good fits, and whether a lower determinant was turned down."""

    rows: Ints
    runners_up: list[Ellipsoid]
    overruled: bool = False


def search(z: Floats, h: int, starts: int, rng: np.random.Generator) -> Found:
    """Find the subset. The rows of `z` must be in canonical order."""
    p, n = z.shape
    if h >= n:
        return Found(np.arange(n), [])
    if p == 1:
        return Found(tightest_run(z[0], h), [])
    share, finalists = h / n, max(2, starts // 50)
    group_rows = max(GROUP_ROWS, 5 * p)
    pool = evenly_thinned(z, GROUPS * group_rows)

    fits = _screen(pool, max(1, pool.shape[1] // group_rows), share, starts, rng)
    fits = fits.concentrated(pool, share, 3).best(finalists)
    middle = evenly_thinned(z, max(MIDDLE_ROWS, pool.shape[1]))
    if n > SMALL_ROWS:
        fits = fits.concentrated(middle, share, 3).best(finalists // 2)
        fits = fits.concentrated(middle, share, STEP_LIMIT if middle is z else 8).best(
            max(1, finalists // 10)
        )
    if middle is z:
        fits = fits.concentrated(z, share).best(finalists)

    leader, *runners_up = fits.ellipsoids()
    rivals = _rivals(pool, leader, share).concentrated(middle, share, 2)
    winner, overruled = _choose(middle, share, leader, float(fits.objectives[0]), rivals)
    if winner is not leader or middle is not z:
        winner, runners_up = Fits.of([winner]).concentrated(z, share).ellipsoids()[0], []
    return Found(nearest(winner.squared_distances(z), h), runners_up, overruled)


def evenly_thinned(z: Floats, count: int) -> Floats:
    """Return at most `count` rows. In canonical order, even spacing keeps the share of outliers."""
    n = z.shape[1]
    return z if n <= count else z.take((2 * np.arange(count) + 1) * n // (2 * count), axis=1)


def _subset_size(z: Floats, share: float) -> int:
    p, n = len(z), len(z[0])
    return max(round(share * n), (n + p + 1) // 2)


def _screen(pool: Floats, groups: int, share: float, starts: int, rng: np.random.Generator) -> Fits:
    """Give every random start two steps on a small group of rows, and keep the best tenth."""
    kept: list[Ellipsoid] = []
    each = -(-starts // groups)
    for first in range(groups):
        group = np.ascontiguousarray(pool[:, first::groups])
        fits = Fits.of_small_subsets(group, random_subsets(group.shape[1], len(group) + 1, each, rng))
        kept += fits.concentrated(group, share, 2).best(max(2, each // 10)).ellipsoids()
    return Fits.of(kept)


def _rivals(pool: Floats, leader: Ellipsoid, share: float) -> Fits:
    """Start afresh from the rows that the leader leaves out, and from subsets that are likely clean."""
    p, n = pool.shape
    furthest = nearest(-leader.squared_distances(pool), max(n - _subset_size(pool, share), p + 1))
    subsets = [furthest, *informed_subsets(pool)]
    return Fits.of([Ellipsoid.of_rows(pool, rows) for rows in subsets]).concentrated(pool, share, 8)


def _choose(
    z: Floats, share: float, leader: Ellipsoid, objective: float, rivals: Fits
) -> tuple[Ellipsoid, bool]:
    """Return the best fit that does not join two separate groups, and whether a better one did."""
    fits = [leader, *rivals.ellipsoids()]
    scores = np.append(objective, rivals.objectives + INFORMED_MARGIN * len(z))
    ranked = [fits[i] for i in np.argsort(scores, kind="stable")]
    if not len(ranked[0].flat_columns()):  # an exact fit is a finding in itself
        some = evenly_thinned(z, MIDDLE_ROWS // 4)
        size = _subset_size(some, share)
        for fit in ranked:
            core = some[:, nearest(fit.squared_distances(some), size)]
            if not any(bridges_groups(core, other) for other in fits if other is not fit):
                return fit, fit is not ranked[0]
    return ranked[0], False
