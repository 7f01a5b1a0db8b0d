"""Stahel-Donoho weights and weighted moments, shared by the monitor's windows and `robust_scatter`."""

import numpy as np

from depthwatch._compile import kernel, summing_kernel
from depthwatch._inputs import Floats

MAD_TO_SD = 1.482602218505602


def full_weight_outlyingness(n_columns: int) -> float:
    """Return the outlyingness, in raw MADs, up to which a row keeps its full weight."""
    from scipy.special import chdtri

    return MAD_TO_SD * float(np.sqrt(chdtri(n_columns, 0.05)))


@kernel
def stahel_donoho_weight(outlyingness: float, full_weight: float) -> float:
    """Return min(1, (full_weight / outlyingness)^2)."""
    return 1.0 if outlyingness <= full_weight else (full_weight / outlyingness) ** 2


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
