"""The monitor's speed in the library, beside MDFocus and beside recomputing each window in numpy."""

import gc
import tracemalloc
from collections import deque
from functools import cache

import numpy as np

from benchmarks._timing import arguments, cpu_seconds, print_table
from benchmarks.peers import mdfocus_statistics
from benchmarks.processes import arma
from depthwatch import Monitor
from depthwatch.monitor import warm_up
from tests.monitor import naive

PEER_ROWS = 30_000


def rows_of(n, d=10, seed=0):
    return np.random.default_rng([seed, d]).standard_normal((n, d))


@cache
def peer_seconds():
    """Return the CPU time that MDFocus takes for 30,000 rows of ten columns."""
    rows = rows_of(PEER_ROWS)
    return cpu_seconds(lambda: deque(mdfocus_statistics(rows), maxlen=0), repeats=3)


def row_seconds(monitor, rows, batch):
    batches = [rows[start : start + batch] for start in range(0, len(rows), batch)]
    return cpu_seconds(lambda: deque(map(monitor.update, batches), maxlen=0)) / len(rows)


def fit_time(options):
    warm_up()
    references = {
        "independent": rows_of(2000),
        "dependent": arma(10, [0.7], correlation=0.4)(np.random.default_rng(0), 2000),
    }
    seconds = {
        name: cpu_seconds(lambda rows=rows: Monitor.fit(rows), repeats=3) for name, rows in references.items()
    }
    print_table(
        "Fitting 2,000 x 10 (target: no longer than MDFocus takes for 30,000 rows)",
        ["Rows", "Seconds", "MDFocus", "Ratio"],
        ([name, own, peer_seconds(), peer_seconds() / own] for name, own in seconds.items()),
    )


def throughput():
    monitor, peer = Monitor.fit(rows_of(2000)), PEER_ROWS / peer_seconds()
    rates = {
        batch: 1 / row_seconds(monitor, rows_of(min(10_000 * batch, 100_000), seed=1), batch)
        for batch in (1, 10, 1000)
    }
    print_table(
        "Monitor.update at d = 10 (targets: 1x for single rows, 10x for batches)",
        ["Rows a call", "Rows a second", "MDFocus", "Ratio"],
        ([batch, rate, peer, rate / peer] for batch, rate in rates.items()),
    )


def against_numpy():
    reference, live = rows_of(2000), rows_of(20_000, seed=1)
    own = row_seconds(Monitor.fit(reference, step=1, directions=256), live, 1000)
    directions = rows_of(10, 256)

    def recompute():
        for end in range(100, 300):
            window = live[end - 100 : end]
            x, y = window @ directions, reference[::20] @ directions
            z = np.vstack([x, y])
            in_x, in_y = naive.projection_depth(z, x), naive.projection_depth(z, y)
            np.sum(np.abs(in_x - in_y) > 0.03), naive.d2(in_y[:100], in_y[100:])
            weights = np.minimum(1, 40 / (1 / in_x[:100] - 1) ** 2)
            np.average(window, axis=0, weights=weights), np.cov(window, rowvar=False, aweights=weights)

    plain = cpu_seconds(recompute) / 200
    print_table(
        "A window at step = 1, d = 10, 256 directions, all charts included (target: 25x)",
        ["Microseconds", "Plain numpy", "Ratio"],
        [[1e6 * own, 1e6 * plain, plain / own]],
    )


def growth(quick):
    def line(d, window):
        reference, fitted = rows_of(2000, d), []
        fit = cpu_seconds(lambda: fitted.append(Monitor.fit(reference, window=window)), repeats=1)
        return d, window, 1e6 * row_seconds(fitted[0], rows_of(10_000, d, seed=1), 1000), fit

    sizes = [(2, 100), (10, 100), (10, 300), (10, 1000), (50, 100), *([] if quick else [(200, 100)])]
    print_table(
        "Growth",
        ["Columns", "Window", "Microseconds a row", "Seconds to fit"],
        (line(*size) for size in sizes),
    )


def memory():
    monitor, rng, lines = Monitor.fit(rows_of(2000)), np.random.default_rng(1), []
    tracemalloc.start()
    for batch in range(1, 1001):
        monitor.update(rng.standard_normal((1000, 10)))
        if batch in (10, 100, 1000):
            gc.collect()
            lines.append(
                [1000 * batch, tracemalloc.get_traced_memory()[0] // 1000, len(monitor.state()) // 1000]
            )
    tracemalloc.stop()
    print_table("Memory", ["Rows", "kB allocated since the fit", "kB of state"], lines)


if __name__ == "__main__":
    options = arguments(__doc__).parse_args()
    fit_time(options)
    throughput()
    against_numpy()
    growth(options.quick)
    memory()
