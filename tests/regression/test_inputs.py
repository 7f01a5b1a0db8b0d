"""Text, missing cells, exact fits and data that cannot be fitted."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from depthwatch.errors import InputError
from depthwatch.regression import METHODS, compare_regressions, regression_depth, robust_regression
from tests.regression.cases import EDGE_CASES, HIGH_BREAKDOWN, assert_matches, contaminated, table

each_method = pytest.mark.parametrize("method", METHODS)


def shifts(n=90):
    rng = np.random.default_rng(0)
    load, shift = rng.standard_normal(n), np.resize(["night", "day", "late"], n)
    y = 1 + 2 * load + 3 * (shift == "late") - 4 * (shift == "night") + 0.1 * rng.standard_normal(n)
    return {"load": load, "shift": shift}, y


@pytest.mark.parametrize(
    "as_given",
    [
        dict,
        pd.DataFrame,
        lambda x: pd.DataFrame(x).convert_dtypes(),
        lambda x: pd.DataFrame(x).astype({"shift": "category"}),
        lambda x: [list(row) for row in zip(*x.values(), strict=True)],
        lambda x: np.column_stack(list(x.values())),
    ],
)
def test_text_becomes_dummies_in_any_container(as_given):
    x, y = shifts()
    fit = robust_regression(as_given(x), y, columns=["load", "shift"])
    expected = {"(intercept)": 1, "load": 2, "shift=late": 3, "shift=night": -4}
    assert fit.coefficients == pytest.approx(expected, abs=0.08)
    assert fit.levels == {"shift": ("day", "late", "night")}
    assert_allclose(fit.predict(as_given(x)), fit.fitted)
    assert fit.outlier_map().columns == ("load",)


def test_prediction_matches_columns_by_name_and_refuses_what_it_does_not_know():
    fit = robust_regression(*shifts())
    predicted = fit.predict({"other": [0, 0], "shift": ["late", None], "load": [1, 1]})
    assert_allclose(predicted, [6, np.nan], atol=0.1)
    assert_allclose(fit.predict([1, "late"]), predicted[:1])
    with pytest.raises(InputError, match=r"row 1, column 'shift'.*'noon'"):
        fit.predict({"load": [1], "shift": ["noon"]})
    with pytest.raises(InputError, match="no column 'shift'"):
        fit.predict({"load": [1]})


@pytest.mark.parametrize("dtype", ["boolean", "Int64", "Float64"])
def test_a_frames_own_missing_marks_beside_text(dtype):
    x, y = shifts()
    frame = pd.DataFrame(x).assign(valve=pd.array([None, *np.resize([0, 1], 89)], dtype=dtype))
    assert list(robust_regression(frame, y).rows_left_out) == [1]


def test_a_numeric_frame_is_matched_by_name_too():
    x, y = contaminated(0, 40, 2)
    frame = pd.DataFrame(x, columns=["a", "b"])
    fit = robust_regression(frame, y)
    assert_allclose(fit.predict(frame[["b", "a"]]), fit.fitted)
    with pytest.raises(InputError, match="no column 'a'"):
        fit.predict(frame.rename(columns={"a": "c", "b": "d"}))


def test_numeric_codes_can_be_declared_categorical():
    x, y = shifts()
    x["shift"] = np.resize([10.0, 1.0, 2.0], len(y))
    fit = robust_regression(x, y, categorical=["shift"])
    assert fit.names[2:] == ("shift=2", "shift=10")
    assert fit.predict({"load": [0], "shift": [10]}) == pytest.approx(-3, abs=0.1)


def test_a_slip_in_a_numeric_column_is_named_not_made_a_level():
    x, y = shifts()
    x["load"] = [*x["load"][:4], "1..5", *x["load"][5:]]
    with pytest.raises(InputError, match="row 5, column 'load' is not a number"):
        robust_regression(x, y)


@each_method
def test_rows_with_missing_cells_are_left_out_and_reported(method):
    x, y = shifts()
    kept = ~np.isin(np.arange(90), [2, 10, 40])
    expected = robust_regression({name: cells[kept] for name, cells in x.items()}, y[kept], method=method)
    x["shift"] = x["shift"].astype(object)
    x["load"][2], x["shift"][10], x["shift"][40], y[40] = np.nan, " ", "only here", np.nan
    fit = robust_regression(x, y, method=method)
    assert_array_equal(fit.coef, expected.coef)
    assert_array_equal(fit.residuals[kept], expected.residuals)
    assert (fit.n_rows, list(fit.rows_left_out)) == (87, [3, 11, 41])
    assert list(fit.outlier_map().rows("missing")) == [3, 11, 41]
    assert "left out: 3, 11, 41" in fit.summary()


@pytest.mark.parametrize("method", [*HIGH_BREAKDOWN, "gm"])
@pytest.mark.parametrize(("factor", "offset"), [(1, 0), (1e-20, 0), (0.1, 1e9)])
def test_a_plane_through_most_rows_is_returned_with_scale_zero(method, factor, offset):
    case = EDGE_CASES["exact_fit"]
    x, y = table(case)
    fit = robust_regression(x, factor * y + offset, method=method)
    assert (fit.exact_fit, fit.scale, fit.standard_errors) == (True, 0, None)
    assert_allclose(fit.coef[1:], factor * np.array(case["coef"][1:]), rtol=1e-6)
    assert list(np.flatnonzero(fit.outliers)) == case["flagged"]
    assert "19 of 30 rows" in fit.notes[-1]
    assert list(np.flatnonzero(np.isinf(fit.outlier_map().standardised_residuals))) == case["flagged"]


@pytest.mark.parametrize("method", METHODS[1:])
def test_one_outlier_on_an_exact_line(method):
    x = np.arange(20.0)
    fit = robust_regression(x, np.append(3 + 2 * x[:-1], 500), method=method)
    assert_allclose(fit.coef, [3, 2], atol=1e-9)
    assert (fit.exact_fit, list(np.flatnonzero(fit.outliers))) == (True, [19])


@each_method
@pytest.mark.parametrize("n", [30, 2000])
def test_a_constant_response_and_a_noiseless_one(method, n):
    x, _ = contaminated(0, n, 2, 0.0)
    for coef in ([0, 0, 0], [0.3, 0, 0], [0.1, 0.7, -1.3]):
        fit = robust_regression(x, coef[0] + x @ coef[1:], method=method)
        assert_allclose(fit.coef, coef, atol=1e-10)
        assert fit.exact_fit
        assert not fit.outliers.any()


@pytest.mark.parametrize("method", HIGH_BREAKDOWN)
def test_a_very_far_row_on_an_exact_line_does_not_blur_it(method):
    x = np.append(1e33, np.random.default_rng(0).standard_normal(39))
    fit = robust_regression(x, 2 * x + 100 * (np.arange(40) == 4), method=method)
    assert_allclose(fit.coef, [0, 2], atol=1e-9)
    assert list(np.flatnonzero(fit.outliers)) == [4]


def test_least_squares_keeps_its_errors_beside_a_far_row_or_says_that_it_cannot():
    x, y = contaminated(0, 30, 2, 0.0)
    x[0, 0] = 1e20
    fit = robust_regression(x, y, method="ls")
    others = robust_regression(x[1:, 1], y[1:], method="ls")
    assert_allclose(fit.standard_errors[[0, 2]], others.standard_errors)
    x[0, 1] = 1e20
    with pytest.raises(InputError, match="loses every digit"):
        robust_regression(x, y, method="ls")


def test_rare_levels_in_a_small_table():
    case = EDGE_CASES["rare_dummy_levels"]
    fit = robust_regression(*table(case))
    assert fit.scale <= case["s_objective"] * (1 + 1e-6)
    assert_matches(fit.coef, case["mm_coef"], 1e-4)
    assert fit.outliers[case["must_flag"]].all()
    assert "x2, x3, x4" in fit.notes[-1]


@pytest.mark.parametrize("method", [*HIGH_BREAKDOWN, "gm", "huber"])
@pytest.mark.parametrize("n", [300, 20_000])
def test_rare_levels_with_an_outlier_each_even_the_baseline(method, n):
    rng = np.random.default_rng(1)
    level = np.full(n, "usual")
    level[:24] = np.repeat(list("abcdef"), 4)
    effect = np.append(np.repeat(rng.uniform(20, 200, 6), 4), np.zeros(n - 24))
    load = rng.standard_normal(n)
    y = load + effect + 0.5 * rng.standard_normal(n)
    y[:24:4] -= 100
    fit = robust_regression({"load": load, "level": level}, y, method=method)
    assert np.abs(fit.fitted - load - effect).max() < 2


def test_a_level_with_one_row_is_no_surer_than_one_error():
    x, y = shifts()
    x["shift"][0] = "solo"
    fit = robust_regression(x, y)
    assert fit.standard_errors[-1] == pytest.approx(0.1, rel=0.35)
    assert "shift=solo" in fit.notes[-1]


@each_method
def test_collinear_columns_are_named(method):
    with pytest.raises(InputError, match="'c' is collinear with 'a', 'b'"):
        robust_regression(*table(EDGE_CASES["collinear"]), method=method, columns=["a", "b", "c"])


@pytest.mark.parametrize("method", ["ls", "huber", "mm", "lts"])
def test_a_cubic_in_years_is_not_collinear(method):
    years = np.linspace(1990, 2025, 60)
    y = np.sin(years / 9) + 0.05 * np.random.default_rng(2).standard_normal(60)
    raw, centred = (np.column_stack([t, t**2, t**3]) for t in (years, years - 2000))
    fits = [robust_regression(x, y, method=method) for x in (raw, centred)]
    assert_allclose(fits[0].fitted, fits[1].fitted, atol=1e-7)
    if method != "lts":
        assert_allclose(fits[0].confidence_band(raw), fits[1].confidence_band(centred), atol=1e-6)


@pytest.mark.parametrize("method", [*HIGH_BREAKDOWN, "gm"])
@pytest.mark.parametrize("sentinel", [-9999.0, 3.4e38])
def test_rows_of_sentinels_are_only_outliers(method, sentinel):
    x, y = contaminated(3, 100, 3, 0.0)
    x[:5], y[3:8] = sentinel, sentinel
    fit = robust_regression(x, y, method=method)
    assert np.abs(fit.coef - 1).max() < 0.6
    assert fit.outliers[:8].all()


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        ([1, 2, 3], [1, 2, 4], {}, "at least 4 complete rows, and there are 3"),
        ([], [], {}, "there are 0"),
        ([1, 2, 3, 4], [1, 2, 4], {}, "x has 4 rows and y has 3"),
        ([[1, 2], [3]], [1, 2], {}, "row 2 has 1 values"),
        ([5] * 6, range(6), {}, "'x1' is constant"),
        ([1, 2, np.inf, 4, 5], range(5), {}, "row 3, column 'x1' is infinite"),
        ([1, 2, 1e300, 4, 5], range(5), {}, "'x1' holds a value over 1e100"),
        (range(5), list("abcde"), {}, "y: row 1"),
        ({"id": list("abcdef")}, range(6), {}, "'id' has 6 levels"),
        ({"site": ["a"] * 6}, range(6), {}, "'site' has the one level"),
        (np.ones((300, 200)), range(300), {}, "the limit is 200"),
        (np.eye(6, 2), range(6), {"columns": ["a", "a"]}, "more than one column named 'a'"),
        (range(9), range(9), {"method": "ols"}, "method must be one of"),
        (range(9), range(9), {"categorical": ["a"]}, "not a predictor"),
        (range(9), range(9), {"h": 4}, "h must be a whole number from 6 to 9"),
        (range(9), range(9), {"starts": 0}, "starts must be"),
        (range(9), range(9), {"efficiency": 95}, "efficiency must lie"),
    ],
)
def test_unusable_input_gets_a_clear_error(x, y, options, message):
    with pytest.raises(InputError, match=message):
        robust_regression(x, y, **options)


@each_method
@pytest.mark.parametrize("predictors", [1, 4])
def test_the_fewest_rows_give_a_flagged_result(method, predictors):
    fit = robust_regression(*contaminated(4, predictors + 3, predictors, 0.0), method=method)
    assert np.isfinite(fit.coef).all()
    assert "rows are few" in fit.notes[0]
    assert len(fit.outlier_map().kinds) == predictors + 3


def test_intervals_are_refused_where_they_are_not_valid():
    x, y = contaminated(5, 40, 1)
    comparison = compare_regressions(x, y, methods=METHODS)
    valid = {method for method, fit in comparison.fits.items() if fit.standard_errors is not None}
    assert valid == {"ls", "huber", "bisquare", "gm", "mm"}
    assert comparison.summary().split("\n")[0].split() == list(METHODS)
    with pytest.raises(InputError, match="no valid standard errors"):
        comparison.fits["lms"].interval()
    with pytest.raises(InputError, match="level must lie"):
        comparison.fits["mm"].interval(95)
    with pytest.raises(InputError, match="coef must hold 2 values"):
        regression_depth(x, y, [1])


def test_memory_stays_under_five_times_the_data():
    x, y = contaminated(6, 100_000, 9)
    robust_regression(x[::100], y[::100])
    tracemalloc.start()
    robust_regression(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * (x.nbytes + y.nbytes)
