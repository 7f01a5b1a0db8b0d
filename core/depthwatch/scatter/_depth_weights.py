"""Stahel-Donoho weights, for `robust_scatter` and the monitor's windows, and moments under weights."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from depthwatch._compile import kernel, summing_kernel
from depthwatch._inputs import Floats

MAD_FACTOR = 1.4826


def full_weight_outlyingness(n_columns: int) -> float:
    """Return the outlyingness, in raw MADs, up to which a row keeps its full weight."""
    from scipy.special import chdtri

    return MAD_FACTOR * float(np.sqrt(chdtri(n_columns, 0.05)))


@kernel
def fill_stahel_donoho(outlyingness: NDArray[Any], full_weight: float, out: Floats) -> None:
    """Write the weights min(1, (full_weight / outlyingness)^2) to `out`."""
    for i in range(len(out)):
        out[i] = 1.0 if outlyingness[i] <= full_weight else (full_weight / outlyingness[i]) ** 2


@summing_kernel
def weighted_moments(columns: Floats, weights: Floats, location: Floats, scatter: Floats) -> None:
    """Write the weighted mean and covariance (divided by the sum of weights) of [column][row] data.

    Each entry uses the rows that have its cells; it is NaN where there are none.
    """
    d, n = columns.shape
    centred = np.empty((d, n))
    present = np.empty((d, n))
    complete = True
    for j in range(d):
        total = mass = 0.0
        absent = 0
        for i in range(n):
            known = columns[j, i] == columns[j, i]
            present[j, i] = np.sqrt(weights[i]) if known else 0.0
            total += weights[i] * columns[j, i] if known else 0.0
            mass += weights[i] if known else 0.0
            absent += not known
        complete &= absent == 0
        mean = location[j] = total / mass
        for i in range(n):
            centred[j, i] = (columns[j, i] - mean) * present[j, i] if present[j, i] > 0.0 else 0.0
    for j in range(d):
        for k in range(j + 1):
            total = 0.0
            for i in range(n):
                total += centred[j, i] * centred[k, i]
            if not complete:
                mass = 0.0
                for i in range(n):
                    mass += present[j, i] * present[k, i]
            scatter[j, k] = scatter[k, j] = total / mass
