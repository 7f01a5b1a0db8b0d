"""The plane on which a singular fit lies: its equations, its rows, and words for it."""

import numpy as np

from depthwatch._inputs import Bools, Floats, Ints
from depthwatch.scatter._ellipsoid import Ellipsoid
from depthwatch.scatter._sample import Scaling
from depthwatch.scatter.results import ExactFit


def plane_equations(fit: Ellipsoid, fixed: Ints) -> Floats:
    """Return a row of coefficients for each fixed column: 1 for itself, less its regression on the free."""
    p = len(fit.location)
    free = np.delete(np.arange(p), fixed)
    normals = np.eye(p)[fixed]
    if len(free):
        whitener = fit.within(free).whitener()
        normals[:, free] = -fit.scatter[np.ix_(fixed, free)] @ whitener.T @ whitener
    normals[np.abs(normals) < 1e-10] = 0.0
    return normals


def rows_on_plane(z: Floats, fit: Ellipsoid, fixed: Ints) -> Bools:
    """Mark the rows that satisfy the equations, up to rounding at the data's own scale."""
    normals = plane_equations(fit, fixed)
    centred = z - fit.location[:, None]
    spread = np.sqrt(fit.scatter.diagonal()[fixed])[:, None]
    slack = 1e-11 + 3e-6 * spread + 1e-9 * (np.abs(normals) @ np.abs(centred))
    on_plane: Bools = (np.abs(normals @ centred) <= slack).all(axis=0)
    return on_plane


def exact_fit(
    fit: Ellipsoid, fixed: Ints, scaling: Scaling, on_plane: Bools, columns: tuple[str, ...]
) -> ExactFit:
    """State the plane in the columns' own units."""
    normals = plane_equations(fit, fixed) / scaling.spread * scaling.spread[fixed, None]
    location = scaling.centre + scaling.spread * fit.location
    offsets = normals @ location
    offsets[np.abs(offsets) < 1e-12 * (np.abs(normals) @ (np.abs(location) + scaling.spread))] = 0.0
    return ExactFit(normals, offsets, on_plane, tuple(columns[j] for j in fixed))


def describe(plane: ExactFit, columns: tuple[str, ...], n_rows: int) -> str:
    equations = []
    for name, normal, offset in zip(plane.columns, plane.normals, plane.offsets, strict=True):
        terms = [f"{-a:.6g} {other}" for a, other in zip(normal, columns, strict=True) if a and other != name]
        terms += [f"{offset:.6g}"] if offset or not terms else []
        equations.append(f"{name} = {' + '.join(terms).replace('+ -', '- ')}")
    count = int(plane.on_plane.sum())
    where = "every row" if count == n_rows else f"{count} of {n_rows} rows"
    rest = (
        ""
        if count == n_rows
        else " The other rows are flagged; leave out such a column to judge them without it."
    )
    return f"Exact fit: {' and '.join(equations)} in {where}, so the scatter is singular.{rest}"
