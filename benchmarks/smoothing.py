"""Speed of the kernel CDF, the density and ROC analysis, beside scikit-learn and R's ks and pROC."""

import math
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks._timing import arguments, cpu_seconds, print_table
from depthwatch._inputs import Bools, Floats
from depthwatch.smoothing import compare_roc, kernel_cdf, kernel_density, roc_curve

TARGET = 2.0
GRID_POINTS = 401  # what ks evaluates by default

R_CALLS = {
    "ks::kcde": "ks::kcde(x)",
    "ks::kde": "ks::kde(x)",
    "ks::kroc": "ks::kroc(first[y == 0], first[y == 1])",
    "pROC::roc.test": "pROC::roc.test(curve(first), curve(second), paired = TRUE, method = 'delong')",
}
R_SETUP = """
data <- matrix(readBin(commandArgs(TRUE)[1], "double", 1e7), ncol = 4)
x <- data[, 1]; first <- data[, 2]; second <- data[, 3]; y <- data[, 4]
curve <- function(score) pROC::roc(y, score, levels = c(0, 1), direction = "<")
seconds <- function(work) {
  work()
  loops <- max(1, 2000 %/% length(x))
  min(replicate(3, sum(system.time(for (i in seq_len(loops)) work())[1:2]))) / loops
}
"""


def draw(n: int) -> tuple[Floats, Floats, Floats, Bools]:
    """Return Exp(1) values, two scores of the same cases, and their labels."""
    rng = np.random.default_rng(n)
    labels = rng.random(n) < 0.4
    first = rng.gamma(1 + 2 * labels)
    return rng.exponential(size=n), first, first + rng.exponential(size=n), labels


def our_calls(x: Floats, first: Floats, second: Floats, labels: Bools) -> dict[str, Callable[[], object]]:
    grid = np.linspace(0, x.max(), GRID_POINTS)

    def smoothed() -> object:
        curve = roc_curve(first, labels, lower=0).smoothed
        return curve.auc, curve.tpr

    return {
        "AUC with interval": lambda: roc_curve(first, labels).auc_interval,
        "CDF": lambda: kernel_cdf(x, lower=0)(grid),
        "Density": lambda: kernel_density(x, lower=0)(grid),
        "Smoothed ROC with its area": smoothed,
        "Paired test": lambda: compare_roc(roc_curve(first, labels), roc_curve(second, labels), paired=True),
    }


def r_seconds(data: tuple[Floats, Floats, Floats, Bools]) -> dict[str, float]:
    """Time the R peers on the same data; NaN for all of them without R, ks and pROC."""
    script = R_SETUP + "".join(f"cat(seconds(function() {call}), '')\n" for call in R_CALLS.values())
    if shutil.which("Rscript"):
        with tempfile.TemporaryDirectory() as folder:
            data_file, script_file = Path(folder, "data.bin"), Path(folder, "peers.R")
            np.array(data, dtype=np.float64).tofile(data_file)
            script_file.write_text(script)
            done = subprocess.run(["Rscript", script_file, data_file], capture_output=True, text=True)
        if done.returncode == 0:
            return dict(zip(R_CALLS, map(float, done.stdout.split()), strict=True))
    return dict.fromkeys(R_CALLS, math.nan)


def beside_peers(sizes: list[int]) -> Iterator[list[object]]:
    for n in sizes:
        data = draw(n)
        peers = {"roc_auc_score": cpu_seconds(partial(roc_auc_score, data[3], data[1])), **r_seconds(data)}
        for (task, work), (peer, theirs) in zip(our_calls(*data).items(), peers.items(), strict=True):
            ours = cpu_seconds(work)
            verdict = (
                "peer did not run" if math.isnan(theirs) else "met" if theirs >= TARGET * ours else "MISSED"
            )
            yield [task, n, 1e3 * ours, peer, 1e3 * theirs, theirs / ours, verdict]


def growth(sizes: list[int]) -> Iterator[list[object]]:
    for n in sizes:
        data = draw(n)
        spiked = np.random.default_rng(n).gamma(0.5, size=n)
        calls = [*our_calls(*data).values(), partial(kernel_cdf, spiked, lower=0)]
        yield [n, *(1e9 * cpu_seconds(work, repeats=3, budget=1) / (n * math.log2(n)) for work in calls)]


def main() -> None:
    quick = arguments(__doc__).parse_args().quick
    warm = our_calls(*draw(100))
    for work in warm.values():
        work()
    header = ["Task", "n", "ms", "Peer", "Peer ms", "Ratio", f"Target {TARGET:g}x"]
    print_table("Smoothing and ROC speed", header, beside_peers([1000] if quick else [100, 100_000]))
    sizes = [10**power for power in range(4, 6 if quick else 8)]
    print_table("Nanoseconds per n log2 n", ["n", *warm, "CDF of Gamma(0.5)"], growth(sizes))


if __name__ == "__main__":
    main()
