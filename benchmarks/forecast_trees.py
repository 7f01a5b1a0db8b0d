"""What the autoregressive trees recover from known models, and how their time grows with the series."""

import numpy as np
from statsmodels.datasets import sunspots

from benchmarks._timing import arguments, cpu_seconds, print_table
from depthwatch.forecast import art_forecast, backtest
from tests.forecast import series


def structure(runs, rng):
    trees = (art_forecast(series.three_regimes(500, rng), horizon=1).tree for _ in range(runs))
    share = np.mean([series.recovers_three_regimes(tree) for tree in trees])
    yield "Three regimes recovered, both thresholds within 0.3, n = 500", f"{share:.1%}", "at least 85%"
    for n in (200, 500, 2_000):
        share = np.mean(
            [art_forecast(series.linear(n, rng), horizon=1).tree.n_leaves > 1 for _ in range(runs)]
        )
        yield f"Linear Gaussian AR(2) split, n = {n:,}", f"{share:.1%}", "at most 1%"
    for n, noise in ((30, 1), (60, 3), (200, 1), (200, 20)):
        lines = (np.arange(n) + noise * rng.normal(size=n) for _ in range(runs))
        kept = np.mean([np.diff(art_forecast(y, horizon=12).median).mean() for y in lines])
        yield f"Slope 1 kept over 12 steps, n = {n}, noise sd {noise}", f"{kept:.0%}", "at least 90%"
    yearly = sunspots.load_pandas().data.query("YEAR <= 1988")["SUNACTIVITY"].to_numpy()
    rmse = {
        m: backtest(yearly, horizon=1, origins=68, method=m)[0].forecast.rmse for m in ("auto", "tree", "ar")
    }
    for method in ("auto", "tree"):
        result = f"{rmse[method]:.1f} against {rmse['ar']:.1f} ({rmse[method] / rmse['ar'] - 1:+.0%})"
        yield f"Sunspots 1921 to 1988, one-step RMSE, `{method}` against `ar`", result, "-10% or better"


def timings(sizes, rng):
    for n in sizes:
        inputs = [
            series.three_regimes(n, rng),
            series.linear(n, rng) + 3 * series.wave(n, 24),
            rng.standard_t(3, n).cumsum(),
            rng.normal(size=(n, 5)).cumsum(axis=0),
        ]
        yield n, *(1_000 * cpu_seconds(lambda y=y: art_forecast(y, horizon=24), budget=2) for y in inputs)


def main():
    quick = arguments(__doc__).parse_args().quick
    rng = np.random.default_rng(2002)
    runs = 100 if quick else 1_000
    print_table(f"Known models, {runs:,} runs each", ["Measure", "Result", "Target"], structure(runs, rng))
    header = ["Points", "Three regimes", "Seasonal", "Heavy-tailed walk", "Five walks"]
    sizes = [100, 1_000, 10_000] if quick else [100, 1_000, 10_000, 100_000]
    print_table("CPU ms to fit and forecast 24 steps", header, timings(sizes, rng))


if __name__ == "__main__":
    main()
