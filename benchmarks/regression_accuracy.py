"""How often bad leverage points capture MM and LTS, beside R, and how often MM's intervals cover."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from benchmarks._regression import fit_in_r, with_bad_leverage
from benchmarks._timing import arguments, print_table
from depthwatch.regression import robust_regression

ROWS = 200
_CAPTURED = 2.0  # the error in x1's slope; the outliers pull it by about 11


def captures(trials: int, spread: float) -> Iterator[list[object]]:
    rng = np.random.default_rng(31)
    for p, share in product((5, 10, 20), (0.3, 0.4)):
        problems = [with_bad_leverage(rng, ROWS, p, share, spread) for _ in range(trials)]
        row: list[object] = [p, f"{share:.0%}"]
        for method in ("mm", "lts"):
            ours = np.array([robust_regression(x, y, method=method).coef[1] for x, y in problems])
            theirs = fit_in_r(method, problems)[:, 2]
            row += [f"{np.mean(np.abs(slopes - 1) > _CAPTURED):.0%}" for slopes in (ours, theirs)]
        yield row


def coverage(trials: int) -> Iterator[list[object]]:
    rng = np.random.default_rng(32)
    for p in (2, 5, 10):
        row: list[object] = [p]
        for errors in (rng.standard_normal((trials, ROWS)), rng.standard_t(3, (trials, ROWS))):
            covered = []
            for error in errors:
                x = rng.standard_normal((ROWS, p - 1))
                lower, upper = robust_regression(x, 1 + x.sum(axis=1) + error).interval(0.95)
                covered.append((lower <= 1) & (upper >= 1))
            row.append(f"{np.mean(covered):.1%}")
        yield row


def main() -> None:
    quick = arguments(__doc__).parse_args().quick
    header = ["p", "Outliers", "MM", "lmrob", "LTS", "ltsReg"]
    trials = 10 if quick else 100
    print_table(
        f"Captured by distant bad leverage points, {trials} trials (target 5%)", header, captures(trials, 1.0)
    )
    trials //= 2
    print_table(f"Captured by a tight cluster of them, {trials} trials", header, captures(trials, 0.01))
    trials = 200 if quick else 2000
    title = f"Coverage of MM's 95% intervals, {trials:,} trials (target 93 to 97%)"
    print_table(title, ["p", "Normal errors", "t(3) errors"], coverage(trials))


if __name__ == "__main__":
    main()
