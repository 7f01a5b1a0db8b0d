import numpy as np
import pytest
from numpy.testing import assert_allclose

from depthwatch.smoothing import compare_roc, kernel_cdf, kernel_density, roc_curve
from tests.smoothing import naive
from tests.smoothing.reference import REFERENCE, group, scores_and_labels


def close(expected, tolerance=1e-9):
    return pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("case", REFERENCE["empirical"])
def test_empirical_results_match_proc(case):
    data, expected = scores_and_labels(case["dataset"], case["score"]), case["expected"]
    roc = roc_curve(*data, direction=case["positive_is"])
    curve = roc.empirical
    assert roc.auc == close(expected["auc"])
    assert roc.auc_variance == close(expected["delong_variance"])
    assert roc.auc_interval == close(expected["ci95"])
    assert roc_curve(*data, direction=roc.direction, confidence=0.9).auc_interval == close(expected["ci90"])
    for key, partial in (
        ("pauc_specificity_80_100", curve.partial_auc(specificity=(0.8, 1))),
        ("pauc_sensitivity_90_100", curve.partial_auc(sensitivity=(0.9, 1))),
    ):
        assert partial.area == close(expected[key])
        assert partial.standardized == close(expected[f"{key}_mcclish"])
    assert curve.sensitivity_at(0.9) == close(expected["sensitivity_at_specificity_90"])
    assert len(curve.fpr) == len(curve.thresholds) == expected["curve_points"]
    for point, wanted in zip(curve.youden(), expected["youden"], strict=True):
        assert {key: getattr(point, key) for key in wanted} == close(wanted)


@pytest.mark.parametrize("case", REFERENCE["comparisons"])
def test_comparisons_match_proc(case):
    first, second = (roc_curve(*scores_and_labels(*case[side])) for side in "ab")
    result, expected = compare_roc(first, second, paired=case["paired"]), case["expected"]
    assert result.statistic == close(expected["statistic"])
    assert result.p_value == close(expected["p_two_sided"])
    if case["paired"]:
        assert result.covariance == close(expected["covariance"])
        assert result.difference_interval == close(expected["difference_ci95"])
    else:
        assert result.degrees_of_freedom == close(expected["df"])


@pytest.mark.parametrize("case", REFERENCE["smooth"])
def test_smoothed_results_match_a_separate_implementation(case):
    bounds = {"lower": case["lower"], "upper": case["upper"]}
    for name in ("negatives", "positives"):
        x, expected = group(case["dataset"], case["score"], name), case["expected"][name]
        cdf, density = kernel_cdf(x, **bounds), kernel_density(x, **bounds)
        start = kernel_cdf(x, bandwidth="normal", **bounds).bandwidth
        assert start == pytest.approx(expected["start_bandwidth"], rel=1e-8)
        assert cdf.bandwidth == pytest.approx(expected["bandwidth"], rel=1e-8)
        assert density.bandwidth == pytest.approx(expected["density_bandwidth"], rel=1e-8)
        assert cdf(case["at"]) == close(expected["cdf"], 1e-8)
        assert_allclose(density(case["at"]), expected["pdf"], rtol=1e-8, atol=1e-12)
    smoothed = roc_curve(*scores_and_labels(case["dataset"], case["score"]), **bounds).smoothed
    assert smoothed.auc == close(case["expected"]["auc"], 1e-8)
    assert smoothed(case["fpr"]) == close(case["expected"]["tpr"], 1e-8)


@pytest.mark.parametrize("case", REFERENCE["published"])
def test_kolacek_and_the_iterative_bandwidths_match_a_separate_implementation(case):
    x, expected = group("ckbb", "ckbb", case["group"]), case["expected"]
    options = {"lower": 0, "method": "kolacek"}
    assert_allclose(
        kernel_cdf(x, bandwidth=case["bandwidth"], **options)(case["at"]), expected["cdf"], rtol=1e-8
    )
    assert kernel_cdf(x, **options).bandwidth == pytest.approx(expected["iterative_cdf_bandwidth"], rel=1e-5)
    found = kernel_density(x, bandwidth="iterative").bandwidth
    assert found == pytest.approx(expected["iterative_density_bandwidth"], rel=1e-5)

    at = np.linspace(0, 900, 31)
    density = kernel_density(x, bandwidth=case["bandwidth"], **options)
    assert_allclose(density(at), naive.kolacek_density(x, at, case["bandwidth"], expected["d1"]), atol=1e-12)
