import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from depthwatch.errors import InputError
from depthwatch.smoothing import CDF_METHODS, compare_roc, roc_curve
from tests.smoothing import naive
from tests.smoothing.reference import scores_and_labels


def tied_scores(seed, n=80):
    rng = np.random.default_rng(seed)
    is_positive = rng.random(n) < 0.4
    first = rng.normal(is_positive, 1).round(seed % 3)
    return first, (first + rng.normal(size=n)).round(1), is_positive


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("direction", "sign"), [("higher", 1), ("lower", -1)])
def test_curve_area_and_covariance_match_their_definitions(seed, direction, sign):
    first, second, labels = tied_scores(seed)
    roc = roc_curve(sign * first, labels, direction=direction)
    curve = roc.empirical
    assert_allclose((curve.fpr, curve.tpr), naive.rates(first, labels, sign * curve.thresholds))
    assert roc.auc == pytest.approx(naive.placements(first, labels)[0].mean(), abs=1e-14)
    assert roc.auc_variance == pytest.approx(naive.covariance(first, first, labels), abs=1e-14)
    compared = compare_roc(roc, roc_curve(second, labels), paired=True)
    assert compared.covariance == pytest.approx(naive.covariance(first, second, labels), abs=1e-14)
    for axis in ("specificity", "sensitivity"):
        parts = [curve.partial_auc(**{axis: span}).area for span in ((0, 0.37), (0.37, 1))]
        assert sum(parts) == pytest.approx(roc.auc, abs=1e-14)


def test_direction_is_never_flipped_unasked():
    scores, labels = [3, 4, 5, 1, 2, 3.5], [0, 0, 0, 1, 1, 1]
    roc = roc_curve(scores, labels)
    assert (roc.auc, roc.direction, roc.positive, roc.negative) == (1 / 9, "higher", 1, 0)
    assert "not flipped" in roc.notes[0]
    chosen = roc_curve(scores, labels, direction="auto")
    assert (chosen.auc, chosen.direction) == (8 / 9, "lower")
    assert "medians" in chosen.notes[0]


@pytest.mark.parametrize(
    ("labels", "positive", "stated"),
    [
        ([True, False, True, False], None, True),
        ([1, -1, 1, -1], None, 1),
        (["Yes", "No", "Yes", "No"], None, "Yes"),
        (np.array(["TRUE", "FALSE", "TRUE", "FALSE"]), None, "TRUE"),
        (pd.Series(["ill", "well", "ill", "well"], dtype="category"), "ill", "ill"),
        (["0", "1", "0", "1"], 0, "0"),
        ([2.0, 1.0, 2.0, 1.0], "2", 2.0),
    ],
)
def test_the_positive_label_is_stated(labels, positive, stated):
    roc = roc_curve([4, 1, 3, 2], labels, positive=positive)
    assert (roc.auc, roc.positive) == (1, stated)


@pytest.mark.parametrize(
    ("scores", "labels", "options", "message"),
    [
        ([1, 2], [1, 1], {}, "every row is 1"),
        ([1, 2], ["ill", "well"], {}, "say which of 'ill' and 'well'"),
        ([1, 2], [1, 2], {}, "say which of 1 and 2"),
        ([1, 2], ["ill", "well"], {"positive": "sick"}, "'sick' is neither"),
        ([1, 2, 3], ["ill", "well", "Ill"], {"positive": "ill"}, "row 3 is 'Ill', a third class"),
        ([1, 2, 3], ["a", np.nan, "b"], {}, "row 2 is missing"),
        ([1, 2, 3], ["a", "b", None], {}, "row 3 is missing"),
        ([1, 2, 3], pd.array([True, None, False]), {}, "row 2 is missing"),
        ([1, 2, 3], np.ma.masked_array([0, 1, 1], [0, 0, 1]), {}, "row 3 is missing"),
        ([1, np.inf], [0, 1], {}, "row 2.* is infinite"),
        ([1, 2, 3], [0, 1], {}, "each of the 3 scores"),
        ([1, -2], [0, 1], {"lower": 0}, "row 2 is -2.0, below"),
        ([1, 2], [0, 1], {"confidence": 95}, "confidence must be above 0 and below 1"),
        ([1, 2], [0, 1], {"direction": ">"}, "direction must be one of"),
        ([1, 2], [0, 1], {"bandwidth": -1}, "must be positive"),
    ],
)
def test_bad_input_is_named(scores, labels, options, message):
    with pytest.raises(InputError, match=message):
        roc_curve(scores, labels, **options)


def test_degenerate_intervals_are_explained():
    constant = roc_curve([5] * 6, [0, 1] * 3)
    assert (constant.auc, constant.smoothed.auc, constant.auc_interval) == (0.5, 0.5, (0.5, 0.5))
    assert "All scores are equal" in constant.notes[0]
    assert "do not overlap" in roc_curve([1, 2, 3, 4], [0, 0, 1, 1]).notes[0]
    single = roc_curve([1, 3, 2], [0, 0, 1])
    assert single.auc_interval is None
    with pytest.raises(InputError, match="two cases in each class"):
        compare_roc(single, single, paired=True)


def test_a_threshold_separates_adjacent_floats():
    scores, labels = np.array([1.0, np.nextafter(1, 2)]), np.array([False, True])
    (best,) = roc_curve(scores, labels).empirical.youden()
    assert_array_equal(scores >= best.threshold, labels)


def test_least_cost_is_the_cheapest_threshold():
    scores, _, labels = tied_scores(1)
    curve = roc_curve(scores, labels).empirical
    called = scores >= curve.thresholds[:, None]
    cost = 3 * (~called & labels).sum(axis=1) + (called & ~labels).sum(axis=1)
    found = [point.threshold for point in curve.least_cost(miss_cost=3)]
    assert found == sorted(curve.thresholds[cost == cost.min()])
    assert curve.least_cost(prevalence=0.5) == curve.youden()


def test_rates_at_a_corner_take_the_better_side():
    curve = roc_curve([*range(10), 2.5, 20], [0] * 10 + [1, 1]).empirical
    assert_array_equal(curve.sensitivity_at([0, 0.3, 1 - 0.7, 0.31, 1]), [1, 1, 1, 0.5, 0.5])
    assert_array_equal(curve.specificity_at([0, 0.5, 0.6, 1]), [1, 1, 0.3, 0.3])


def test_comparing_a_score_with_itself_or_with_other_cases():
    scores, _, labels = tied_scores(2)
    roc = roc_curve(scores, labels)
    same = compare_roc(roc, roc_curve(np.exp(scores), labels), paired=True)
    assert (same.statistic, same.p_value) == (0, 1)
    with pytest.raises(InputError, match="row 1 is positive in only one"):
        compare_roc(roc, roc_curve(scores, ~labels), paired=True)
    with pytest.raises(InputError, match="80 and 79"):
        compare_roc(roc, roc_curve(scores[1:], labels[1:]), paired=True)


def test_smoothed_curve_is_the_same_from_either_direction():
    scores, labels = scores_and_labels("unit", "x")
    rates = np.linspace(0, 1, 33)
    higher = roc_curve(scores, labels, lower=0, upper=1).smoothed
    lower = roc_curve(-scores, labels, lower=-1, upper=0, direction="lower").smoothed
    assert lower.auc == pytest.approx(higher.auc, abs=1e-12)
    assert_allclose(lower(rates), higher(rates), atol=1e-6)
    assert higher(0) == pytest.approx(2 / 12)  # the positives on the upper bound


@pytest.mark.parametrize("method", CDF_METHODS)
@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_smoothed_points_rates_and_area_describe_one_curve(method, direction):
    smoothed = roc_curve(
        *scores_and_labels("unit", "x"), lower=0, method=method, direction=direction
    ).smoothed
    assert (smoothed.fpr[0], smoothed.tpr[0], smoothed.fpr[-1], smoothed.tpr[-1]) == (0, 0, 1, 1)
    assert np.diff([smoothed.fpr, smoothed.tpr]).min() >= -1e-15
    assert np.trapezoid(smoothed.tpr, smoothed.fpr) == pytest.approx(smoothed.auc, abs=2e-4)
    assert smoothed((np.arange(1600) + 0.5) / 1600).mean() == pytest.approx(smoothed.auc, abs=2e-4)


def test_without_smoothing_the_two_curves_agree():
    scores, _, labels = tied_scores(3, n=100)
    roc, rates = roc_curve(scores, labels, method="empirical"), np.linspace(0, 1, 101)
    assert roc.smoothed.auc == pytest.approx(roc.auc, abs=1e-14)
    assert_allclose(roc.smoothed.sensitivity_at(rates), roc.empirical.sensitivity_at(rates), atol=1e-12)


def test_smoothed_area_does_not_depend_on_how_far_outliers_lie():
    rng = np.random.default_rng(8)
    labels = np.arange(20_000) % 2
    bulk = 1e-5 * rng.gamma(1 + labels)
    near, far = (np.concatenate([size * np.arange(1, 301), bulk[300:]]) for size in (1.0, 1e12))
    areas = [roc_curve(scores, labels, lower=0).smoothed.auc for scores in (near, far)]
    assert areas[1] == pytest.approx(areas[0], abs=1e-12)
    assert areas[0] == pytest.approx(roc_curve(near, labels).auc, abs=1e-3)


def test_smoothed_area_matches_numerical_integration():
    rng = np.random.default_rng(9)
    negatives, positives = rng.exponential(size=7), rng.gamma(2, size=5)
    smoothed = roc_curve(np.append(negatives, positives), [0] * 7 + [1] * 5, lower=0).smoothed
    bandwidths = smoothed.negatives.bandwidth, smoothed.positives.bandwidth
    assert smoothed.auc == pytest.approx(naive.smoothed_area(negatives, positives, bandwidths, 0), abs=1e-7)
