"""Squared error of the smoothed CDF and ROC curve on known distributions, relative to the empirical ones."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import stats
from scipy.optimize.elementwise import find_root

from benchmarks._timing import arguments, print_table
from depthwatch._inputs import Floats
from depthwatch.smoothing import kernel_cdf, roc_curve

SAMPLES = {20: 2000, 100: 2000, 1000: 1000}  # by sample size
ALTERNATIVES_SHARE = 10  # the methods that are not the default see one sample in this many
STRIP = 0.1  # the share of the distribution next to the lower bound


class Law:
    """A distribution, or a mixture with `share` of a second one, and the bounds declared for it."""

    def __init__(self, main: Any, second: Any = None, share: float = 0.0, *, bounded: bool = True) -> None:
        self.main, self.second, self.share = main, second or main, share
        ends = main.support() if bounded else (-np.inf, np.inf)
        self.lower, self.upper = (float(end) if np.isfinite(end) else None for end in ends)

    def cdf(self, x: Floats) -> Floats:
        return (1 - self.share) * self.main.cdf(x) + self.share * self.second.cdf(x)

    def quantile(self, levels: Any) -> Floats:
        if not self.share:
            return self.main.ppf(levels)
        return find_root(lambda x, level: self.cdf(x) - level, (-1e4, 1e4), args=(levels,)).x

    def draw(self, shape: tuple[int, int], rng: np.random.Generator) -> Floats:
        main, second = (law.rvs(size=shape, random_state=rng) for law in (self.main, self.second))
        return np.where(rng.random(shape) < self.share, second, main)


class Case(NamedTuple):
    law: Law
    target: float
    strip_target: float | None = None
    by_probability: bool = False  # integrate against dF, where a tail or a gap would swamp dx


FAR = stats.uniform(1000, 1000)
CDF_CASES = {
    "Exp(1)": Case(Law(stats.expon()), 1.0, 0.8),
    "Beta(1, 3)": Case(Law(stats.beta(1, 3)), 1.0, 0.8),
    "Uniform on [0, 2]": Case(Law(stats.uniform(0, 2)), 1.0, 0.8),
    "Half-normal": Case(Law(stats.halfnorm()), 1.0, 0.8),
    "Gamma(3)": Case(Law(stats.gamma(3)), 1.0),
    "Lognormal(1)": Case(Law(stats.lognorm(1)), 1.0),
    "Normal, no bounds": Case(Law(stats.norm()), 1.0),
    "Exp(1), 5% outliers": Case(Law(stats.expon(), FAR, 0.05), 1.1, by_probability=True),
    "Half-Cauchy": Case(Law(stats.halfcauchy()), 1.1, by_probability=True),
    "Gamma(0.5)": Case(Law(stats.gamma(0.5)), 1.1, by_probability=True),
    "Lognormal(2)": Case(Law(stats.lognorm(2)), 1.1, by_probability=True),
    "Two far modes": Case(
        Law(stats.gamma(4, scale=0.25), stats.norm(20, 0.5), 0.5), 1.1, by_probability=True
    ),
}
ROC_CASES = {
    "Exp(1) v Gamma(3)": (Law(stats.expon()), Law(stats.gamma(3))),
    "Exp(1) v Exp(mean 3)": (Law(stats.expon()), Law(stats.expon(scale=3))),
    "N(0, 1) v N(1, 1)": (Law(stats.norm()), Law(stats.norm(1))),
    "Lognormal, log means 0 v 1": (Law(stats.lognorm(1)), Law(stats.lognorm(1, scale=np.e))),
    "Beta(1, 3) v Beta(2, 1)": (Law(stats.beta(1, 3)), Law(stats.beta(2, 1))),
    "Exp(1) v Gamma(3), 5% outliers": (Law(stats.expon(), FAR, 0.05), Law(stats.gamma(3), FAR, 0.05)),
    "N(0, 1) v modes at -2 and 3": (Law(stats.norm()), Law(stats.norm(-2, 0.5), stats.norm(3, 0.5), 0.5)),
}


def midpoints(count: int) -> Floats:
    return (np.arange(count) + 0.5) / count


def error_ratio(errors: Floats) -> tuple[float, float]:
    """Return the ratio of the means of (smoothed, empirical) squared errors, and its standard error."""
    smoothed, empirical = errors.T
    ratio = smoothed.mean() / empirical.mean()
    return ratio, np.std(smoothed - ratio * empirical) / empirical.mean() / np.sqrt(len(errors))


def cells(by_size: list[Floats], target: float) -> list[object]:
    ratios, errors = np.transpose([error_ratio(found) for found in by_size])
    return [
        joined(ratios),
        f"{errors.max():.3f}",
        f"{target:g} {'met' if ratios.max() <= target else 'MISSED'}",
    ]


def joined(ratios: Any) -> str:
    return " / ".join(f"{ratio:.2f}" for ratio in ratios)


def cdf_errors(law: Law, samples: Floats, points: Floats, method: str) -> Floats:
    truth = law.cdf(points)
    upper = None if method == "kolacek" else law.upper
    bandwidth = "normal" if method in ("plain", "reflection") else "auto"
    fits = (kernel_cdf(x, lower=law.lower, upper=upper, method=method, bandwidth=bandwidth) for x in samples)
    return np.array(
        [np.square([cdf(points) - truth, cdf.empirical(points) - truth]).mean(axis=1) for cdf in fits]
    )


def cdf_rows(counts: dict[int, int], rng: np.random.Generator, *, strip: bool) -> Iterator[list[object]]:
    for name, case in CDF_CASES.items():
        law, target = case.law, case.strip_target if strip else case.target
        if target is None:
            continue
        if case.by_probability:
            points = law.quantile(midpoints(400))
        else:
            start = law.quantile(0.001) if law.lower is None else law.lower
            points = np.linspace(start, law.quantile(STRIP if strip else 0.999), 400)
        samples = [law.draw((count, n), rng) for n, count in counts.items()]
        others = [
            joined(error_ratio(cdf_errors(law, x[::ALTERNATIVES_SHARE], points, method))[0] for x in samples)
            if method != "kolacek" or law.lower is not None
            else "-"
            for method in ("plain", "reflection", "kolacek")
        ]
        yield [name, *cells([cdf_errors(law, x, points, "corrected") for x in samples], target), *others]


def roc_rows(counts: dict[int, int], rng: np.random.Generator) -> Iterator[list[object]]:
    fpr = midpoints(200)
    for name, (negatives, positives) in ROC_CASES.items():
        truth = 1 - positives.cdf(negatives.quantile(1 - fpr))
        by_size = []
        for n, count in counts.items():
            labels, errors = np.repeat([0, 1], n), []
            for scores in np.hstack([law.draw((count, n), rng) for law in (negatives, positives)]):
                roc = roc_curve(scores, labels, lower=negatives.lower, upper=negatives.upper)
                curves = [roc.smoothed(fpr), roc.empirical.sensitivity_at(1 - fpr)]
                errors.append(np.square(curves - truth).mean(axis=1))
            by_size.append(np.array(errors))
        yield [name, *cells(by_size, 1.0)]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    counts = {n: count // 20 if options.quick else count for n, count in SAMPLES.items()}
    rng = np.random.default_rng(options.seed)
    verdict = [f"Default, n = {' / '.join(map(str, counts))}", "Largest s.e.", "Target"]
    header = ["Distribution", *verdict, "Plain", "Reflection", "Koláček"]
    print_table("CDF error over the empirical CDF's", header, cdf_rows(counts, rng, strip=False))
    print_table("The same below the 10% quantile", header, cdf_rows(counts, rng, strip=True))
    print_table(
        "ROC error over the empirical curve's", ["Negatives v positives", *verdict], roc_rows(counts, rng)
    )


if __name__ == "__main__":
    main()
