"""False flags and bias of `robust_scatter` on clean data, and how often outliers capture its default."""

import numpy as np

from benchmarks._timing import arguments, print_table
from depthwatch import robust_scatter
from depthwatch.scatter import METHODS

SIZES = [(20, 1), (20, 2), (20, 3), (20, 5), (21, 10), (30, 8), (50, 5), (55, 25), (100, 3), (100, 10)]
SIZES += [(200, 2), (200, 20), (1_000, 7)]
# The outliers' spread, and whether they move in every column (by 10) or only one (by 12).
PATTERNS = {"distant": (1.0, True), "tight": (0.01, True), "distant, one column": (1.0, False)}
PATTERNS["tight, one column"] = (0.01, False)


def clean(method, n, p, rows, rng):
    """Return the percentage of rows flagged, and the mean variance over that of the same samples."""
    samples = rng.standard_normal((max(5, rows // n), n, p))
    fits = [robust_scatter(x, method=method) for x in samples]
    variance = np.mean([fit.scatter.diagonal() for fit in fits]) / samples.var(axis=1, ddof=1).mean()
    return 100 * float(np.mean([fit.outliers for fit in fits])), float(variance)


def clean_table(rows, rng):
    for method in METHODS:
        sizes = [(n, p) for n, p in SIZES if method not in ("bacon", "s") or n > 3 * p + 1]
        share = 1 if method == "mcd" else 2
        flagged, variance = np.transpose([clean(method, n, p, rows // share, rng) for n, p in sizes])
        worst = "{} x {}".format(*sizes[flagged.argmax()])
        yield method, flagged.mean(), flagged.max(), worst, variance.min(), variance.max()


def is_captured(p, share, spread, everywhere, mixed, rng):
    """A fit is captured if it leaves any outlier unflagged, or flags over a tenth of the clean rows."""
    x, count = rng.standard_normal((200, p)), int(share * 200)
    x[:count] = spread * x[:count] + (10 if everywhere else 12 * np.eye(p)[0])
    outliers = robust_scatter(x @ rng.standard_normal((p, p)) if mixed else x).outliers
    return not outliers[:count].all() or outliers[count:].mean() > 0.1


def capture_table(trials, rng):
    cells = [(p, share) for p in (5, 10, 20) for share in (0.3, 0.4)]
    for mixed in (False, True):
        for name, pattern in PATTERNS.items():
            counts = [sum(is_captured(*cell, *pattern, mixed, rng) for _ in range(trials)) for cell in cells]
            yield name + (", columns mixed at random" if mixed else ""), *map(int, counts)


def main():
    quick = arguments(__doc__).parse_args().quick
    rng = np.random.default_rng(2_718)
    header = ("Method", "Flagged, mean %", "Most %", "At", "Variance ratio, least", "Most")
    print_table(
        "Clean normal rows (aims: 5% at most; 0.95 to 1.05)",
        header,
        clean_table(1_000 if quick else 8_000, rng),
    )
    trials = 5 if quick else 40
    header = ("Outliers", *(f"p = {p}, {share}%" for p in (5, 10, 20) for share in (30, 40)))
    print_table(f"Fits captured, of {trials} at n = 200", header, capture_table(trials, rng))


if __name__ == "__main__":
    main()
