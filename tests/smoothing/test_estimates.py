import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from depthwatch.errors import InputError
from depthwatch.smoothing import CDF_METHODS, DENSITY_METHODS, kernel_cdf, kernel_density
from tests.smoothing import naive

WAITS = np.random.default_rng(3).exponential(size=200)


def test_plain_and_reflection_are_the_textbook_formulas():
    at = np.linspace(0, 3, 50)[:, None]
    direct = naive.kernel_integral((at - WAITS) / 0.5).mean(axis=1)
    mirrored = naive.kernel_integral((-at - WAITS) / 0.5).mean(axis=1)
    plain = kernel_cdf(WAITS, lower=0, method="plain", bandwidth=0.5)
    assert_allclose(plain(at[:, 0]), direct, atol=1e-14)
    assert "ignores the bounds" in plain.notes[0]
    reflected = kernel_cdf(WAITS, lower=0, method="reflection", bandwidth=0.5)
    assert_allclose(reflected(at[:, 0]), direct - mirrored, atol=1e-14)


def test_density_is_right_at_the_bound_where_the_plain_kernel_halves_it():
    x = np.random.default_rng(4).exponential(size=50_000)
    assert kernel_density(x, lower=0)(0) == pytest.approx(1, abs=0.06)
    assert kernel_density(x, method="plain")(0) == pytest.approx(0.5, abs=0.06)


def test_density_and_point_masses_add_up_to_one():
    x = np.random.default_rng(5).normal(0.6, 0.4, 300).clip(0, 1)
    density, at = kernel_density(x, lower=0, upper=1), np.linspace(0, 1, 20_001)
    values, shares = density.point_masses
    assert_array_equal([values, shares], [[0, 1], [np.mean(x == 0), np.mean(x == 1)]])
    assert np.trapezoid(density(at), at) + shares.sum() == pytest.approx(1, abs=1e-7)
    assert_array_equal(density([-1e-9, 1 + 1e-9, np.inf]), 0)
    assert len(density.notes) == 2


def test_grid_draws_a_density_with_far_outliers():
    density = kernel_density(np.append(WAITS, [1e9, 1e12]), lower=0)
    grid = density.grid()
    assert np.trapezoid(density(grid), grid) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("x", [[0] * 9 + [4], [7] * 10, [3]])
def test_data_without_spread_give_the_step_function_and_say_so(x):
    cdf, density = kernel_cdf(x, lower=0), kernel_density(x, lower=0)
    assert (cdf.method, cdf.bandwidth) == (density.method, density.bandwidth) == ("empirical", 0)
    assert_array_equal(cdf([0, 3.5, 7]), [np.mean(np.array(x) <= point) for point in (0, 3.5, 7)])
    assert "fewer than two distinct" in cdf.notes[0]
    assert density.point_masses[1].sum() == pytest.approx(1)


def test_a_zero_interquartile_range_still_gives_a_bandwidth():
    assert kernel_cdf([0] * 9 + [4]).bandwidth > 0


def test_data_that_no_bandwidth_fits_give_the_step_function_and_say_so():
    x = np.random.default_rng(6).lognormal(0, 30, 300)
    cdf = kernel_cdf(x, lower=0)
    assert cdf.method == "empirical"
    assert "No bandwidth" in cdf.notes[0]
    assert "rough" in kernel_density(x, lower=0).notes[0]


def test_counts_are_pointed_to_the_empirical_method():
    counts = np.random.default_rng(7).poisson(2, 500)
    assert "counts or ratings" in kernel_cdf(counts).notes[0]
    assert kernel_cdf(WAITS).notes == ()
    exact = kernel_cdf(counts, method="empirical")
    assert exact(2) == kernel_cdf(counts).empirical(2) == np.mean(counts <= 2)


@pytest.mark.parametrize("n", [10, 25, 49, 100])
def test_empirical_quantiles_are_exact_at_every_step(n):
    cdf, steps = kernel_cdf(np.arange(n), method="empirical"), np.arange(1, n + 1) / n
    assert_array_equal(cdf.quantile(steps), np.arange(n))
    assert_array_equal(cdf.quantile(np.nextafter(steps[:-1], 1)), np.arange(1, n))


def test_a_quantile_at_a_level_stretch_is_its_left_end():
    cdf = kernel_cdf(np.append(np.arange(9.0), 1e12))
    assert cdf.quantile(0.9) == pytest.approx(8 + cdf.bandwidth, abs=1e-5)


@pytest.mark.parametrize("seed", range(8))
def test_kolacek_never_decreases_and_inverts(seed):
    x = np.append(np.random.default_rng(seed).gamma(1 + seed % 3, size=40), [0, 1e12][: seed % 3])
    cdf, levels = kernel_cdf(x, lower=0, method="kolacek"), np.linspace(0.05, 1, 20)
    values = [cdf(point) for point in np.linspace(0, 12, 100)]
    assert np.all(np.diff(values) >= 0)
    assert (cdf(-1), cdf(np.inf)) == (0, 1)
    assert_allclose(cdf(cdf.quantile(levels)), levels, atol=1e-9)


@pytest.mark.parametrize("n", [60, 1500])
@pytest.mark.parametrize("estimate", [kernel_cdf, kernel_density])
def test_iterative_bandwidth_solves_its_equation(estimate, n):
    x = np.random.default_rng(n).gamma(3, size=n)
    found = estimate(x, bandwidth="iterative").bandwidth
    assert naive.bias_to_variance(x, found, estimate is kernel_density) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("method", ["corrected", "kolacek"])
def test_iterative_bandwidth_without_a_root_falls_back_and_says_so(method):
    x = np.repeat([1.0, 2.0, 3.0], 200)
    cdf = kernel_cdf(x, lower=0, method=method, bandwidth="iterative")
    assert cdf.bandwidth == kernel_cdf(x, lower=0).bandwidth
    assert "no solution" in cdf.notes[0]


@pytest.mark.parametrize(
    ("estimate", "method"),
    [(kernel_cdf, m) for m in CDF_METHODS] + [(kernel_density, m) for m in DENSITY_METHODS],
)
def test_points_keep_their_shape_and_order_and_inputs_are_untouched(estimate, method):
    x, at = WAITS.copy(), np.array([[2.0, 0.1, -1.0], [np.inf, 0.7, 0.0]])
    fitted = estimate(x, lower=0, method=method)
    assert_array_equal(x, WAITS)
    expected = [[fitted(point) for point in row] for row in at.tolist()]
    x[:] = 5
    assert_array_equal(fitted(at), expected)
    assert_array_equal(fitted(at.T), np.transpose(expected))
    assert isinstance(fitted(1), float)
    assert fitted([]).shape == (0,)
    assert len(repr(fitted)) < 300


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([1, -2, 3], {"lower": 0}, "row 2 is -2.0, below the lower bound 0.0"),
        ([1, 2, 3], {"upper": 2.5}, "row 3 is 3.0, above the upper bound"),
        ([1, np.nan], {}, "row 2.* is missing"),
        ([1, 2, np.inf], {}, "row 3.* is infinite"),
        ([], {}, "no values"),
        ([[1, 2], [3, 4]], {}, "2 columns"),
        ([1, 2], {"lower": 1, "upper": 1}, "must be below upper"),
        ([1, 2], {"lower": np.nan}, "lower must be a number"),
        ([1, 2], {"bandwidth": 0}, "must be positive"),
        ([1, 2], {"bandwidth": "wide"}, "auto, normal, iterative"),
        ([1, 2], {"bandwidth": 1e9, "lower": 0, "upper": 3}, "1000 times"),
        ([1, 2], {"method": "spline"}, "method must be one of"),
        ([1, 2], {"method": "kolacek"}, "needs a lower bound"),
        (np.ones(100_001), {"method": "kolacek", "lower": 0}, "at most 100,000"),
    ],
)
@pytest.mark.parametrize("estimate", [kernel_cdf, kernel_density])
def test_bad_input_is_named(estimate, x, options, message):
    with pytest.raises(InputError, match=message):
        estimate(x, **options)


def test_bad_points_are_named():
    cdf = kernel_cdf(WAITS)
    with pytest.raises(InputError, match="value 2 is missing"):
        cdf([1, np.nan])
    with pytest.raises(InputError, match="between 0 and 1, not 95"):
        cdf.quantile([0.5, 95])
