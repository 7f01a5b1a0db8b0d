"""Size and power of D1 and D2 on the two-regime model, after Kosiorowski (2013).

Each run has 10,000 rows, windows of 100, and a reference window of 100 rows from each regime. A
statistic rejects outside the 5% and 95% quantiles that it has with no change, so its size is 10%.
"""

from pathlib import Path

import numpy as np

from benchmarks._timing import print_table
from benchmarks.processes import with_outliers
from depthwatch.monitor import MonitorSettings
from depthwatch.monitor._frame import directions_for, fit_frame, window_of
from depthwatch.monitor._window import judge
from depthwatch.simulate import charme, published_regimes

ALTERNATIVES = [(0, 1), (0.5, 1), (1, 1), (1.5, 1), (0, 1.5), (0, 2), (0, 2.5)]
OUTLIER_SHARES = (0.0, 0.05)
ROWS, WINDOW = 10_000, 100
FIGURE = Path(__file__).parent / "results" / "published-study.png"


def one_run(shift, scale, rng):
    """Return D1 and D2 as [outlier share][regime of the reference][window][statistic]."""
    settings, regimes = MonitorSettings(), published_regimes(shift=shift, scale=scale)
    live = charme(ROWS, regimes, rng=rng).rows
    references = [charme(WINDOW, [regime], rng=rng).rows for regime in regimes]
    found = []
    for share in OUTLIER_SHARES:
        rows, each = with_outliers(rng, live, share), []
        for reference in references:
            lens, frame = fit_frame(
                reference, *np.zeros((2, 2), bool), directions_for(settings, 2, rng), settings, rng
            )
            each.append(
                [
                    judge(frame, window_of(frame, part))
                    for part in np.split(rows - lens.origin, ROWS // WINDOW)
                ]
            )
        found.append(each)
    return found


def run(options):
    runs, rng = 20 if options.quick else 500, np.random.default_rng(2013)

    def study(shift, scale):
        return np.array([one_run(shift, scale, rng) for _ in range(runs)])

    low, high = np.quantile(study(0, 1), [0.05, 0.95], axis=(0, 2, 3))[:, :, None, None]
    rejected = np.array(
        [np.mean(((found := study(*each)) < low) | (found > high), axis=(0, 3)) for each in ALTERNATIVES]
    )
    labels = [
        "none (size)",
        *(f"mu = {shift}" if shift else f"C = {scale}" for shift, scale in ALTERNATIVES[1:]),
    ]
    print_table(
        "Share of windows rejected, against regime 1 / regime 2",
        ["Change", "D1", "D2", "D1, 5% outliers", "D2, 5% outliers"],
        (
            [label, *(f"{shares[o, 0, s]:.2f} / {shares[o, 1, s]:.2f}" for o in range(2) for s in range(2))]
            for label, shares in zip(labels, rejected, strict=True)
        ),
    )
    _draw(rejected)


def _draw(rejected):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 5.5), layout="constrained")
    axes = figure.subplots(2, 2, sharey=True)
    families = (("location, mu", 0, [0, 1, 2, 3]), ("scale, C", 1, [0, 4, 5, 6]))
    for regime in range(2):
        for axis, (name, which, cases) in zip(axes[regime], families, strict=True):
            sizes = [ALTERNATIVES[case][which] for case in cases]
            for s, marker in enumerate("os"):
                for o, style in enumerate(("-", "--")):
                    label = f"D{s + 1}" + ", 5% outliers" * o
                    axis.plot(sizes, rejected[cases, o, regime, s], f"C{s}{marker}{style}", label=label)
            axis.axhline(0.1, color="grey", linewidth=0.8)
            axis.set(xlabel=name, xticks=sizes, ylim=(0, 1), title=f"Reference from regime {regime + 1}")
        axes[regime, 0].set_ylabel("windows rejected")
    axes[0, 0].legend(frameon=False)
    FIGURE.parent.mkdir(exist_ok=True)
    figure.savefig(FIGURE, dpi=90)
    print(f"\nThe figure is in {FIGURE.relative_to(Path(__file__).parent.parent)}.")
