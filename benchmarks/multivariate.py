"""Speed of robust scatter and depth beside R (robustbase, rrcov, ddalpha, MASS) and scikit-learn."""

import shutil
import subprocess
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.covariance import MinCovDet

from benchmarks._timing import arguments, cpu_seconds, print_table
from depthwatch import data_depth, project, robust_scatter

OURS = {
    "mcd": robust_scatter,
    "s": partial(robust_scatter, method="s"),
    "mve": partial(robust_scatter, method="mve"),
    "projection": partial(data_depth, directions=256),
    "halfspace": partial(data_depth, kind="halfspace", directions=256),
    "exact_halfspace": partial(data_depth, kind="halfspace", exact=True),
    "simplicial": partial(data_depth, kind="simplicial", exact=True),
    "zonoid": partial(data_depth, kind="zonoid", exact=True),
    "spatial": partial(data_depth, kind="spatial", exact=True),
    "sammon": partial(project, method="sammon"),
}
# The job, the peer's name, the table's shape, and the ratio aimed at.
RACES = [
    ("mcd", "covMcd", (100, 3), 2),
    ("mcd", "covMcd", (1_000, 5), 2),
    ("mcd", "covMcd", (10_000, 10), 2),
    ("mcd", "MinCovDet", (10_000, 10), 20),
    ("mcd", "covMcd", (100_000, 10), 2),
    ("mcd", "covMcd", (100_000, 20), 2),
    ("s", "CovSest", (1_000, 5), 2),
    ("mve", "CovMve", (1_000, 5), 2),
    ("projection", "ddalpha", (100, 3), 2),
    ("projection", "ddalpha", (10_000, 10), 5),
    ("halfspace", "ddalpha", (100, 3), 2),
    ("halfspace", "ddalpha", (10_000, 10), 5),
    ("exact_halfspace", "ddalpha", (1_000, 2), 2),
    ("exact_halfspace", "ddalpha", (100, 3), 2),
    ("simplicial", "ddalpha", (1_000, 2), 2),
    ("zonoid", "ddalpha", (1_000, 5), 2),
    ("spatial", "ddalpha", (1_000, 5), 2),
    ("sammon", "MASS", (1_000, 10), 2),
]


def table(n, p):
    """Correlated normal rows, a fifth of them moved by 10 in every column."""
    rng = np.random.default_rng([n, p])
    x = rng.standard_normal((n, p)) + 0.5 * rng.standard_normal((n, 1))
    x[rng.permutation(n)[: n // 5]] += 10
    return x


def peer_run(job, peer, x):
    """Return the peer's CPU-seconds and its median objective."""
    if peer == "MinCovDet":
        model = MinCovDet(random_state=0)
        seconds = cpu_seconds(lambda: model.fit(x), budget=2)
        return seconds, np.linalg.slogdet(np.cov(x[model.raw_support_].T))[1]
    with tempfile.NamedTemporaryFile() as file:
        x.tofile(file.name)
        command = ["Rscript", Path(__file__).with_suffix(".R"), file.name, str(x.shape[1]), job]
        output = subprocess.run(command, capture_output=True, check=True).stdout
    return tuple(map(float, output.split()[-2:]))


def races(quick):
    for job, peer, (n, p), target in RACES:
        if (quick and n > 1_000) or (peer != "MinCovDet" and not shutil.which("Rscript")):
            continue
        x = table(n, p)
        result = OURS[job](x)
        ours = cpu_seconds(partial(OURS[job], x), batch=0.05)
        theirs, objective = peer_run(job, peer, x)
        own = getattr(result, "stress", None) or getattr(result, "objective", None)
        objectives = "" if np.isnan(objective) else f"{own:.5f}, {objective:.5f}"
        yield (
            job.replace("_", " "),
            f"{n:,} x {p}",
            1e3 * ours,
            peer,
            1e3 * theirs,
            theirs / ours,
            target,
            objectives,
        )


def growth(quick):
    tables = [table(n, 10) for n in ((10_000, 100_000) if quick else (100_000, 1_000_000))]
    for job in ("mcd", "projection", "halfspace"):
        seconds, peaks = [cpu_seconds(partial(OURS[job], x), budget=2) for x in tables], []
        for x in tables:
            tracemalloc.start()
            OURS[job](x)
            peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
            tracemalloc.stop()
        yield job, len(tables[0]), *seconds, seconds[1] / seconds[0], *peaks, peaks[1] / peaks[0]


def main():
    quick = arguments(__doc__).parse_args().quick
    if not shutil.which("Rscript"):
        print("Rscript was not found, so the R peers are skipped.")
    header = ("Job", "Table", "Ours, ms", "Peer", "Peer, ms", "Ratio", "Target", "Objective: ours, peer")
    print_table("Scatter, depth and mapping", header, races(quick))
    header = (
        "Job",
        "Rows",
        "Seconds",
        "With 10 times the rows",
        "Growth",
        "Peak MB",
        "With 10 times",
        "Growth",
    )
    print_table("Growth with the number of rows, 10 columns", header, growth(quick))


if __name__ == "__main__":
    main()
