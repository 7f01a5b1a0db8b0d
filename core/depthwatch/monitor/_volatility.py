"""Calm and stormy spells (GARCH), so that simulated references have them too.

A short reference says little about how strongly spells cluster, so each simulation draws its
parameters from their posterior on a grid.
"""

from typing import NamedTuple

import numpy as np

from depthwatch._compile import kernel
from depthwatch._inputs import Floats

# Each line is (reaction to the last square, memory of the last variance); the first is no clustering.
_GRID = np.array(
    [(0.0, 0.0)]
    + [
        (reaction, persistence - reaction)
        for persistence in (0.5, 0.8, 0.9, 0.95, 0.98)
        for reaction in (0.03, 0.06, 0.1, 0.15, 0.25, 0.4)
    ]
)
_PRIOR_OF_CLUSTERING = 0.3
# A square counts as at most this many variances, which keeps one outlier from passing for a storm.
_LARGEST_SQUARE = 12.0


class Volatility(NamedTuple):
    """Posteriors over the grid: of the spells that all columns share, and of each column's own."""

    shared: Floats
    own: Floats

    @property
    def chance(self) -> float:
        """The chance that there are spells at all."""
        return float(1 - self.shared[0] * np.prod(self.own[:, 0]))


def split_volatility(innovations: Floats) -> tuple[Volatility, Floats]:
    """Return the spells in the innovations, and the innovations without them."""
    d = innovations.shape[1]
    variances = np.maximum(np.mean(innovations**2, axis=0), 1e-12)
    squares = innovations**2 / variances
    shared, path = _posterior(squares.mean(axis=1), _PRIOR_OF_CLUSTERING if d > 1 else 0.0)
    fits = [_posterior(column / path, _PRIOR_OF_CLUSTERING / d) for column in squares.T]
    steady = innovations / np.sqrt(path[:, None] * np.array([own_path for _, own_path in fits]).T)
    steady *= np.sqrt(variances / np.maximum(np.mean(steady**2, axis=0), 1e-12))
    return Volatility(shared, np.array([chances for chances, _ in fits])), steady


def add_volatility(volatility: Volatility, shocks: Floats, rng: np.random.Generator) -> None:
    """Give independent shocks spells, in place."""
    squares = shocks**2 / np.maximum(np.mean(shocks**2, axis=0), 1e-12)
    chances = np.vstack([volatility.shared, volatility.own])
    picks = np.sum(rng.random((len(chances), 1)) > np.cumsum(chances, axis=1)[:, :-1], axis=1)
    for which in np.flatnonzero(picks):
        columns = slice(which - 1, which) if which else slice(None)
        path = np.empty(len(shocks))
        reaction, memory = _GRID[picks[which]]
        _follow(squares[:, columns].mean(axis=1), reaction, memory, True, path)
        shocks[:, columns] *= np.sqrt(path / path.mean())[:, None]


def _posterior(squares: Floats, prior: float) -> tuple[Floats, Floats]:
    """Return the chance of each line of the grid, and the variances under the likeliest."""
    squares = np.minimum(squares, _LARGEST_SQUARE * squares.mean())
    squares /= max(squares.mean(), 1e-12)
    paths = np.empty((len(_GRID), len(squares)))
    for path, (reaction, memory) in zip(paths, _GRID, strict=True):
        _follow(squares, reaction, memory, False, path)
    paths /= paths.mean(axis=1, keepdims=True)
    ratios = squares / paths
    # Dividing by the ratios' variance makes this a likelihood whatever their tails or number of columns.
    fits = -np.sum(np.log(paths) + ratios, axis=1)
    fits = (fits - fits.max()) / max(ratios[fits.argmax()].var(), 0.02)
    chances = np.exp(np.maximum(fits, -700.0)) * np.append(
        1 - prior, np.full(len(_GRID) - 1, prior / (len(_GRID) - 1))
    )
    return chances / chances.sum(), paths[chances.argmax()]


@kernel
def _follow(squares: Floats, reaction: float, memory: float, are_shocks: bool, variances: Floats) -> None:
    variance = 1.0
    for t in range(len(squares)):
        variances[t] = variance
        square = min(squares[t] * variance if are_shocks else squares[t], _LARGEST_SQUARE * variance)
        variance = 1.0 - reaction - memory + reaction * square + memory * variance
