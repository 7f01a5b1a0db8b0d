"""Depth over a fixed set of directions: the parts that the monitor and the batch functions share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from depthwatch._compile import kernel
from depthwatch._inputs import Floats


def unit_directions(n_columns: int, count: int, rng: np.random.Generator) -> Floats:
    """Return unit vectors as the columns of a (n_columns, count) matrix; one column has just one.

    In the plane they are evenly spaced. Above it they come in random orthogonal frames, which
    cover the sphere better than independent draws.
    """
    if n_columns == 1:
        return np.ones((1, 1))
    if n_columns == 2:
        # The half step keeps them off the axes, along which a coded column has no spread.
        angles = (np.arange(count) + 0.5) * np.pi / count
        return np.array([np.cos(angles), np.sin(angles)])
    frames, _ = np.linalg.qr(rng.standard_normal((-(-count // n_columns), n_columns, n_columns)))
    return np.ascontiguousarray(np.concatenate(list(frames), axis=1)[:, :count])


@kernel
def project_row(row: Floats, directions: Floats, out: Floats) -> None:
    """Write the row's projections to `out`. Unlike with BLAS, equal rows always give equal results."""
    for k in range(len(out)):
        out[k] = 0.0
    for j in range(len(row)):
        value = row[j]
        for k in range(len(out)):
            out[k] += value * directions[j, k]


@kernel
def fill_outlyingness(
    projections: NDArray[Any], medians: NDArray[Any], inverse_mads: NDArray[Any], out: NDArray[Any]
) -> None:
    """Write each row's largest |projection - median| / MAD to `out`; projections are [direction][row].

    An infinite inverse MAD gives 0 at the median and infinity elsewhere: the NaN of 0 * inf never wins.
    """
    for i in range(len(out)):
        out[i] = 0.0
    for k in range(len(medians)):
        median, inverse = medians[k], inverse_mads[k]
        for i in range(len(out)):
            distance = abs(projections[k, i] - median) * inverse
            out[i] = distance if distance > out[i] else out[i]
