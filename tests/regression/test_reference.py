"""The fits of R's robustbase and MASS, and of complete searches, on published tables."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from depthwatch.regression import compare_regressions, regression_depth, robust_regression, sensitivity_curve
from depthwatch.regression._estimators import ESTIMATORS, mallows_fit
from depthwatch.regression._fit import _settings
from depthwatch.regression._problem import prepare
from tests.regression.cases import CASES, EXPECTED, assert_matches, table

each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)

# Intercept and slope by ls, huber, lms, lts with h = 18 before reweighting, and mm.
PILOT_PLANT = {
    "pilot": [35.458, 0.3216, 35.459, 0.3216, 35.638, 0.3150, 35.404, 0.3198, 35.497, 0.3210],
    "pilot_bad": [58.939, 0.0807, 36.497, 0.3100, 36.343, 0.3143, 35.371, 0.3210, 35.336, 0.3222],
    "pilot_good": [36.474, 0.3084, 35.934, 0.3144, 35.638, 0.3150, 35.642, 0.3177, 35.684, 0.3181],
    "pilot_vertical": [36.459, 0.3721, 35.471, 0.3222, 35.638, 0.3150, 35.505, 0.3194, 35.485, 0.3205],
    "pilot_bad_vertical": [64.695, 0.0844, 36.509, 0.3102, 36.343, 0.3143, 35.304, 0.3222, 35.318, 0.3218],
    "pilot_good_vertical": [38.931, 0.3437, 35.935, 0.3144, 35.638, 0.3150, 35.562, 0.3192, 35.751, 0.3164],
    "pilot_bad_good": [57.558, 0.0948, 37.926, 0.2935, 36.343, 0.3143, 35.432, 0.3208, 35.738, 0.3168],
}


def rows_of(mask, borderline=()):
    return set(np.flatnonzero(mask)) - set(borderline)


@each_case
@pytest.mark.parametrize(
    ("method", "tolerance", "for_errors"),
    [("ls", 1e-8, 1e-8), ("huber", 1e-3, 0.01), ("bisquare", 1e-3, 0.01)],
)
def test_least_squares_and_m_estimates(case, method, tolerance, for_errors):
    fit, expected = robust_regression(*table(case), method=method), case["expected"][method]
    assert fit.converged
    assert_matches(fit.coef, expected["coef"], tolerance)
    assert_matches(fit.scale, expected["scale"], tolerance)
    assert_matches(fit.standard_errors, expected["se"], for_errors)


@each_case
@pytest.mark.parametrize("method", ["s", "lts", "lms"])
def test_objectives_are_as_good_as_the_peers_and_optimal_with_more_starts(case, method):
    x, y = table(case)
    expected = case["expected"][method]
    usual = np.median([robust_regression(x, y, method=method, rng=seed).objective for seed in range(9)])
    assert usual <= max(expected["objective"], expected["peer_default_objective"]) * (1 + 1e-6)
    assert robust_regression(x, y, method=method, starts=4000).objective <= expected["objective"] * (1 + 1e-6)


@each_case
def test_mm_and_its_s_start(case):
    fit, expected = robust_regression(*table(case)), case["expected"]["mm"]
    assert_matches(fit.raw_coef, case["expected"]["s"]["coef"], 1e-4)
    assert_matches(fit.coef, expected["coef"], 1e-4)
    assert_matches(fit.scale, expected["scale"], 1e-6)
    assert_matches(fit.objective, expected["objective"], 1e-4)
    assert_matches(fit.standard_errors, expected["se"], 1e-3)
    assert rows_of(fit.outliers, expected["borderline"]) == set(expected["flagged"]) - set(
        expected["borderline"]
    )


@each_case
def test_lts_before_and_after_reweighting(case):
    fit, expected = robust_regression(*table(case), method="lts", starts=4000), case["expected"]["lts"]
    for field in ("raw_coef", "raw_scale", "coef", "scale"):
        assert_matches(getattr(fit, field), expected[field], 1e-4)
    assert rows_of(fit.weights == 0) == set(expected["reweight_dropped"])


@each_case
def test_outlier_map(case):
    found, expected = (
        robust_regression(*table(case)).outlier_map(calibrate=False),
        case["expected"]["outlier_map"],
    )
    assert found.distance_cutoff == pytest.approx(expected["distance_cutoff"])
    borderline = set(expected["borderline"])
    for kind in ("vertical", "good_leverage", "bad_leverage"):
        assert set(found.rows(kind) - 1) - borderline == set(expected[kind]) - borderline


@each_case
def test_mallows_with_the_given_weights(case):
    expected = case["expected"]["mallows_gm"]
    problem = prepare(*table(case), columns=None, categorical=())
    start = ESTIMATORS["s"](problem, _settings(problem, 0.95, None, None, None))
    fit = mallows_fit(start, np.array(expected["x_weights"], dtype=float), 1.345)
    units = fit.design.to_original()
    assert_matches(fit.design.original_coef(fit.coef), expected["coef"], 1e-5)
    assert_matches(np.sqrt(np.diag(units @ fit.covariance @ units.T)), expected["se"], 1e-5)


@pytest.mark.parametrize("name", ["pilot_bad_vertical", "stackloss", "starsCYG", "wood"])
def test_mallows_with_its_own_weights(name):
    fit, expected = robust_regression(*table(CASES[name]), method="gm"), CASES[name]["expected"]["mallows_gm"]
    assert_matches(fit.coef, expected["coef"], 1e-4)
    assert_matches(fit.standard_errors, expected["se"], 1e-4)


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if "deepest" in case["expected"]])
def test_deepest_line_and_depths(name):
    x, y = table(CASES[name])
    expected = CASES[name]["expected"]
    fit = robust_regression(x, y, method="deepest")
    assert fit.objective == expected["deepest"]["max_depth"]
    assert_matches(fit.coef, expected["deepest"]["coef"], 1e-8)
    for method in ("ls", "mm"):
        assert (
            regression_depth(x, y, expected[method]["coef"]).depth
            == expected["deepest"][f"depth_of_{method}"]
        )
    for line in expected["deepest"]["deepest_lines"]:
        assert regression_depth(x, y, line).depth == expected["deepest"]["max_depth"]


@pytest.mark.parametrize("method", ["ls", "huber", "mm"])
def test_sensitivity_curves(method):
    points, expected = (np.array(EXPECTED["sensitivity"][key]) for key in ("added_points", method))
    curve = sensitivity_curve(*table(CASES["pilot"]), points[:, 0], points[:, 1], method=method)
    assert (np.abs(curve.change - expected) <= 0.001 * np.maximum(1, np.abs(expected))).all()


@pytest.mark.parametrize("name", PILOT_PLANT)
def test_the_pilot_plant_table(name):
    x, y = table(CASES[name])
    fits = compare_regressions(x, y, methods=["ls", "huber", "lms", "mm"]).fits
    trimmed = robust_regression(x, y, method="lts", h=18).raw_coef
    found = np.array([fits["ls"].coef, fits["huber"].coef, fits["lms"].coef, trimmed, fits["mm"].coef])
    assert_allclose(found[:, 0], PILOT_PLANT[name][0::2], atol=5.5e-4, rtol=0)
    assert_allclose(found[:, 1], PILOT_PLANT[name][1::2], atol=5.5e-5, rtol=0)
