"""Each kernel against its definition."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from depthwatch.regression import regression_depth, robust_regression
from depthwatch.regression._descent import descend, elemental_fits, s_scale, subset_fits
from depthwatch.regression._lms import minimax_fit
from depthwatch.regression._steps import cross_products, residuals_of, weighted_fit
from tests.regression import naive
from tests.regression.cases import contaminated


def problem(n, predictors, seed=0):
    x, y = contaminated(seed, n, predictors)
    z = naive.with_intercept(x)
    return z, y, np.ascontiguousarray(np.vstack([z.T, y]))


@pytest.mark.parametrize(("n", "predictors"), [(9, 1), (512, 3), (513, 4), (1300, 10)])
def test_weighted_least_squares_across_blocks(n, predictors):
    z, y, data = problem(n, predictors)
    weights = np.random.default_rng(1).random(n)
    coef = weighted_fit(data, weights)
    assert_allclose(cross_products(data, weights), z.T * weights @ z, rtol=1e-10)
    assert_allclose(coef, naive.weighted_fit(z, y, weights), rtol=1e-9)
    assert_allclose(residuals_of(data, coef), y - z @ coef, atol=1e-11)


def test_a_coefficient_without_weight_keeps_its_start():
    z, y, data = problem(30, 2)
    data[2] = np.arange(30) < 3
    weights = 1.0 - data[2]
    coef = weighted_fit(data, weights, np.array([0.0, 0.0, 7.0]))
    assert_allclose(coef, [*naive.weighted_fit(z[:, :2], y, weights), 7.0])


@pytest.mark.parametrize("guess", [np.inf, 1e-9, 1.0, 1e9])
@pytest.mark.parametrize("far", [1.0, 1e12])
def test_s_scale_from_any_guess(guess, far):
    residuals = np.random.default_rng(2).standard_t(2, 101)
    residuals[:45] *= far
    assert s_scale(residuals, 4, guess, 1e-9) == pytest.approx(naive.s_scale(residuals, 4), rel=1e-10)


@pytest.mark.parametrize("h", [0, 22, 35])
def test_one_step_of_the_descent(h):
    z, y, data = problem(40, 3)
    fits = np.random.default_rng(3).standard_normal((4, 4))
    expected = [naive.descent_step(z, y, fit, h) for fit in fits]
    scales = descend(data, fits, h, 1, False, 1e-20)
    assert_allclose(fits, [coef for coef, _ in expected], rtol=1e-7)
    assert_allclose(scales, [scale for _, scale in expected], rtol=1e-9)


@pytest.mark.parametrize("h", [0, 302])
def test_bold_steps_end_where_plain_steps_stay(h):
    z, y, data = problem(600, 3)
    fits = np.full((1, 4), 0.5)
    scale = descend(data, fits, h, 500, True, 1e-10)[0]
    coef, next_scale = naive.descent_step(z, y, fits[0], h)
    assert_allclose(coef, fits[0], atol=1e-8)
    assert next_scale == pytest.approx(scale, rel=1e-10)


def test_random_planes_pass_through_p_rows_that_include_a_rare_level():
    _, _, data = problem(60, 3)
    data[3] = np.arange(60) == 17
    fits = elemental_fits(np.ascontiguousarray(data.T), 50, 5)
    on_plane = np.abs(data[-1] - fits @ data[:-1]) < 1e-8
    assert (on_plane.sum(axis=1) == 4).all()
    assert on_plane[:, 17].all()
    assert len(np.unique(on_plane, axis=0)) > 45


def test_planes_through_given_rows():
    z, y, data = problem(12, 2)
    subsets = np.array([[0, 5, 7], [11, 2, 3]])
    expected = [np.linalg.solve(z[rows], y[rows]) for rows in subsets]
    assert_allclose(subset_fits(np.ascontiguousarray(data.T), subsets), expected)


@pytest.mark.parametrize("seed", range(6))
def test_minimax_fit_solves_the_linear_programme_with_ties(seed):
    _, _, data = problem(50, 1 + seed, seed)
    data = data.round() if seed % 2 else data
    reached = np.abs(residuals_of(data, minimax_fit(data))).max()
    assert reached == pytest.approx(naive.least_largest_residual(data[:-1].T, data[-1]), rel=1e-7)


@pytest.mark.parametrize(("method", "c"), [("huber", 1.345), ("bisquare", 4.685061)])
@pytest.mark.parametrize("n", [50, 51])
def test_m_estimates(method, c, n):
    rng = np.random.default_rng(4)
    x = rng.standard_normal((n, 2))
    y = x[:, 0] + rng.standard_t(2, n)
    expected = naive.m_estimate(naive.with_intercept(x), y, c, method == "bisquare")
    assert_allclose(robust_regression(x, y, method=method).coef, expected, atol=1e-8)


@pytest.mark.parametrize("h", [8, 10, 12])
def test_lts_finds_the_best_of_all_subsets(h):
    z, y, _ = problem(12, 2)
    fit = robust_regression(z[:, 1:], y, method="lts", h=h)
    assert fit.objective == pytest.approx(naive.least_trimmed_squares(z, y, h))


@pytest.mark.parametrize("seed", range(8))
def test_deepest_line_with_ties_and_curves(seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 8, 17).astype(float) if seed % 2 else rng.standard_normal(18)
    y = (x ** (1 + seed // 4) + 2 * rng.standard_normal(len(x))).round()
    depth, coef = naive.deepest_line(x, y)
    fit = robust_regression(x, y, method="deepest")
    assert fit.objective == depth
    assert_allclose(fit.coef, coef, atol=1e-9)
    assert regression_depth(x, y, coef).depth == naive.line_depth(x, y - coef[0] - coef[1] * x)


@pytest.mark.parametrize("seed", range(3))
def test_depth_of_a_plane(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.integers(0, 4, (9, 2)), rng.standard_normal(9)
    result = regression_depth(x, y, [0, 0, 0])
    assert (result.depth, result.exact) == (naive.plane_depth(x, y), True)
