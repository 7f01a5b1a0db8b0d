"""What holds for the default distribution function whatever the sample."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from depthwatch.smoothing import kernel_cdf, kernel_density, roc_curve
from tests.smoothing import naive

SHAPES = {
    "exponential": lambda rng, n: rng.exponential(size=n),
    "spike at zero": lambda rng, n: rng.gamma(0.3, size=n),
    "heavy tail": lambda rng, n: np.abs(rng.standard_cauchy(n)),
    "two modes": lambda rng, n: rng.gamma(4, 0.25, n) + 500 * (rng.random(n) < 0.5),
    "counts": lambda rng, n: rng.poisson(2, n).astype(float),
    "capped": lambda rng, n: rng.normal(1, 1, n).clip(0, 2),
    "outliers": lambda rng, n: np.where(rng.random(n) < 0.1, 1e12, rng.exponential(size=n)),
    "narrow with outliers": lambda rng, n: np.where(rng.random(n) < 0.1, 1e12, 1e-6 * rng.random(n)),
}
LEVELS = np.linspace(0, 1, 41)


def samples(shape):
    """Yield samples with every kind of support. Values are multiples of 2⁻³⁰, so that shifts are exact."""
    rng = np.random.default_rng(list(SHAPES).index(shape))
    for n in (2, 3, 7, 40, 250):
        x = np.round(SHAPES[shape](rng, n) * 2**30) / 2**30
        top = max(np.ceil(x.max()), 1.0)
        for bounds in ({}, {"lower": 0.0}, {"upper": top}, {"lower": 0.0, "upper": top}):
            yield x, bounds


def assert_is_a_distribution(cdf, x):
    points = np.unique(np.concatenate([cdf.grid(), cdf.knots(), x, [-np.inf, np.inf]]))
    values = cdf(points)
    assert (values[0], values[-1]) == (0, 1)
    assert np.all(np.diff(values) >= 0)
    # Two calls share no running maximum.
    assert np.all(cdf(points[1::2])[: (len(points) - 1) // 2] <= cdf(points[2::2]) + 1e-15)
    if cdf.lower is not None:
        assert cdf.below(cdf.lower) == 0
        assert cdf(cdf.lower) == np.mean(x == cdf.lower)
    if cdf.upper is not None:
        assert cdf(cdf.upper) == 1
    quantiles = cdf.quantile(LEVELS)
    assert np.all(quantiles[1:] >= quantiles[:-1])
    assert np.all(cdf(quantiles) >= LEVELS)
    with np.errstate(over="ignore"):
        just_before = np.nextafter(quantiles, -np.inf)
    assert np.all(cdf(just_before[1:]) <= LEVELS[1:] + 1e-15)


@pytest.mark.parametrize("shape", SHAPES)
def test_cdf_rises_from_0_to_1_and_inverts_its_quantiles(shape):
    for x, bounds in samples(shape):
        assert_is_a_distribution(kernel_cdf(x, **bounds), x)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.floats(-1e308, 1e308), min_size=1, max_size=25), st.booleans(), st.booleans())
def test_any_floats_give_a_distribution_a_density_and_a_curve(values, has_lower, has_upper):
    x = np.array(values)
    bounds = {
        "lower": min(*values, -1.0) if has_lower else None,
        "upper": max(*values, 0.0) if has_upper else None,
    }
    assert_is_a_distribution(kernel_cdf(x, **bounds), x)
    density = kernel_density(x, **bounds)
    heights = density(density.grid())
    assert np.all(np.isfinite(heights) & (heights >= 0))
    twins = roc_curve(np.tile(x, 2), np.repeat([0, 1], len(x)), **bounds)
    assert twins.auc == 0.5
    assert twins.smoothed.auc == pytest.approx(0.5, abs=1e-12)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("factor", "shift"), [(1, 4096), (1, -3), (2.0**-300, 0), (2.0**300, 0), (-1, 0), (37, 0)]
)
def test_cdf_follows_shifts_and_rescalings(shape, factor, shift):
    for x, bounds in samples(shape):
        ends = [None if end is None else end * factor + shift for end in map(bounds.get, ("lower", "upper"))]
        lower, upper = ends if factor > 0 else ends[::-1]
        cdf, moved = kernel_cdf(x, **bounds), kernel_cdf(x * factor + shift, lower=lower, upper=upper)
        assert moved.bandwidth == pytest.approx(cdf.bandwidth * abs(factor), rel=1e-9, abs=0)
        found = moved(x * factor + shift) if factor > 0 else 1 - moved.below(-x)
        assert_allclose(found, cdf(x), rtol=0, atol=1e-9)


@pytest.mark.parametrize("shape", SHAPES)
def test_fast_sums_and_the_guard_match_their_definitions(shape):
    for x, bounds in samples(shape):
        cdf, density = kernel_cdf(x, **bounds), kernel_density(x, **bounds)
        if cdf.method == "empirical":
            assert len(set(x) - set(bounds.values())) < 2 or naive.guarded_bandwidth(x, **bounds) == 0
            continue
        assert cdf.bandwidth == pytest.approx(naive.guarded_bandwidth(x, **bounds), rel=1e-12, abs=0)
        at = cdf.grid()[::5]
        assert_allclose(cdf(at), naive.cdf_and_density(x, at, cdf.bandwidth, **bounds)[0], rtol=0, atol=1e-13)
        expected = naive.cdf_and_density(x, at, density.bandwidth, **bounds)[1]
        assert_allclose(density(at), expected, rtol=0, atol=1e-13 / density.bandwidth)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("lower", [None, 0])
def test_the_guard_takes_the_first_bandwidth_that_passes_at_every_one_of_many_values(shape, lower):
    x = np.sort(SHAPES[shape](np.random.default_rng(5), 20_000))
    x = x if lower is None else x[x > lower]
    share = (x.searchsorted(x) + x.searchsorted(x, "right")) / (2 * len(x))
    allowed = 0.5 * (4 * share * (1 - share)) ** 0.25 / np.sqrt(len(x))
    estimate = partial(kernel_cdf, x, lower=lower)
    widths = estimate(bandwidth="normal").bandwidth * 0.8 ** np.arange(61)
    passing = (h for h in widths if np.all(np.abs(estimate(bandwidth=h)(x) - share) <= allowed))
    assert estimate().bandwidth == pytest.approx(next(passing, 0.0), rel=1e-12, abs=0)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("bandwidth", ["auto", 0.01, 3.0])
def test_leaving_out_crowded_knots_keeps_the_smoothed_area(shape, bandwidth, monkeypatch):
    rng = np.random.default_rng(6)
    scores = np.append(SHAPES[shape](rng, 9_000), 0.3 + 0.1 * SHAPES[shape](rng, 3_000))
    arguments = {"scores": scores, "labels": np.arange(12_000) >= 9_000, "lower": 0, "bandwidth": bandwidth}
    thinned = roc_curve(**arguments).smoothed.auc
    monkeypatch.setattr("depthwatch.smoothing._reflection._KNOT_RUNS", len(scores))
    assert thinned == pytest.approx(roc_curve(**arguments).smoothed.auc, abs=1e-8)


def test_a_bound_far_from_zero_loses_no_precision():
    x = np.round(np.random.default_rng(1).exponential(size=500) * 2**20) / 2**20
    at = np.arange(200) / 256
    assert_allclose(
        kernel_cdf(x + 2**30, lower=2**30)(at + 2**30), kernel_cdf(x, lower=0)(at), rtol=0, atol=1e-14
    )
