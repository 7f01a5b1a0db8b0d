"""Time robust regression beside R's lmrob, ltsReg, rlm and lqs, and measure its memory."""

import resource
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np

from benchmarks._regression import PEERS, fit_in_r, with_bad_leverage
from benchmarks._timing import arguments, cpu_seconds, print_table
from depthwatch._inputs import Floats
from depthwatch.regression import robust_regression
from depthwatch.regression._descent import s_scale

SIZES = [(100, 3), (1_000, 5), (10_000, 10), (100_000, 10)]
TARGETS = {"mm": (1, 2, 3, 3), "lts": (1, 2, 3, 3), "huber": (2, 2, 2, 2), "lms": (2, 2, 2)}


def objective(method: str, x: Floats, y: Floats, coef: Floats) -> float:
    """Judge anyone's coefficients by one rule: the S-scale, the trimmed sum or the h-th squared residual."""
    residuals = y - coef[0] - x @ coef[1:]
    if method == "mm":
        return s_scale(residuals, len(coef), 1.0, 1e-10)
    squares = np.sort(residuals**2)[: (len(y) + len(coef) + 1) // 2]
    return float(squares.sum() if method == "lts" else squares[-1])


def speeds(quick: bool) -> Iterator[list[object]]:
    rng = np.random.default_rng(2026)
    for method, targets in TARGETS.items():
        for (n, p), target in zip(SIZES[: 2 if quick else None], targets, strict=False):
            is_long = n * (10 if method == "lms" else 1) >= 100_000
            problems = [
                with_bad_leverage(rng, n, p, 0.2) for _ in range(1 if is_long and method == "lms" else 3)
            ]
            theirs = fit_in_r(method, problems, repeats=1 if is_long else 3)
            seconds, ratios = [], []
            for (x, y), peer in zip(problems, theirs, strict=True):
                work = partial(robust_regression, x, y, method=method)
                fit = work()
                seconds.append(cpu_seconds(work, repeats=1 if is_long else 3, batch=0.05))
                ours = fit.coef if fit.raw_coef is None else fit.raw_coef
                ratios.append(objective(method, x, y, ours) / objective(method, x, y, peer[-p:]))
            own, other = float(np.mean(seconds)), float(theirs[:, 0].mean())
            quality = "" if method == "huber" else f"{max(ratios):.5f}"
            yield [
                method,
                f"{n:,} x {p}",
                1e3 * own,
                PEERS[method],
                1e3 * other,
                other / own,
                target,
                quality,
            ]


def memory(method: str, n: int) -> list[object]:
    """Run in a fresh process: the growth of its peak resident memory counts the data as well."""
    rng = np.random.default_rng(1)
    robust_regression(*with_bad_leverage(rng, 2000, 10, 0.2), method=method).outlier_map()
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    x, y = with_bad_leverage(rng, n, 10, 0.2)
    fits = []
    seconds = cpu_seconds(lambda: fits.append(robust_regression(x, y, method=method)), repeats=1)
    peaks = [resource.getrusage(resource.RUSAGE_SELF).ru_maxrss]
    fits[0].outlier_map()
    peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    size = x.nbytes + y.nbytes
    return [method, seconds, size / 1e6, *(1024 * (peak - before) / size for peak in peaks), 5]


def main() -> None:
    quick = arguments(__doc__).parse_args().quick
    n = 200_000 if quick else 1_000_000
    # First, because a child process starts with its parent's peak.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        print_table(
            f"Regression, {n:,} x 10: peak memory over the data's size, the data included",
            ["Method", "CPU s", "Data, MB", "Fit", "With the outlier map", "Target"],
            pool.map(partial(memory, n=n), ["mm", "lts", "huber"]),
        )
    print_table(
        "Regression with 20% bad leverage points",
        ["Method", "Rows x p", "ms", "Peer", "Peer ms", "Ratio", "Target", "Worst objective / peer's"],
        speeds(quick),
    )


if __name__ == "__main__":
    main()
