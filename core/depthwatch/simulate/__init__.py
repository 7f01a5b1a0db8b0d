"""Simulated streams with known changes."""

from depthwatch.simulate._charme import (
    CharmeStream,
    Regime,
    Simulation,
    charme,
    published_regimes,
    two_regimes,
)

__all__ = ["CharmeStream", "Regime", "Simulation", "charme", "published_regimes", "two_regimes"]
