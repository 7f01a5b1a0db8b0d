"""The definitions, written for clarity."""

import numpy as np
from scipy.spatial.distance import pdist, squareform


def stress(x, coordinates):
    before, after = pdist(x), pdist(coordinates)
    return np.sum((before - after) ** 2 / before) / before.sum()


def density_index(scores, index):
    grid, step = np.linspace(-8, 8, 4_001, retstep=True)
    bandwidth = 0.9 * len(scores) ** -0.2
    density = _normal((grid - scores[:, None]) / bandwidth).mean(axis=0) / bandwidth
    return step * np.sum(density**2 if index == "density" else _normal(grid) * (density - _normal(grid)) ** 2)


def neighbour_index(scores):
    distances = pdist(scores[:, None])
    return distances.mean() / np.sort(squareform(distances), axis=1)[:, 1].mean()


def _normal(t):
    return np.exp(-(t**2) / 2) / np.sqrt(2 * np.pi)
