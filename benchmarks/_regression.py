"""Simulated regression problems, and R's fits to them."""

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from depthwatch._inputs import Floats

PEERS = {"mm": "lmrob", "lts": "ltsReg", "huber": "rlm", "lms": "lqs"}


def with_bad_leverage(
    rng: np.random.Generator, n: int, p: int, share: float, spread: float = 1.0
) -> tuple[Floats, Floats]:
    """Return x and y with p coefficients, all 1. In `share` of the rows x1 moves by 10 and y nears -100."""
    x = rng.standard_normal((n, p - 1))
    y = 1 + x.sum(axis=1) + rng.standard_normal(n)
    bad = rng.choice(n, round(share * n), replace=False)
    x[bad] *= spread
    x[bad, 0] += 10
    y[bad] = -100 + 10 * spread * rng.standard_normal(len(bad))
    return x, y


def fit_in_r(method: str, problems: Sequence[tuple[Floats, Floats]], repeats: int = 1) -> Floats:
    """Return a row for each problem: CPU seconds, the p coefficients, then the p raw ones."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "problems")
        np.array([np.vstack([y, x.T]) for x, y in problems]).tofile(path)
        sizes = [*problems[0][0].shape, len(problems), repeats]
        printed = subprocess.check_output(
            ["Rscript", str(Path(__file__).with_name("regression.R")), str(path), method, *map(str, sizes)],
            text=True,
        )
    return np.loadtxt(printed.splitlines(), ndmin=2)
