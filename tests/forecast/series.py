"""Simulated series for the forecasting tests and benchmarks."""

import numpy as np

_BURN_IN = 50


def three_regimes(n, rng):
    """A threshold autoregression that changes at -1 and at 1."""
    y = [0.0]
    for shock in 0.6 * rng.normal(size=n + _BURN_IN - 1):
        x = y[-1]
        y.append(shock + (-0.8 * x - 0.5 if x < -1 else 0.8 * x + 0.3 if x <= 1 else -0.6 * x + 0.5))
    return np.array(y[_BURN_IN:])


def linear(n, rng, first=0.6, second=-0.3):
    y = [0.0, 0.0]
    for shock in rng.normal(size=n + _BURN_IN - 2):
        y.append(first * y[-1] + second * y[-2] + shock)
    return np.array(y[_BURN_IN:])


def wave(n, period):
    return np.sin(2 * np.pi * np.arange(n) / period)


def thresholds(node):
    if not hasattr(node, "threshold"):
        return []
    return [*thresholds(node.below), node.threshold, *thresholds(node.at_or_above)]


def recovers_three_regimes(tree):
    found = thresholds(tree.root)
    return len(found) == 2 and np.allclose(found, [-1, 1], atol=0.3)
