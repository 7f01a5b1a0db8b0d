"""The published tables with their expected fits, and simulated problems."""

import json
from pathlib import Path

import numpy as np

EXPECTED = json.loads(Path(__file__).with_name("expected.json").read_text())
CASES = {case["name"]: case for case in EXPECTED["cases"]}
EDGE_CASES = {case["name"]: case for case in EXPECTED["edge_cases"]}
HIGH_BREAKDOWN = ["s", "mm", "lts", "lms"]


def table(case):
    return np.array(case["X"], dtype=float), np.array(case["y"], dtype=float)


def assert_matches(ours, expected, tolerance):
    """Compare entry by entry; a tiny entry is judged against a thousandth of the largest."""
    size = np.abs(expected)
    allowed = tolerance * np.maximum(size, 0.001 * size.max())
    assert (np.abs(np.subtract(ours, expected)) <= allowed).all(), f"{ours} is not {expected}"


def contaminated(seed, n, predictors, share=0.2, spread=1.0):
    """Return x and y with all coefficients 1. The first `share` of the rows are bad leverage points."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, predictors))
    y = 1 + x.sum(axis=1) + rng.standard_normal(n)
    bad = round(share * n)
    x[:bad] *= spread
    x[:bad, 0] += 10
    y[:bad] = -100 + 10 * spread * rng.standard_normal(bad)
    return x, y
