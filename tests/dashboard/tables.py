"""A simulated table with a known answer to each analysis, under names that look like markup."""

import csv

import numpy as np

IMAGE = "<img src=x onerror=alert(1)>"
# plotly would draw this in bold, as a link, with an ampersand and with a value filled in.
MARKUP = '<b>a</b> <a href="/x">&amp;</a>, %{y} $x$ </script>'
WILD_ROW = 50
CHANGE_ROW = 301


def write_table(path, count=400):
    """IMAGE is 3 + 2 MARKUP but in one wild row; `heat` jumps; `stock` is refilled whenever it is low."""
    rng = np.random.default_rng(7)
    steps = np.arange(count)
    x, fault = rng.standard_normal(count), steps >= CHANGE_ROW - 1
    x[WILD_ROW - 1] = 0  # wild in its response alone
    y = 3 + 2 * x + 0.3 * rng.standard_normal(count)
    y[WILD_ROW - 1] += 30
    stock = [100.0]
    for use in rng.normal(20, 3, count - 1):
        stock.append(stock[-1] - use + 70 * (stock[-1] < 45))
    columns = {
        "time": np.datetime64("2026-03-01T00:00:00") + 60 * steps,
        MARKUP: x,
        IMAGE: y,
        "heat": rng.standard_normal(count) + 6 * fault,
        "fault": fault.astype(int),
        "stock": stock,
    }
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return path
