"""Unchanging processes for the alarm studies. Each takes a generator and a number of rows."""

import numpy as np
from scipy.signal import lfilter

BURN_IN = 500
VAR = np.array([[0.2, 0.3], [-0.6, 1.1]])


def with_outliers(rng, rows, share=0.05):
    """Add N(10, sd 5) to every column of a share of the rows."""
    hit = rng.random(len(rows)) < share
    return rows + hit[:, None] * rng.normal(10, 5, rows.shape)


def normal(d):
    return lambda rng, n: rng.standard_normal((n, d))


def arma(d, ar=(), ma=(), *, correlation=0.0, degrees=None):
    def draw(rng, n):
        size = (n + BURN_IN, d)
        shocks = rng.standard_t(degrees, size) if degrees else rng.standard_normal(size)
        shocks = np.sqrt(1 - correlation) * shocks + np.sqrt(correlation) * rng.standard_normal((size[0], 1))
        return lfilter([1, *ma], [1, *(-np.array(ar))], shocks, axis=0)[BURN_IN:]

    return draw


def var(rng, n):
    """The published study's autoregression, filtered along its eigenvectors."""
    roots, vectors = np.linalg.eig(VAR)
    shocks = np.linalg.solve(vectors, rng.standard_normal((2, n + BURN_IN)))
    modes = [lfilter([1], [1, -root], shock) for root, shock in zip(roots, shocks, strict=True)]
    return (vectors @ modes).T[BURN_IN:]


def garch(rng, n):
    shocks, variance = rng.standard_normal((n + BURN_IN, 2)), np.ones(2)
    for shock in shocks:
        shock *= np.sqrt(variance)
        variance = 0.05 + 0.1 * shock**2 + 0.85 * variance
    return shocks[BURN_IN:]


def multivariate_t(rng, n):
    return rng.standard_normal((n, 3)) / np.sqrt(rng.chisquare(3, (n, 1)) / 3)


def cycles(rng, n):
    phases = np.arange(n)[:, None] / [24, 37.5, 7] + rng.random(3)
    return 1.5 * np.sin(2 * np.pi * phases) + rng.standard_normal((n, 3))


def coded(rng, n):
    columns = [rng.random(n) < 0.1, rng.integers(5, size=n), rng.poisson(2, n), rng.normal(size=n).round(1)]
    return np.column_stack(columns).astype(float)


def walks(rng, n):
    return rng.standard_normal((n, 3)).cumsum(axis=0) + 0.5 * rng.standard_normal((n, 3))


def gappy(rng, n):
    rows = arma(4, [0.6], correlation=0.5)(rng, n)
    return np.where(rng.random(rows.shape) < 0.1, np.nan, rows)


# name: (process, outliers in the reference, outliers in the live rows)
STANDARD = {
    "normal, d = 2": (normal(2), False, False),
    "normal, d = 2, live outliers": (normal(2), False, True),
    "normal, d = 10": (normal(10), False, False),
    "normal, d = 10, live outliers": (normal(10), False, True),
    "VAR": (var, False, False),
    "VAR, live outliers": (var, False, True),
    "VAR, outliers in both": (var, True, True),
    "t(3)": (lambda rng, n: rng.standard_t(3, (n, 2)), False, False),
    "lognormal": (lambda rng, n: rng.lognormal(size=(n, 2)), False, False),
    "AR(1) 0.95": (arma(2, [0.95]), False, False),
    "GARCH": (garch, False, False),
}
FURTHER = {
    "d = 1": (normal(1), False, True),
    "d = 50, correlated": (arma(50, [0.3], correlation=0.3), False, True),
    "moving average": (arma(3, ma=[0.8, 0.5]), False, True),
    "AR(1) 0.9, t(4) shocks": (arma(3, [0.9], degrees=4), False, False),
    "multivariate t(3)": (multivariate_t, False, True),
    "cycles, no period given": (cycles, False, False),
    "skewed": (lambda rng, n: rng.exponential(size=(n, 5)), False, True),
    "coded columns": (coded, False, False),
    "random walks with noise": (walks, False, True),
    "10% of cells missing": (gappy, False, False),
}


def stream(rng, case, reference_rows, live_rows):
    """Return a reference and the live rows that follow it, before any outliers are added to those."""
    process, dirty_reference, _ = case
    rows = process(rng, reference_rows + live_rows)
    reference = rows[:reference_rows]
    return (with_outliers(rng, reference) if dirty_reference else reference), rows[reference_rows:]
