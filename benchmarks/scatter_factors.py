"""Rebuild the table of small-sample factors that `robust_scatter` reads. Run it when an estimator changes."""

import argparse
import json
from pathlib import Path

from depthwatch.scatter import _calibration

TABLE = Path(_calibration.__file__).with_name("_factors.json")
METHODS = ("mcd", "mve", "s", "m", "depth")
WIDTHS = (1, 2, 3, 4, 6, 9, 13, 20, 30, 50)
# Even values of n - p: of two sizes with the same subset size, these leave out more rows.
EXCESS_ROWS = (2, 4, 6, 10, 16, 24, 40, 64, 128, 256, 600, 2_000)


def tabulate(method: str) -> dict[str, list[list[float]]]:
    table: dict[str, list[list[float]]] = {}
    for p in WIDTHS:
        rows = (30_000 if method == "mcd" else 10_000) * min(1.0, (5 / p) ** 0.75)
        table[str(p)] = []
        sizes = [p + excess for excess in EXCESS_ROWS]
        for n in [3 * p, *(size for size in sizes if size > 3 * p)] if method == "s" else sizes:
            factors = _calibration.simulate(method, n, p, runs=min(600, max(3, round(rows / n))))
            table[str(p)].append([n, *(float(f"{factor:.4g}") for factor in factors)])
        print(method, p, table[str(p)], flush=True)
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    for method in parser.parse_args().methods:
        table = tabulate(method)
        stored = (json.loads(TABLE.read_text()) if TABLE.exists() else {}) | {method: table}
        text = json.dumps(stored, separators=(",", ":"))
        TABLE.write_text(text.replace("]],", "]],\n").replace("]]},", "]]},\n") + "\n")


if __name__ == "__main__":
    main()
