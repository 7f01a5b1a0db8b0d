"""Principal components, classical and robust. Each way returns a centre, axes and their variances."""

from dataclasses import dataclass

import numpy as np

from depthwatch._inputs import Floats
from depthwatch.depth import depth_median
from depthwatch.scatter import ScatterResult
from depthwatch.scatter._depth_weights import MAD_FACTOR
from depthwatch.scatter._sample import row_medians
from depthwatch.scatter._search import evenly_thinned

SEARCH_ROWS = 2_000
GRID = np.linspace(-0.5, 0.5, 20, endpoint=False)


@dataclass(frozen=True, slots=True, eq=False)
class Axes:
    centre: Floats
    components: Floats  # one to a row
    variances: Floats
    total_variance: float
    notes: tuple[str, ...] = ()


def oriented(components: Floats) -> Floats:
    """Give each row the sign that makes its largest entry positive."""
    largest = np.take_along_axis(components, np.abs(components).argmax(axis=1)[:, None], axis=1)
    return np.where(largest < 0, -components, components)


def _principal_axes(rows: Floats) -> tuple[Floats, Floats]:
    """Return the squared singular values and the right singular vectors."""
    tall = len(rows) > 2 * rows.shape[1]
    _, singular, axes = np.linalg.svd(np.linalg.qr(rows, mode="r") if tall else rows, full_matrices=False)
    return singular**2, oriented(axes)


def squared_mads(scores: Floats) -> Floats:
    """Return the squared, normal-consistent MAD of each row, overwriting `scores`."""
    scores -= row_medians(scores)[:, None]
    return (MAD_FACTOR * row_medians(np.abs(scores, out=scores))) ** 2


def classical(x: Floats, count: int, rng: np.random.Generator) -> Axes:
    centre = x.mean(axis=0)
    squares, axes = _principal_axes(x - centre)
    variances = squares / (len(x) - 1)
    return Axes(centre, axes[:count], variances[:count], float(variances.sum()))


def of_scatter(fit: ScatterResult, count: int) -> Axes:
    variances, axes = np.linalg.eigh(fit.scatter)
    variances = np.maximum(variances[::-1], 0.0)
    notes: tuple[str, ...] = ()
    if fit.exact_fit is not None:
        names, rows = ", ".join(map(repr, fit.exact_fit.columns)), fit.exact_fit.on_plane
        notes = (f"Constant, or fixed by the other columns, in {rows.sum()} of {len(rows)} rows: {names}.",)
    return Axes(fit.location, axes.T[::-1][:count], variances[:count], float(variances.sum()), notes)


def sign_axes(x: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the spatial median, and the eigenpairs of the mean outer product of unit vectors from it."""
    centre = depth_median(x, kind="spatial").location
    offsets = x - centre
    lengths = np.linalg.norm(offsets, axis=1)
    lengths[lengths <= 1e-12 * np.median(lengths)] = np.inf
    squares, axes = _principal_axes(offsets / lengths[:, None])
    return centre, squares / len(x), axes


def spherical(x: Floats, count: int, rng: np.random.Generator) -> Axes:
    centre, _, axes = sign_axes(x)
    variances = squared_mads(axes @ (x - centre).T)
    return Axes(centre, axes[:count], variances[:count], float(variances.sum()))


def largest_mad(x: Floats, count: int, rng: np.random.Generator) -> Axes:
    """Take, one after another, the orthogonal directions along which the MAD is largest."""
    centre, _, basis = sign_axes(x)  # at most as many axes as rows, so wide tables cost no more
    offsets = (x - centre).T
    rows = evenly_thinned(offsets[:, np.argsort(np.einsum("ji,ji->i", offsets, offsets))], SEARCH_ROWS)
    signs, found = rows / np.maximum(np.abs(rows).max(axis=0), 1e-300), []
    for _ in range(count):
        best = _widest_direction(basis @ rows, rng)
        found.append(best @ basis)
        basis = np.linalg.svd(best[None])[2][1:] @ basis
        if len(basis):
            basis = _principal_axes((basis @ signs).T)[1] @ basis
    axes = np.array(found)
    variances = squared_mads(axes @ offsets)
    order = np.argsort(-variances, kind="stable")
    return Axes(
        centre, axes[order], variances[order], float(variances.sum() + squared_mads(basis @ offsets).sum())
    )


def _widest_direction(rows: Floats, rng: np.random.Generator) -> Floats:
    """Screen many directions, then turn the best few towards each axis in turn, on ever finer grids."""
    p, n = rows.shape
    leading = min(p, 30)  # the axes come in order of spread, and the later ones add little
    spreads = np.sqrt(squared_mads(rows.copy()))
    drawn = rng.standard_normal((max(200, 200_000 // max(n, 100)), p)) * (spreads + 1e-9 * spreads.max())
    candidates = np.vstack([np.eye(p)[:leading], evenly_thinned(rows, 200).T, drawn])
    candidates = candidates[candidates.any(axis=1)]
    candidates /= np.abs(candidates).max(axis=1)[:, None]
    candidates /= np.linalg.norm(candidates, axis=1)[:, None]
    kept = max(2, min(12, 4_000 // n))
    best: Floats = candidates[np.argsort(-squared_mads(candidates @ rows), kind="stable")[:kept]]
    for width in np.pi / 1.8 ** np.arange(12 if p > 1 else 0):
        cos, sin = np.cos(width * GRID)[:, None], np.sin(width * GRID)[:, None]
        for axis in range(leading):
            tried = cos * best[:, None] + sin * np.eye(1, p, axis)
            lengths = np.linalg.norm(tried, axis=2)
            scores = (cos * (best @ rows)[:, None] + sin * rows[axis]).reshape(-1, n)
            widths = (
                squared_mads(scores).reshape(lengths.shape) / np.where(lengths > 1e-3, lengths, np.inf) ** 2
            )
            chosen = np.arange(len(best)), (widths * (1 + 1e-12 * (GRID == 0))).argmax(axis=1)
            best = np.where(
                widths[chosen][:, None] > 0, tried[chosen] / np.maximum(lengths[chosen], 1e-3)[:, None], best
            )
    direction: Floats = best[squared_mads(best @ rows).argmax()]
    return direction
