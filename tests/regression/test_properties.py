"""Equivariance, resistance and the coverage of intervals, on simulated data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from depthwatch.regression import (
    METHODS,
    compare_regressions,
    regression_depth,
    robust_regression,
    sensitivity_curve,
)
from tests.regression.cases import HIGH_BREAKDOWN, contaminated

# The median sweep works column by column, so `deepest` is equivariant only where it is exact.
SHAPES = [(method, 60, 1) for method in METHODS]
SHAPES += [(method, 80, 3) for method in METHODS if method != "deepest"]
SHAPES += [
    (method, n, predictors) for method in ("mm", "lts", "lms") for n, predictors in [(200, 9), (2500, 4)]
]


@pytest.mark.parametrize(("method", "n", "predictors"), SHAPES)
@pytest.mark.parametrize("seed", range(2))
def test_regression_scale_and_affine_equivariance(method, n, predictors, seed):
    x, y = contaminated(seed, n, predictors)
    rng = np.random.default_rng(seed + 100)
    fit = robust_regression(x, y, method=method)

    tilt = 10 * rng.standard_normal(predictors + 1)
    tilted = robust_regression(x, y + tilt[0] + x @ tilt[1:], method=method)
    assert_allclose(tilted.coef - tilt, fit.coef, atol=1e-6)
    assert tilted.scale == pytest.approx(fit.scale, rel=1e-6)

    factor = -(10.0 ** rng.integers(-30, 30))
    scaled = robust_regression(x, factor * y, method=method)
    assert_allclose(scaled.coef / factor, fit.coef, atol=1e-6)
    assert scaled.scale / -factor == pytest.approx(fit.scale, rel=1e-6)

    mixing, shift = rng.standard_normal((predictors, predictors)), 100 * rng.standard_normal(predictors)
    mixed = robust_regression(x @ mixing + shift, y, method=method)
    assert_allclose(mixing @ mixed.coef[1:], fit.coef[1:], atol=1e-6)
    assert_allclose(mixed.residuals, fit.residuals, atol=1e-5)
    assert_array_equal(mixed.outliers, fit.outliers)


@pytest.mark.parametrize("method", ["mm", "lts"])
@pytest.mark.parametrize("share", [0.3, 0.4])
@pytest.mark.parametrize("p", [5, 10, 20])
def test_distant_bad_leverage_points_do_not_capture_the_fit(method, share, p):
    for seed in range(4):
        fit = robust_regression(*contaminated(seed, 200, p - 1, share), method=method)
        assert np.abs(fit.coef - 1).max() < 0.8
        assert fit.outliers[: round(200 * share)].all()


@pytest.mark.parametrize("method", HIGH_BREAKDOWN)
def test_many_rows_with_45_percent_outliers(method):
    fit = robust_regression(*contaminated(1, 8000, 11, 0.45), method=method)
    assert np.abs(fit.coef - 1).max() < 0.3


@pytest.mark.parametrize("method", ["mm", "lts"])
@pytest.mark.parametrize("n", [200, 3000])
def test_a_tight_cluster_does_not_capture_the_fit_even_with_a_lower_objective(method, n):
    fit = robust_regression(*contaminated(2, n, 9, 0.4, spread=0.001), method=method)
    assert np.abs(fit.coef - 1).max() < 0.6
    # Only for the S-scale on many rows is the right fit also the lowest.
    assert ("two groups" if (method, n) == ("mm", 3000) else "set aside") in fit.notes[0]


def test_a_tight_cluster_that_follows_the_model_is_kept():
    x, y = contaminated(3, 200, 4, 0.4, spread=0.001)
    y[:80] = 1 + x[:80].sum(axis=1) + np.random.default_rng(3).standard_normal(80)
    fit = robust_regression(x, y)
    assert fit.outliers.sum() < 10
    assert fit.notes == ()


@pytest.mark.parametrize("degrees", [None, 3])
def test_mm_intervals_cover_at_their_level(degrees):
    rng = np.random.default_rng(5)
    covered = []
    for _ in range(400):
        x = rng.standard_normal((200, 4))
        errors = rng.standard_normal(200) if degrees is None else rng.standard_t(degrees, 200)
        lower, upper = robust_regression(x, 1 + x.sum(axis=1) + errors, starts=20).interval()
        covered.append((lower <= 1) & (upper >= 1))
    assert 0.93 <= np.mean(covered) <= 0.97


@pytest.mark.parametrize(("method", "efficiency"), [("mm", 0.85), ("huber", 0.9), ("mm", 0.95)])
def test_efficiency_sets_the_standard_errors_under_normal_errors(method, efficiency):
    x, y = contaminated(6, 100_000, 5, 0.0)
    fits = compare_regressions(x, y, methods=["ls", method], efficiency=efficiency).fits
    ratios = (fits["ls"].standard_errors / fits[method].standard_errors) ** 2
    assert ratios.mean() == pytest.approx(efficiency, abs=0.01)


@pytest.mark.parametrize("method", ["mm", "lms"])
def test_the_map_of_clean_data_marks_few_rows(method):
    maps = [
        robust_regression(*contaminated(seed, 60, 5, 0.0), method=method).outlier_map() for seed in range(20)
    ]
    assert np.mean([found.kinds != "regular" for found in maps]) < 0.08


def test_the_same_input_gives_the_same_fit_alone_or_in_a_comparison():
    x, y = contaminated(7, 150, 6)
    x.flags.writeable = y.flags.writeable = False
    for method, fit in compare_regressions(x, y, methods=METHODS).fits.items():
        assert_array_equal(robust_regression(np.asfortranarray(x), y, method=method).coef, fit.coef)


def test_one_far_row_moves_ls_without_bound_huber_only_by_leverage_and_mm_hardly():
    x, y = contaminated(8, 50, 1, 0.0)
    moves = {
        method: np.abs(sensitivity_curve(x, y, [0.5, 0.5, 1e4], [1e3, 1e6, -1e4], method=method).change[:, 1])
        for method in ("ls", "huber", "mm")
    }
    assert moves["ls"][1] > 900 * moves["ls"][0]
    assert moves["huber"][1] == pytest.approx(moves["huber"][0], abs=1e-3)
    assert moves["huber"][2] > 50 > 1 > moves["mm"].max()


@pytest.mark.parametrize(("n", "predictors"), [(3000, 1), (120, 2), (400, 4)])
def test_the_approximate_deepest_fit_is_deep_and_near_the_truth(n, predictors):
    x, y = contaminated(9, n, predictors, 0.0)
    y[: n // 10] += 50
    fit = robust_regression(x, y, method="deepest")
    assert np.abs(fit.coef - 1).max() < 0.45
    assert fit.objective > 0.38 * n
    assert "approximate" in fit.notes[0]
    assert regression_depth(x, y, fit.coef + 500).depth < 0.02 * n
